import { DENSE, type DType, isInteger } from "../../abstract/dtype.js";
import { Tensor } from "../../abstract/tensor.js";
import { convert } from "../../kernel-ir/compute.js";
import { attr } from "../core/attr.js";
import { call, type TensorLike, toTensor } from "../core/call.js";
import { defineOp } from "../core/op.js";

defineOp({
  name: "Cast",
  inputs: { x: "SrcT" },
  outputs: { y: "DstT" },
  attrs: { DstT: attr.type(DENSE) },
  infer: ([{ dtype, shape, values }]) => [{ shape, values: isInteger(dtype) ? values : undefined }],
  lower: ([x], { attrs }) => [convert(x, attrs.DstT)],
  gradient: (dy, { inputs: [x] }) => [() => cast(dy, x.dtype)],
});

/** Converts to `dtype`. Floats truncate towards zero, integers wrap, and any but 0 is true. */
export function cast(x: TensorLike, dtype: DType): Tensor {
  // A JavaScript number is a float64: rounding it to float32 first would lose digits.
  const source = x instanceof Tensor ? x : toTensor(x, holdsNumbers(x) ? "float64" : undefined);
  return call("Cast", [source], { DstT: dtype });
}

function holdsNumbers(values: unknown): boolean {
  return Array.isArray(values) ? holdsNumbers(values[0]) : typeof values === "number";
}
