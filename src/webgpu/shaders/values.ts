/**
 * How each dtype is held in a shader. The narrow integers are extended to 32 bits, the 16-bit floats
 * are their bits in a `u32`, and a 64-bit integer is a `vec2u` with its low word first.
 */
import {
  byteWidth,
  type DenseDType,
  isBigInt,
  isHalf,
  isInteger,
  isUnsigned,
} from "../../abstract/dtype.js";
import { encodeHalf } from "../../abstract/half.js";
import { Refusal } from "./dispatch.js";

export type ValueType = "f32" | "i32" | "u32" | "vec2u" | "bool";

export function isSigned(dtype: DenseDType): boolean {
  return isInteger(dtype) && !isUnsigned(dtype);
}

export function refuseFloat64(dtype: DenseDType): void {
  if (dtype === "float64") throw new Refusal("WGSL has no float64");
}

export function typeOf(dtype: DenseDType): ValueType {
  refuseFloat64(dtype);
  if (dtype === "float32") return "f32";
  if (dtype === "bool") return "bool";
  if (isBigInt(dtype)) return "vec2u";
  return isSigned(dtype) ? "i32" : "u32";
}

/** The value whose bits are the lowest of `bits`: a `u32`, or a `vec2u` for a dtype of 64. */
export function fromBits(dtype: DenseDType, bits: string): string {
  const type = typeOf(dtype);
  const spare = 32 - 8 * byteWidth(dtype);
  if (type === "bool") return `((${bits} & 255u) != 0u)`;
  const value = (word: string): string =>
    type === "f32" || type === "i32" ? `bitcast<${type}>(${word})` : word;
  return spare > 0 ? `(${value(`(${bits} << ${spare}u)`)} >> ${spare}u)` : value(bits);
}

/** The inverse of `fromBits`. Above a narrow signed integer are copies of its sign. */
export function toBits(dtype: DenseDType, value: string): string {
  const type = typeOf(dtype);
  if (type === "bool") return `u32(${value})`;
  return type === "f32" || type === "i32" ? `bitcast<u32>(${value})` : value;
}

/** The one or two words of a constant. */
export function wordsOf(value: number | bigint, dtype: DenseDType): number[] {
  if (isBigInt(dtype)) return [...new Uint32Array(BigUint64Array.of(BigInt(value)).buffer)];
  if (isHalf(dtype)) return [encodeHalf(Number(value), dtype)];
  if (dtype === "float32") return [...new Uint32Array(Float32Array.of(Number(value)).buffer)];
  return [dtype === "bool" ? Number(Boolean(value)) : Number(value) >>> 0];
}

export function fromWords(dtype: DenseDType, words: readonly string[]): string {
  return fromBits(dtype, isBigInt(dtype) ? `vec2u(${words.join(", ")})` : words[0]);
}

/** A constant that the compiler cannot see, and so can neither refuse nor simplify with. */
export function hiddenConstant(value: number | bigint, dtype: DenseDType): string {
  const words = wordsOf(value, dtype).map((word) => `(${word}u + parameters.zero)`);
  return fromWords(dtype, words);
}

export function constant(value: number | bigint, dtype: DenseDType): string {
  const type = typeOf(dtype);
  if (type === "f32") {
    const rounded = Math.fround(Number(value));
    const isNormal = Math.abs(rounded) >= 2 ** -126 && Math.abs(rounded) < 2 ** 127;
    return isNormal ? `f32(${rounded.toExponential()})` : hiddenConstant(value, dtype);
  }
  const words = wordsOf(value, dtype);
  if (type === "vec2u") return `vec2u(${words[0]}u, ${words[1]}u)`;
  if (type === "bool") return String(words[0] === 1);
  const spare = 32 - 8 * byteWidth(dtype);
  const top = words[0] << spare;
  return type === "i32" ? `i32(${top >> spare})` : `${top >>> spare}u`;
}
