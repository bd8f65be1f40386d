import { invalid, TraceFnError } from "../abstract/errors.js";
import { StandIn } from "../abstract/stand-in.js";
import { formatType } from "../abstract/tensor-type.js";
import type { Operand } from "../ops/core/operand.js";
import type { BatchContext } from "./batch-context.js";

/** What a function under `vmap` holds: it looks like one example, and stands for all of them. */
export class BatchedTensor extends StandIn {
  constructor(
    readonly context: BatchContext,
    readonly operand: Operand,
  ) {
    super(operand.type);
  }

  elements(reader: string): never {
    if (!this.context.isOpen) throw this.misplaced();
    throw invalid(
      `${reader} cannot read a batched tensor (${formatType(this.type)}): under vmap() it has a ` +
        "value for each example. Return it and read it outside, or choose with tf.cond() or " +
        "tf.where().",
    );
  }

  misplaced(): TraceFnError {
    const reason =
      `a batched tensor (${formatType(this.type)}) escaped from vmap(), and stands for no one ` +
      "example. Return it from the mapped function, in arrays and plain objects.";
    return new TraceFnError("FAILED_PRECONDITION", reason);
  }

  formatValues(): string {
    return this.context.isOpen ? this.operand.tensor.formatValues() : "(escaped from vmap)";
  }

  override toString(): string {
    return `Batched${super.toString()}`;
  }
}
