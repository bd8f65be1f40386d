/** Checks what the control flow functions are given. */
import { describeValue, invalid } from "../../abstract/errors.js";
import { formatType } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { toTensor } from "../../ops/core/call.js";

/** A bool tensor with one element, or a JavaScript boolean. */
export type Condition = Tensor | boolean;

/** `x` as a scalar. If and While would take any other tensor as true unless it is empty. */
export function asScalar(x: Tensor, name: string, remedy: string): Tensor {
  if (x.type.shape?.some((size) => size !== null && size !== 1)) {
    throw invalid(`${name} must have one element, but is ${formatType(x.type)}. ${remedy}`);
  }
  return x.rank === 0 ? x : x.reshape([]);
}

export function toCondition(condition: unknown, name: string): Tensor {
  if (typeof condition === "boolean") return toTensor(condition);
  if (condition instanceof Tensor && condition.dtype === "bool") {
    return asScalar(condition, name, "Reduce it with all() or any(), or select with where().");
  }
  const given = condition instanceof Tensor ? formatType(condition.type) : describeValue(condition);
  throw invalid(`${name} must be a bool tensor, but is ${given}. Compare it, as in x.notEqual(0).`);
}

export function checkCallback(fn: unknown, name: string): void {
  if (typeof fn === "function") return;
  throw invalid(`${name} must be a function, such as () => x, but is ${describeValue(fn)}.`);
}
