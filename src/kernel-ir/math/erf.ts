/** The error function and its complement. */
import type { Scalar } from "../scalar.js";
import { roughExp, wideExp } from "./exp.js";
import { clamp, inFloat64, odd, oddSeries, polynomial } from "./float.js";
import { saturate } from "./hyperbolic.js";
import { divide, exactSum, multiply, narrow, orderedSum, product } from "./wide.js";

/** (u - x) / x³ in x² for |x| ≤ 3.9, where erf x = u / √(π/4 + u²), weighted by its effect. */
const ERF_STRETCH = [
  0.30328724, 0.07130058, 0.011222035, 0.0012115306, 0.00013730675, 2.6084206e-6, 2.4314045e-6,
  -1.8519631e-7, 1.4637402e-8,
];

/** erf(x)/x - 1 in x², for |x| ≤ 1. */
const ERF_SERIES = [
  0.12837916709551256, -0.3761263890318334, 0.11283791670936526, -0.026866170641864622,
  0.005223977595775655, -0.0008548325431494237, 0.00012055278706069045, -1.4924428084092337e-5,
  1.6443652852473205e-6, -1.617994251603475e-7, 1.3598241587690131e-8, -7.571694384006638e-10,
];

/** exp(x²)·erfc(x) as a ratio of polynomials, to 27 bits for 0 ≤ x ≤ 10.2. */
const ERFC_NUMERATOR = [
  1, 1.237222643833274, 0.7302521074845116, 0.2285299733406123, 0.032633287762140854,
];
const ERFC_DENOMINATOR = [
  1, 2.365602207275728, 2.3995406063662195, 1.3228249061765347, 0.4050853698070109,
  0.05784029571566999,
];

/** (x + ½)·exp(x²)·erfc(x) in (x - 3) / (x + 3), for ½ ≤ x ≤ 28. */
const ERFC_SERIES = [
  0.6265040291348648, -0.06781055306229054, -0.023781147176716734, 0.06482257935137381,
  -0.05963683170820224, 0.03415401367229553, -0.01188525744580938, 0.0012646959011772445,
  0.0009443450093252784, -0.000389916050976943, -5.257865670392476e-5, 6.254904439127401e-5,
  2.469146439578665e-6, -1.0047370101102258e-5, -3.4985738239123845e-7, 1.7277969817585726e-6,
  1.501495515530734e-7, -2.935110662204295e-7, -4.075024947521259e-8, 3.621718685819155e-8,
  3.741935476892098e-9,
];

/** erf within ±1. */
function erfNearZero(x: Scalar): Scalar {
  return polynomial(x.mul(x), ERF_SERIES).mulAdd(x, x);
}

/** erfc from ½ up. */
function erfcTail(magnitude: Scalar): Scalar {
  const x = magnitude.min(28);
  const q = x.sub(3).div(x.add(3));
  const [constant, ...higher] = ERFC_SERIES;
  const series = orderedSum(x.like(constant), polynomial(q, higher).mul(q));
  const factor = divide(series, exactSum(x, 0.5));
  return wideExp(product(x.neg(), x), (significand) => narrow(multiply(significand, factor)));
}

/** erfc of a float32 from 0 up. Its square is exact in float64. */
function roughErfc(magnitude: Scalar): Scalar {
  return inFloat64(magnitude.min(10.2), (x) => {
    const factor = polynomial(x, ERFC_NUMERATOR).div(polynomial(x, ERFC_DENOMINATOR));
    return roughExp(x.neg().mul(x)).mul(factor);
  });
}

export function erf(x: Scalar): Scalar {
  if (x.dtype === "float32") return saturate(oddSeries(clamp(x, 6), ERF_STRETCH), Math.PI / 4);
  return odd(x, (a) => a.lt(1).select(erfNearZero(a), x.like(1).sub(erfcTail(a))));
}

function reflect(x: Scalar, ofMagnitude: Scalar): Scalar {
  return x.lt(0).select(x.like(2).sub(ofMagnitude), ofMagnitude);
}

/** erfc without any dtype wider than that of `x`. */
export function erfcInPairs(x: Scalar): Scalar {
  const a = x.abs();
  return reflect(x, a.lt(0.5).select(x.like(1).sub(erfNearZero(a)), erfcTail(a)));
}

export function erfc(x: Scalar): Scalar {
  return x.dtype === "float32" ? reflect(x, roughErfc(x.abs())) : erfcInPairs(x);
}
