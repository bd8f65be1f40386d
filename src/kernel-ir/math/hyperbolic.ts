/** The hyperbolic functions and their inverses. */
import type { Scalar } from "../scalar.js";
import { saturationOf, wideExp, wideExpm1 } from "./exp.js";
import { clamp, formatOf, odd, oddSeries } from "./float.js";
import { log, log1p } from "./log.js";
import { add, divide, narrow, normalize, widen } from "./wide.js";

/** (sinh x - x) / x³ in x², for |x| ≤ 8.7, weighted by its effect on tanh x. */
const SINH_SERIES = [
  0.16666663, 0.008333437, 0.00019834326, 2.7726967e-6, 2.3359418e-8, 2.2761276e-10,
];

/**
 * u / √(k + u²). It never passes ±1, reaches it exactly, and damps the error in a large `u`, so a
 * short polynomial `u` gives an S-shaped function over its whole range.
 */
export function saturate(u: Scalar, k: number): Scalar {
  return u.div(u.mulAdd(u, k).sqrt());
}

export function tanh(x: Scalar): Scalar {
  if (x.dtype === "float32") return saturate(oddSeries(clamp(x, 16), SINH_SERIES), 1);
  return odd(x, (a) => {
    const t = normalize(wideExpm1(a.add(a).min(saturationOf(x))));
    return narrow(divide(t, add(t, x.like(2))));
  });
}

/** eˣ/2, which is finite a little further than eˣ is. */
function halfExp(x: Scalar): Scalar {
  return wideExp(widen(x), (significand) => significand.head.mul(0.5));
}

export function sinh(x: Scalar): Scalar {
  return odd(x, (a) => {
    const t = normalize(wideExpm1(a));
    const usual = narrow(add(t, t.head.div(t.head.add(1)))).mul(0.5);
    return a.gt(saturationOf(x)).selectRare(halfExp(a), usual);
  });
}

export function cosh(x: Scalar): Scalar {
  const half = halfExp(x.abs());
  return half.add(x.like(0.25).div(half));
}

/** asinh and acosh are both ln 2x once 1 is lost beside x², which might overflow. */
function unlessHuge(x: Scalar, usual: Scalar): Scalar {
  return x.gt(2 ** formatOf(x).fractionBits).selectRare(log(x).add(Math.LN2), usual);
}

export function asinh(x: Scalar): Scalar {
  return odd(x, (a) => {
    const square = a.mul(a);
    return unlessHuge(a, log1p(a.add(square.div(square.add(1).sqrt().add(1)))));
  });
}

export function acosh(x: Scalar): Scalar {
  const t = x.sub(1);
  return x.lt(1).select(NaN, unlessHuge(x, log1p(t.add(t.mulAdd(t, t.add(t)).sqrt()))));
}

export function atanh(x: Scalar): Scalar {
  return odd(x, (a) => {
    const twice = a.add(a);
    const ratio = twice.div(x.like(1).sub(a));
    // The two are equal. The first has an exact leading term, where 1 - a is not exact.
    return log1p(a.lt(0.5).select(ratio.mulAdd(a, twice), ratio)).mul(0.5);
  });
}
