export const FLOATS = ["float16", "bfloat16", "float32", "float64"] as const;
export const SIGNED_INTEGERS = ["int8", "int16", "int32", "int64"] as const;
export const UNSIGNED_INTEGERS = ["uint8", "uint16", "uint32", "uint64"] as const;
export const INTEGERS = [...SIGNED_INTEGERS, ...UNSIGNED_INTEGERS] as const;
export const SIGNED_NUMBERS = [...FLOATS, ...SIGNED_INTEGERS] as const;
export const NUMBERS = [...FLOATS, ...INTEGERS] as const;
export const INDICES = ["int32", "int64"] as const;
export const DENSE = [...NUMBERS, "bool"] as const;
export const OPAQUE = ["resource", "variant", "string"] as const;
export const ALL_DTYPES = [...DENSE, ...OPAQUE] as const;

/** The dtypes whose tensors are arrays of fixed-width elements. */
export type DenseDType = (typeof DENSE)[number];

/** An element type. Variables are `"resource"` handles, and tensor lists `"variant"` ones. */
export type DType = (typeof ALL_DTYPES)[number];

export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

interface TypedArrayClass {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): TypedArray;
  new (buffer: ArrayBuffer, byteOffset: number, length: number): TypedArray;
}

/** The array that holds each dtype's bits. */
export const STORAGE_ARRAYS: Readonly<Record<DenseDType, TypedArrayClass>> = {
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
};

function memberOf<T extends DType>(dtypes: readonly T[]): (dtype: unknown) => dtype is T {
  const members = new Set<unknown>(dtypes);
  return (dtype): dtype is T => members.has(dtype);
}

export const isDType = memberOf(ALL_DTYPES);
export const isDense = memberOf(DENSE);
export const isFloat = memberOf(FLOATS);
export const isHalf = memberOf(["float16", "bfloat16"]);
export const isInteger = memberOf(INTEGERS);
export const isUnsigned = memberOf(UNSIGNED_INTEGERS);
export const isBigInt = memberOf(["int64", "uint64"]);

export function byteWidth(dtype: DenseDType): number {
  return STORAGE_ARRAYS[dtype].BYTES_PER_ELEMENT;
}

/** The least and greatest value of a dtype; the infinities for a float. */
export function limitsOf(dtype: DenseDType): [low: number | bigint, high: number | bigint] {
  if (isFloat(dtype)) return [-Infinity, Infinity];
  if (dtype === "bool") return [0, 1];
  const count = 1n << BigInt(8 * byteWidth(dtype));
  const low = isUnsigned(dtype) ? 0n : -count / 2n;
  const high = low + count - 1n;
  return isBigInt(dtype) ? [low, high] : [Number(low), Number(high)];
}
