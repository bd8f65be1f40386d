/** Lowers a segment as a call would, from the types of its inputs alone. */
import { isDense } from "../abstract/dtype.js";
import { Cell, type ConcreteType, EagerTensor } from "../abstract/eager-tensor.js";
import { encodeElements } from "../abstract/elements.js";
import { isKnown } from "../abstract/shape.js";
import { Storage } from "../abstract/storage.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Plan } from "../kernel-ir/plan.js";
import type { Evaluate } from "./fold-constants.js";
import type { Segment } from "./partition.js";
import { makePlan } from "./schedule.js";
import { specialize, type Specialized } from "./specialize.js";

export interface DryRun extends Specialized {
  readonly plan: Plan;
}

/** A tensor of that type, if enough of it is known. It has bytes only if the plan needs them. */
function standIn(type: TensorType, isStatic = false): EagerTensor | undefined {
  const { dtype, shape, contents, values } = type;
  const held = dtype === "resource" && contents ? standIn(contents[0]) : undefined;
  if (held) return new EagerTensor({ dtype, shape: [], contents }, new Cell(held, "", false));
  if (!isDense(dtype) || !isKnown(shape)) return undefined;
  if (!isStatic) {
    return new EagerTensor({ dtype, shape } as ConcreteType, new Storage(0, new Uint8Array()));
  }
  return isKnown(values) ? EagerTensor.of(encodeElements(values, dtype), dtype, shape) : undefined;
}

/** Undefined if the plan depends on what the types leave open. Throws what the call would. */
export function dryRun(
  segment: Segment,
  types: readonly TensorType[],
  evaluate: Evaluate | undefined,
): DryRun | undefined {
  const inputs = segment.inputs.map((edge, i) => standIn(types[i], segment.staticEdges.has(edge)));
  if (!inputs.every((input) => input !== undefined)) return undefined;
  const lowered = specialize(segment, inputs, evaluate);
  const { results, checks, assigned, origins } = lowered;
  return { ...lowered, plan: makePlan(results, checks, assigned, origins) };
}
