/** Arcsine, arccosine and arctangent. */
import type { Scalar } from "../scalar.js";
import { odd, pick, polynomial, timesSignOf } from "./float.js";
import { HALF_PI_TAIL } from "./quarter-turns.js";
import { narrow, type Wide } from "./wide.js";

/** (asin x - x) / x³ in x², for |x| ≤ ½. */
const ASIN_SERIES = {
  float32: [0.16666754, 0.07495252, 0.04547604, 0.02415209, 0.042211812],
  float64: [
    0.16666666666665383, 0.07500000000342882, 0.04464285682360787, 0.03038195932648305,
    0.022371753629506202, 0.01735976960807712, 0.013884612399661257, 0.01217319296966833,
    0.006511206932129672, 0.019572987116812608, -0.01629269995555807, 0.03195806641075348,
  ],
};

/** (atan x - x) / x³ in x², for |x| ≤ 1. */
const ATAN_SERIES = {
  float32: [
    -0.33333167, 0.19994147, -0.14214285, 0.106792234, -0.07581159, 0.043560192, -0.016585182,
    0.0029755724,
  ],
  float64: [
    -0.33333333333333093, 0.19999999999955462, -0.14285714282803513, 0.1111111101368415,
    -0.0909090711977956, 0.07692281192215546, -0.06666415037479914, 0.05880592770158616,
    -0.05253806433298279, 0.04723296125917325, -0.04221724557975142, 0.036693654854810055,
    -0.029985758453080498, 0.022085367109250076, -0.013995180987415907, 0.007263491221242798,
    -0.002919409816492632, 0.0008435085667338663, -0.00015480227922073646, 1.34898090053214e-5,
  ],
};

const HALF_PI_TAILS = {
  float32: Math.PI / 2 - Math.fround(Math.PI / 2),
  float64: HALF_PI_TAIL,
};

/** x + x³·P(x²), not yet rounded. */
function series(x: Scalar, square: Scalar, coefficients: readonly number[]): Wide {
  return { head: x, tail: polynomial(square, coefficients).mul(square.mul(x)) };
}

/** quarters·π/2 + factor·angle, where `quarters` and `factor` are 0, ±1 or ±2. */
function turn(quarters: Scalar, factor: Scalar, angle: Wide): Scalar {
  return narrow({
    head: factor.mulAdd(angle.head, quarters.mul(Math.PI / 2)),
    tail: factor.mulAdd(angle.tail, quarters.mul(pick(HALF_PI_TAILS, factor))),
  });
}

/** asin |x| up to ½. Beyond, where that is steep, half of acos |x|, as asin √((1 - |x|)/2). */
function reducedAsin(x: Scalar): { isSteep: Scalar; angle: Wide } {
  const a = x.abs();
  const isSteep = a.gt(0.5);
  const square = isSteep.select(a.mulAdd(-0.5, 0.5), a.mul(a));
  return { isSteep, angle: series(isSteep.select(square.sqrt(), a), square, pick(ASIN_SERIES, x)) };
}

export function asin(x: Scalar): Scalar {
  const { isSteep, angle } = reducedAsin(x);
  return timesSignOf(isSteep.select(turn(x.like(1), x.like(-2), angle), narrow(angle)), x);
}

export function acos(x: Scalar): Scalar {
  const { isSteep, angle } = reducedAsin(x);
  const sign = timesSignOf(x.like(1), x);
  const quarters = isSteep.select(x.like(1).sub(sign), 1);
  return turn(quarters, isSteep.select(sign.add(sign), sign.neg()), angle);
}

function reducedAtan(x: Scalar): Wide {
  return series(x, x.mul(x), pick(ATAN_SERIES, x));
}

export function atan(x: Scalar): Scalar {
  return odd(x, (a) => {
    const isSteep = a.gt(1);
    const angle = reducedAtan(isSteep.select(a.like(1).div(a), a));
    return isSteep.select(turn(a.like(1), a.like(-1), angle), narrow(angle));
  });
}

export function atan2(y: Scalar, x: Scalar): Scalar {
  const [rise, run] = [y.abs(), x.abs()];
  const isSteep = rise.gt(run);
  const slope = isSteep.select(run, rise).div(isSteep.select(rise, run));
  // Two zeros lie on the axis, and two infinities on the diagonal.
  const angle = reducedAtan(rise.eq(run).select(rise.eq(0).select(0, x.like(1)), slope));
  const sign = timesSignOf(x.like(1), x);
  const quarters = isSteep.select(1, x.like(1).sub(sign));
  return timesSignOf(turn(quarters, isSteep.select(sign.neg(), sign), angle), y);
}
