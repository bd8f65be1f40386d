/** Sine, cosine and tangent. */
import type { Scalar } from "../scalar.js";
import { odd, pick, polynomial } from "./float.js";
import { type QuarterTurns, type Reduction } from "./quarter-turns.js";
import { divide, narrow, normalize, orderedSum, type Wide } from "./wide.js";

/** (sin r - r) / r³ in r², for |r| ≤ π/4. */
const SIN_SERIES = {
  float32: [-0.16666655, 0.008332191, -0.00019518605],
  float64: [
    -0.16666666666666632, 0.008333333333322472, -0.00019841269829835642, 2.755731369730585e-6,
    -2.5050758480660327e-8, 1.5896795646803275e-10,
  ],
};

/** (cos r - 1 + r²/2) / r⁴ in r², for |r| ≤ π/4. */
const COS_SERIES = {
  float32: [0.041666646, -0.0013887301, 2.4430692e-5],
  float64: [
    0.0416666666666666, -0.0013888888888874457, 2.480158728965282e-5, -2.7557314393816564e-7,
    2.0875728095257976e-9, -1.1359863642192155e-11,
  ],
};

function sinAndCos({ head, tail }: Wide): [sin: Wide, cos: Wide] {
  const square = head.mul(head);
  const sinTail = polynomial(square, pick(SIN_SERIES, head)).mulAdd(square.mul(head), tail);
  const parabola = orderedSum(head.like(1), square.mul(-0.5));
  const small = parabola.tail.sub(head.mul(tail));
  const cosTail = polynomial(square, pick(COS_SERIES, head)).mulAdd(square.mul(square), small);
  return [
    { head, tail: sinTail },
    { head: parabola.head, tail: cosTail },
  ];
}

function ofQuarterTurns(
  magnitude: Scalar,
  { limit, moderate, huge }: Reduction,
  evaluate: (angle: QuarterTurns) => Scalar,
): Scalar {
  return magnitude.gt(limit).selectRare(evaluate(huge(magnitude)), evaluate(moderate(magnitude)));
}

function sinInQuadrant(quadrant: Scalar, r: Wide): Scalar {
  const [sine, cosine] = sinAndCos(r).map(narrow);
  const value = quadrant.and(1).eq(0).select(sine, cosine);
  return quadrant.and(2).eq(0).select(value, value.neg());
}

function tanInQuadrant({ quadrant, r }: QuarterTurns): Scalar {
  const [sine, cosine] = sinAndCos(r).map(normalize);
  const isEven = quadrant.and(1).eq(0);
  const either = (even: Wide, other: Wide): Wide => ({
    head: isEven.select(even.head, other.head),
    tail: isEven.select(even.tail, other.tail),
  });
  const ratio = narrow(divide(either(sine, cosine), either(cosine, sine)));
  return isEven.select(ratio, ratio.neg());
}

function sin(x: Scalar, reduction: Reduction): Scalar {
  return odd(x, (a) =>
    ofQuarterTurns(a, reduction, ({ quadrant, r }) => sinInQuadrant(quadrant, r)),
  );
}

function cos(x: Scalar, reduction: Reduction): Scalar {
  return ofQuarterTurns(x.abs(), reduction, ({ quadrant, r }) => sinInQuadrant(quadrant.add(1), r));
}

function tan(x: Scalar, reduction: Reduction): Scalar {
  return odd(x, (a) => ofQuarterTurns(a, reduction, tanInQuadrant));
}

export function trigonometry(
  reduction: Reduction,
): Record<"sin" | "cos" | "tan", (x: Scalar) => Scalar> {
  return {
    sin: (x) => sin(x, reduction),
    cos: (x) => cos(x, reduction),
    tan: (x) => tan(x, reduction),
  };
}
