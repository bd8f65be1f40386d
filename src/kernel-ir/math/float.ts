/** The layout of float32 and float64, and the small steps that every function here shares. */
import { literal, type Scalar } from "../scalar.js";

export interface PerPrecision<T> {
  readonly float32: T;
  readonly float64: T;
}

/** The entry for the precision of `x`. */
export function pick<T>(table: PerPrecision<T>, x: Scalar): T {
  return x.dtype === "float32" ? table.float32 : table.float64;
}

interface Format {
  /** The signed integer of the same width. */
  readonly integer: "int32" | "int64";
  readonly signBit: bigint;
  readonly fractionBits: number;
  /** Added to an exponent to store it. Also the greatest exponent. */
  readonly bias: number;
}

const FORMATS: PerPrecision<Format> = {
  float32: { integer: "int32", signBit: -(2n ** 31n), fractionBits: 23, bias: 127 },
  float64: { integer: "int64", signBit: -(2n ** 63n), fractionBits: 52, bias: 1023 },
};

export function formatOf(x: Scalar): Format {
  return pick(FORMATS, x);
}

export function bitsOf(x: Scalar): Scalar {
  return x.bitcast(formatOf(x).integer);
}

/** Adding this rounds a small value to an integer, and leaves that in the sum's lowest bits. */
export function rounderFor(x: Scalar): number {
  return 1.5 * 2 ** formatOf(x).fractionBits;
}

/** `x`, negated where `other` has its sign bit set. */
export function timesSignOf(x: Scalar, other: Scalar): Scalar {
  const sign = bitsOf(other).and(formatOf(x).signBit);
  return bitsOf(x).xor(sign).bitcast(x.dtype);
}

/** Extends a function of magnitudes by f(-x) = -f(x), which also keeps the sign of a zero. */
export function odd(x: Scalar, ofMagnitude: (magnitude: Scalar) => Scalar): Scalar {
  return timesSignOf(ofMagnitude(x.abs()), x);
}

export function clamp(x: Scalar, limit: number): Scalar {
  return x.max(-limit).min(limit);
}

/** Horner's rule. The constant term comes first. */
export function polynomial(x: Scalar, coefficients: readonly number[]): Scalar {
  return coefficients
    .map((coefficient) => literal(coefficient, x.dtype))
    .reduceRight((sum, coefficient) => sum.mulAdd(x, coefficient));
}

/** x + x³·P(x²). The leading term is exact, so the roundings within P hardly count. */
export function oddSeries(x: Scalar, coefficients: readonly number[]): Scalar {
  const square = x.mul(x);
  return polynomial(square, coefficients).mulAdd(square.mul(x), x);
}

/** Computes a function in float64, whatever the precision of its argument and result. */
export function inFloat64(x: Scalar, compute: (x: Scalar) => Scalar): Scalar {
  return compute(x.cast("float64")).cast(x.dtype);
}
