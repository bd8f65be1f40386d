/** The exponential and its near relatives, from eˣ = 2ⁿ·eʳ with |r| ≤ ln(2)/2. */
import type { Scalar } from "../scalar.js";
import { bitsOf, formatOf, type PerPrecision, pick, polynomial, rounderFor } from "./float.js";
import { add, exactSum, narrow, orderedSum, type Wide, widen } from "./wide.js";

/** ln 2 as a head short enough for exact products with any exponent, and the rest. */
export const LN2: PerPrecision<[head: number, tail: number]> = {
  float32: [0.693145751953125, 1.4286068203094173e-6],
  float64: [0.6931471805601177, -1.7239444525614835e-13],
};

/** (eʳ - 1 - r) / r² for |r| ≤ ln(2)/2. */
const EXPM1_SERIES = {
  float32: [0.49999994, 0.1666652, 0.041668393, 0.008368781, 0.0013814507],
  float64: [
    0.5000000000000011, 0.1666666666666641, 0.04166666666652911, 0.00833333333349469,
    0.0013888888943945047, 0.00019841269506973413, 2.4801492738264296e-5, 2.755758521550879e-6,
    2.7630387776666216e-7, 2.500067964276749e-8,
  ],
};

/** eʳ on the same interval, for float32. It spends an ULP to save a term. */
const EXP_SERIES = [1, 0.99999946, 0.49999136, 0.16668114, 0.041899476, 0.008265912];

/** Below this, eˣ rounds to a float32 of 0. */
const UNDERFLOW = -104;

/** x = n·ln 2 + r. */
interface Reduced {
  /** A float whose lowest bits are the exponent field of 2ⁿ. */
  readonly exponent: Scalar;
  readonly r: Scalar;
  /** `r` before it is rounded. */
  readonly exactR: Wide;
}

function reduce(x: Scalar): Reduced {
  const [ln2Head, ln2Tail] = pick(LN2, x);
  const rounder = rounderFor(x) + formatOf(x).bias;
  const exponent = x.mulAdd(Math.LOG2E, rounder);
  const n = exponent.sub(rounder);
  const head = n.mulAdd(-ln2Head, x);
  return { exponent, r: n.mulAdd(-ln2Tail, head), exactR: { head, tail: n.mul(-ln2Tail) } };
}

function powerOfTwo(exponent: Scalar): Scalar {
  return bitsOf(exponent).shl(formatOf(exponent).fractionBits).bitcast(exponent.dtype);
}

/** Whether eˣ or its inverse is near the end of the normal floats, or past it. */
function isExtreme(x: Scalar): Scalar {
  return x.abs().gt((formatOf(x).bias - 1.5) * Math.LN2);
}

/** `significand`·2ⁿ for the n of any `x`, through subnormals to zero and up to infinity. */
function scaleExtreme(significand: Scalar, exponent: Scalar, x: Scalar): Scalar {
  const { bias, fractionBits } = formatOf(x);
  const isSmall = x.lt(0);
  const either = (small: number, large: number): Scalar => isSmall.select(x.like(small), large);
  // 2ⁿ itself may be out of range, so it is applied as two factors.
  const first = powerOfTwo(exponent.add(either(64, -64)));
  const scaled = significand.mul(first).mul(either(2 ** -64, 2 ** 64));
  const isBeyond = x.abs().gt((bias + fractionBits + 8) * Math.LN2);
  return isBeyond.select(either(0, Infinity), scaled);
}

export function exp(x: Scalar): Scalar {
  if (x.dtype === "float64") return wideExp(widen(x));
  const { exponent, r } = reduce(x);
  const significand = polynomial(r, EXP_SERIES);
  const usual = significand.mul(powerOfTwo(exponent));
  // Masked scores are far below zero, and far from rare.
  const vanishes = x.lt(UNDERFLOW);
  const isRare = vanishes.select(false, isExtreme(x));
  return isRare.selectRare(scaleExtreme(significand, exponent, x), vanishes.select(0, usual));
}

/** eˣ to the 28 bits that a float32 result needs, for a float64 `x` within ±700. */
export function roughExp(x: Scalar): Scalar {
  const { exponent, r } = reduce(x);
  return polynomial(r, [1, 1, ...EXPM1_SERIES.float32]).mul(powerOfTwo(exponent));
}

/** eʳ - 1. */
function expm1Reduced(r: Scalar, exactR: Wide): Wide {
  const tail = polynomial(r, pick(EXPM1_SERIES, r)).mulAdd(r.mul(r), exactR.tail);
  return { head: exactR.head, tail };
}

/**
 * eˣ for a wide `x`. `finish` rounds eʳ to one float, and may first apply a factor of moderate
 * size, which so is safe from the overflow and underflow of eˣ.
 */
export function wideExp(x: Wide, finish: (significand: Wide) => Scalar = narrow): Scalar {
  const { exponent, r, exactR } = reduce(x.head);
  const rest = expm1Reduced(r.add(x.tail), { head: exactR.head, tail: exactR.tail.add(x.tail) });
  const { head, tail } = orderedSum(r.like(1), rest.head);
  const significand = finish(orderedSum(head, tail.add(rest.tail)));
  const usual = significand.mul(powerOfTwo(exponent));
  return isExtreme(x.head).selectRare(scaleExtreme(significand, exponent, x.head), usual);
}

/** Past this, 1 is lost beside eˣ. */
export function saturationOf(x: Scalar): number {
  return (formatOf(x).fractionBits + 4) * Math.LN2;
}

/** eˣ - 1, for |x| up to `saturationOf`. */
export function wideExpm1(x: Scalar): Wide {
  const { exponent, r, exactR } = reduce(x);
  const { head, tail } = expm1Reduced(r, exactR);
  const scale = powerOfTwo(exponent);
  const sum = add(exactSum(scale, -1), scale.mul(head));
  return { head: sum.head, tail: scale.mulAdd(tail, sum.tail) };
}

export function expm1(x: Scalar): Scalar {
  const bounded = x.max(-saturationOf(x));
  const { exponent, r, exactR } = reduce(bounded);
  const { head, tail } = expm1Reduced(r, exactR);
  const scale = powerOfTwo(exponent);
  const usual = scale.mulAdd(tail, scale.mulAdd(head, scale.sub(1)));
  const huge = scaleExtreme(head.add(tail).add(1), exponent, x);
  return x.eq(0).select(x, isExtreme(bounded).selectRare(huge, usual));
}

export function sigmoid(x: Scalar): Scalar {
  const { exponent, r } = reduce(x.neg());
  const scale = powerOfTwo(exponent);
  const slope = polynomial(r, [1, ...pick(EXPM1_SERIES, x)]);
  // 1 + 2ⁿ·(1 + r·slope), with the exact terms summed first.
  const denominator = slope.mulAdd(r.mul(scale), scale.add(1));
  return isExtreme(x).selectRare(exp(x.min(0)), x.like(1).div(denominator));
}
