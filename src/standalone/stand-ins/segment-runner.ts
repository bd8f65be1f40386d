import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { type Prepared, SegmentRunner as Original } from "../../runtime/segment-runner.js";
import { code } from "../runtime/code.js";
import { openingFor } from "../runtime/opening.js";

export * from "../../runtime/segment-runner.js";

export class SegmentRunner extends Original {
  override prepare(inputs: readonly EagerTensor[]): Prepared {
    return (code.isFirstCall && openingFor(this.segment, inputs)) || super.prepare(inputs);
  }
}
