/** What crosses a module's border: plain JavaScript values in, and plain objects out. */
import { type DenseDType, isHalf, STORAGE_ARRAYS, type TypedArray } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid, TraceFnError } from "../../abstract/errors.js";
import { formatShape, isKnown, type Shape, shapesAgree, sizeOf } from "../../abstract/shape.js";
import { formatType, type TensorType } from "../../abstract/tensor-type.js";
import { fromValues } from "../../ops/core/from-values.js";

export interface PlainTensor {
  readonly dtype: DenseDType;
  readonly shape: number[];
  readonly data: TypedArray;
}

/** The name of the typed array in which a dtype's elements come and go. */
export function arrayNameOf(dtype: DenseDType): string {
  return STORAGE_ARRAYS[isHalf(dtype) ? "float32" : dtype].name;
}

export function toPlain(tensor: EagerTensor): PlainTensor {
  const { dtype, shape } = tensor.type;
  return { dtype: dtype as DenseDType, shape: [...shape], data: tensor.dataSync() };
}

/** The one shape of `type` that has `length` elements. */
function shapeFor({ shape }: TensorType, length: number): Shape {
  const known = shape?.filter((size) => size !== null) ?? [];
  if (isKnown(shape)) return shape;
  if (shape?.length !== known.length + 1 || sizeOf(known) === 0) {
    throw invalid("a flat array leaves its shape open. Pass { data, shape }.");
  }
  if (length % sizeOf(known) === 0) return shape.map((size) => size ?? length / sizeOf(known));
  throw invalid(`its length, ${length}, is no multiple of ${sizeOf(known)}.`);
}

function convert(value: unknown, type: TensorType): EagerTensor {
  const wanted = type.dtype as DenseDType;
  const isObject = value === Object(value) && !Array.isArray(value) && !ArrayBuffer.isView(value);
  const { data, shape, dtype = wanted } = (isObject ? value : { data: value }) as PlainTensor;
  const isFlat = ArrayBuffer.isView(data);
  if (!isFlat && !Array.isArray(data) && !/^(number|bigint|boolean)$/.test(typeof data)) {
    throw invalid(
      `it is ${describeValue(value)}. Pass a typed array, nested arrays or { data, shape }.`,
    );
  }
  if (dtype !== wanted) throw invalid(`its dtype is ${describeValue(dtype)}.`);
  if (!isFlat) return fromValues(data, wanted, shape);
  const name = data[Symbol.toStringTag];
  if (name?.replace("Clamped", "") !== arrayNameOf(wanted)) {
    throw invalid(`it is a ${name}. Pass a ${arrayNameOf(wanted)}.`);
  }
  return fromValues(data, wanted, shape ?? shapeFor(type, data.length));
}

/** `value` as a tensor of that type. `what` is how an error calls it. */
export function fromPlain(value: unknown, type: TensorType, what: string): EagerTensor {
  try {
    const tensor = convert(value, type);
    if (shapesAgree(type.shape, tensor.shape)) return tensor;
    tensor.dispose();
    throw invalid(`its shape is ${formatShape(tensor.shape)}.`);
  } catch (error) {
    if (!(error instanceof TraceFnError) || error.code !== "INVALID_ARGUMENT") throw error;
    throw invalid(`${what} must be ${formatType(type)}, but ${error.reason}`);
  }
}
