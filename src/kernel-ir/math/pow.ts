/** Powers, as exp(y·ln|x|) with the product in extra precision, and C's table of special cases. */
import type { Scalar } from "../scalar.js";
import { roughExp, wideExp } from "./exp.js";
import { clamp, inFloat64, timesSignOf } from "./float.js";
import { log, wideLog } from "./log.js";
import { multiply, widen } from "./wide.js";

type PowOfMagnitude = (base: Scalar, y: Scalar) => Scalar;

function inPairs(base: Scalar, y: Scalar): Scalar {
  return wideExp(multiply(wideLog(base), widen(y)));
}

function throughFloat64(base: Scalar, y: Scalar): Scalar {
  return inFloat64(base, (x) => roughExp(clamp(log(x).mul(y.cast("float64")), 200)));
}

function isWhole(x: Scalar): Scalar {
  return x.trunc().eq(x);
}

function generalPow(x: Scalar, y: Scalar, ofMagnitude: PowOfMagnitude): Scalar {
  const base = x.abs();
  const magnitude = ofMagnitude(base, y);
  const ofWhole = isWhole(y.mul(0.5)).select(magnitude, timesSignOf(magnitude, x));
  const ofFraction = x.lt(0).and(x.gt(-Infinity)).select(NaN, magnitude);
  const isOne = y
    .eq(0)
    .or(x.eq(1))
    .or(base.eq(1).and(y.abs().eq(Infinity)));
  return isOne.select(1, isWhole(y).select(ofWhole, ofFraction));
}

function powWith(x: Scalar, y: Scalar, ofMagnitude: PowOfMagnitude): Scalar {
  // Squares, cubes and their derivatives are most of the powers that models take.
  const isShortProduct = y.eq(1).or(y.eq(2)).or(y.eq(3));
  const product = x.mul(y.ge(2).select(x, 1)).mul(y.ge(3).select(x, 1));
  return isShortProduct.not().selectRare(generalPow(x, y, ofMagnitude), product);
}

export function pow(x: Scalar, y: Scalar): Scalar {
  return powWith(x, y, x.dtype === "float32" ? throughFloat64 : inPairs);
}

/** A power without any dtype wider than that of `x`. */
export function powInPairs(x: Scalar, y: Scalar): Scalar {
  return powWith(x, y, inPairs);
}
