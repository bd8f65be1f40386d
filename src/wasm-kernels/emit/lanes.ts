/**
 * How values sit in registers. Every expression is computed for four elements at once: in one
 * vector for dtypes of up to 32 bits, and in two for those of 64. Narrow integers are extended to
 * 32 bits, and a bool is a mask of 32 equal bits.
 */
import { byteWidth, type DenseDType, isHalf, isUnsigned } from "../../abstract/dtype.js";
import { encodeElements } from "../../abstract/elements.js";

export const LANES = 4;

/** WAT expressions of type v128 that together hold the four lanes. */
export type Vectors = readonly string[];

export type ScalarType = "f32" | "f64" | "i32" | "i64";

export function isWide(dtype: DenseDType): boolean {
  return byteWidth(dtype) === 8;
}

export function scalarType(dtype: DenseDType): ScalarType {
  if (dtype === "float32") return "f32";
  if (dtype === "float64") return "f64";
  return isWide(dtype) ? "i64" : "i32";
}

/** The prefix of the dtype's vector instructions, such as `f32x4`. */
export function vectorType(dtype: DenseDType): string {
  return scalarType(dtype) + (isWide(dtype) ? "x2" : "x4");
}

/** The suffix of the instructions that care for the sign. */
export function signOf(dtype: DenseDType): "s" | "u" {
  return isUnsigned(dtype) || isHalf(dtype) || dtype === "bool" ? "u" : "s";
}

/** One expression for each of the dtype's vectors. */
export function eachVector(dtype: DenseDType, build: (part: number) => string): string[] {
  return isWide(dtype) ? [build(0), build(1)] : [build(0)];
}

export function extractLane(vectors: Vectors, dtype: DenseDType, lane: number): string {
  const [part, index] = isWide(dtype) ? [lane >> 1, lane & 1] : [0, lane];
  return `(${vectorType(dtype)}.extract_lane ${index} ${vectors[part]})`;
}

/** Builds vectors from a scalar expression for each lane. */
export function fromLanes(dtype: DenseDType, scalar: (lane: number) => string): string[] {
  const type = vectorType(dtype);
  const count = isWide(dtype) ? 2 : 4;
  return eachVector(dtype, (part) => {
    let vector = `(${type}.splat ${scalar(part * count)})`;
    for (let index = 1; index < count; index++) {
      vector = `(${type}.replace_lane ${index} ${vector} ${scalar(part * count + index)})`;
    }
    return vector;
  });
}

/** Picks four of the eight 32-bit words of `a` and `b`. */
export function shuffleWords(a: string, b: string, words: readonly number[]): string {
  const bytes = words.flatMap((word) => [0, 1, 2, 3].map((byte) => 4 * word + byte));
  return `(i8x16.shuffle ${bytes.join(" ")} ${a} ${b})`;
}

/** The bits of a value as a lane holds them, low word first. */
export function laneBits(value: number | bigint, dtype: DenseDType): [low: number, high: number] {
  if (dtype === "bool") return [value ? -1 : 0, 0];
  const stored = encodeElements([value], dtype);
  if (byteWidth(dtype) < 4) return [Number(stored[0]), 0];
  const [low, high = 0] = new Int32Array(stored.buffer);
  return [low, high];
}

/** One vector with `value` in each lane. */
export function splatConstant(value: number | bigint, dtype: DenseDType): string {
  const [low, high] = laneBits(value, dtype);
  const pair = `${low} ${isWide(dtype) ? high : low}`;
  return `(v128.const i32x4 ${pair} ${pair})`;
}
