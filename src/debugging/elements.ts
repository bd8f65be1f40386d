/** Reads single elements of tensors, and puts them in words. */
import { isDense, type TypedArray } from "../abstract/dtype.js";
import { Cell, type EagerTensor } from "../abstract/eager-tensor.js";
import { describeValue } from "../abstract/errors.js";
import { indexAt, type Shape, stridesOf } from "../abstract/shape.js";

/** The tensor itself, or the value of the variable whose handle it is. Borrowed. */
export function contentOf(tensor: EagerTensor): EagerTensor {
  return tensor.payload instanceof Cell ? tensor.payload.value : tensor;
}

/** Empty for a tensor that has none, such as a list. */
export function elementsOf(tensor: EagerTensor): TypedArray {
  return isDense(tensor.dtype) ? tensor.elements("debugging") : new Float32Array();
}

/** The position of the element of `tensor` that broadcasting brings to `position` of `shape`. */
export function positionBefore({ type }: EagerTensor, shape: Shape, position: number): number {
  const index = indexAt(shape, position).slice(shape.length - type.shape.length);
  return stridesOf(type.shape).reduce((sum, x, i) => sum + x * (index[i] % type.shape[i]), 0);
}

/** The fewest digits that tell a float32 from its neighbours. */
export function formatElement(value: number | bigint, dtype: string): string {
  if (typeof value === "bigint") return String(value);
  if (dtype === "bool") return String(value !== 0);
  if (dtype === "float64" || value === 0) return describeValue(value);
  const candidates = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  const isExact = (x: number): boolean => (dtype.includes("float") ? Math.fround(x) : x) === value;
  return String(candidates.find(isExact) ?? value);
}
