/** Conversions of arguments that several of the array functions take. */
import type { DType } from "../../abstract/dtype.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import type { Tensor } from "../../abstract/tensor.js";
import { type TensorLike, toTensor, toTensors } from "../core/call.js";

/** A list of tensors of one dtype. */
export function toList(values: readonly TensorLike[]): Tensor[] {
  if (Array.isArray(values)) return toTensors(values);
  throw invalid(`the values must be an array of tensors, not ${describeValue(values)}.`);
}

/** Where a `dtype` option is given, tensors are cast to it as well. */
export function withDType(values: readonly TensorLike[], dtype: DType | undefined): Tensor[] {
  if (dtype === undefined) return toTensors(values);
  return values
    .map((value) => toTensor(value, dtype))
    .map((x) => (x.dtype === dtype ? x : x.cast(dtype)));
}
