/** Conversions between JavaScript values and the bytes of a dense tensor. */
import { cloneBytes, isLarge } from "./bytes.js";
import {
  byteWidth,
  type DenseDType,
  isBigInt,
  isFloat,
  isHalf,
  limitsOf,
  STORAGE_ARRAYS,
  type TypedArray,
} from "./dtype.js";
import { describeValue, invalid, TraceFnError } from "./errors.js";
import { decodeHalf, encodeHalf } from "./half.js";

export type Element = number | bigint | boolean;

export function allocateElements(dtype: DenseDType, length: number): TypedArray {
  try {
    return new STORAGE_ARRAYS[dtype](length);
  } catch (cause) {
    const reason = `there is no memory for ${length} ${dtype} values. Use a smaller tensor.`;
    throw new TraceFnError("RESOURCE_EXHAUSTED", reason, { cause });
  }
}

/** The stored form of `values`. A float is rounded; any other value must fit exactly. */
export function encodeElements(values: ArrayLike<Element>, dtype: DenseDType): TypedArray {
  const array = allocateElements(dtype, values.length);
  const encode = encoderOf(dtype);
  for (let i = 0; i < values.length; i++) array[i] = encode(values[i]);
  return array;
}

function encoderOf(dtype: DenseDType): (value: Element) => number | bigint {
  if (isHalf(dtype)) return (value) => encodeHalf(Number(value), dtype);
  if (isFloat(dtype)) return Number;
  const [low, high] = limitsOf(dtype);
  const convert = isBigInt(dtype) ? BigInt : Number;
  return (value) => {
    const number = typeof value === "boolean" ? Number(value) : value;
    if (Number.isInteger(Number(number)) && number >= low && number <= high) return convert(number);
    throw invalid(misfit(value, dtype));
  };
}

/** Why a dtype of integers refuses `value`. */
export function misfit(value: Element, dtype: DenseDType): string {
  const [low, high] = limitsOf(dtype);
  return (
    `${describeValue(value)} does not fit ${dtype}, which holds the integers from ${low} to ` +
    `${high}. Use another dtype, or cast() the tensor beside it.`
  );
}

/** V8 keeps an array of up to this size inside its object. Asking for its buffer is then slow. */
export const TINY_BYTES = 64;

const tinyBytes = new Uint8Array(TINY_BYTES);
const tinyViews: Partial<Record<DenseDType, TypedArray>> = {};

function viewAs(dtype: DenseDType, { buffer, byteOffset, length }: Uint8Array): TypedArray {
  return new STORAGE_ARRAYS[dtype](buffer as ArrayBuffer, byteOffset, length / byteWidth(dtype));
}

function copyAs(dtype: DenseDType, bytes: Uint8Array): TypedArray {
  if (isLarge(bytes)) return viewAs(dtype, cloneBytes(bytes));
  if (bytes.length > TINY_BYTES) return viewAs(dtype, bytes).slice();
  tinyBytes.set(bytes);
  return (tinyViews[dtype] ??= viewAs(dtype, tinyBytes)).slice(0, bytes.length / byteWidth(dtype));
}

/** A copy of the elements. The 16-bit floats come as float32, which holds them exactly. */
export function decodeElements(bytes: Uint8Array, dtype: DenseDType): TypedArray {
  if (!isHalf(dtype)) return copyAs(dtype, bytes);
  return Float32Array.from(viewAs(dtype, bytes) as Uint16Array, (bits) => decodeHalf(bits, dtype));
}
