import { type DenseDType, FLOATS, isFloat, NUMBERS } from "../../abstract/dtype.js";
import type { Scalar } from "../../kernel-ir/scalar.js";
import {
  backprop,
  binary,
  type BinaryFunction,
  slopeMask,
  type BinaryGradient,
  unary,
} from "./family.js";

const division = {
  types: NUMBERS,
  integerDomain: {
    holds: (y: Scalar) => y.ne(0),
    otherwise: "integers cannot be divided by zero. Replace the zeros, or cast() to a float.",
  },
};

const QUOTIENT: BinaryGradient = [
  (dz, _x, y) => dz.div(y),
  (dz, _x, y, z) => dz.mul(z.neg().div(y)),
];
const STEPS: BinaryGradient = [() => null, () => null];

/** The gradient of `x - y * quotient(x, y)`. */
function remainderGradient(quotient: BinaryFunction): BinaryGradient {
  return [(dz) => dz, (dz, x, y) => dz.mul(quotient(x, y).neg())];
}

/** `x / y`, of floats. For integers there are `floorDiv` and `truncateDiv`. */
export const div = binary({
  name: "RealDiv",
  types: FLOATS,
  scalar: (x, y) => x.div(y),
  gradient: QUOTIENT,
});

binary({ name: "Div", ...division, scalar: (x, y) => x.div(y), gradient: QUOTIENT });

/** `x / y`, but 0 where `y` is 0. */
export const divideNoNan: BinaryFunction = binary({
  name: "DivNoNan",
  types: FLOATS,
  scalar: (x, y) => y.eq(0).select(0, x.div(y)),
  gradient: [(dz, _x, y) => divideNoNan(dz, y), (dz, _x, y, z) => dz.mul(divideNoNan(z.neg(), y))],
});

/** `x / y`, but 0 where `x` is 0. */
export const xdivy: BinaryFunction = binary({
  name: "Xdivy",
  types: FLOATS,
  scalar: (x, y) => x.eq(0).select(x, x.div(y)),
  gradient: [
    (dz, x, y) => dz.mul(xdivy(slopeMask(x, y.notEqual(0)), y)),
    (dz, _x, y, z) => dz.mul(xdivy(z.neg(), y)),
  ],
});

/** `1 / x`. */
export const reciprocal = unary({
  name: "Reciprocal",
  types: FLOATS,
  scalar: (x) => x.like(1).div(x),
  gradient: backprop({
    name: "ReciprocalGrad",
    saved: "y",
    scalar: (dy, y) => dy.eq(0).select(0, dy.neg().mul(y.mul(y))),
    curvature: (scale, y) => scale.mul(y.mul(-2)),
  }),
});

/** `x / y` as `div` gives it. A 16-bit float's rounding may carry it to the next whole number. */
function storedQuotient(x: Scalar, y: Scalar, dtype: DenseDType): Scalar {
  return x.div(y).cast(dtype).cast(x.dtype);
}

/** Whether a quotient that leaves this `remainder` was rounded up on its way towards zero. */
function wasRoundedUp(remainder: Scalar, y: Scalar): Scalar {
  return remainder.ne(0).and(remainder.lt(0).xor(y.lt(0)));
}

/** `x / y`, rounded down. */
export const floorDiv = binary({
  name: "FloorDiv",
  ...division,
  scalar(x, y, dtype) {
    if (isFloat(dtype)) return storedQuotient(x, y, dtype).floor();
    const quotient = x.div(y);
    return wasRoundedUp(x.sub(quotient.mul(y)), y).select(quotient.sub(1), quotient);
  },
  gradient: STEPS,
});

/** The remainder of `floorDiv`. It has the sign of `y`, as in Python. */
export const floorMod = binary({
  name: "FloorMod",
  ...division,
  scalar(x, y) {
    const remainder = x.rem(y);
    return wasRoundedUp(remainder, y).select(remainder.add(y), remainder);
  },
  gradient: remainderGradient(floorDiv),
});

/** TensorFlow's other name for `floorMod`. JavaScript's `%` is `truncateMod`. */
export const mod = floorMod;

/** `x / y`, rounded towards zero. */
export const truncateDiv = binary({
  name: "TruncateDiv",
  ...division,
  scalar: (x, y, dtype) => (isFloat(dtype) ? storedQuotient(x, y, dtype).trunc() : x.div(y)),
  gradient: STEPS,
});

const truncatedRemainder = {
  ...division,
  scalar: (x: Scalar, y: Scalar) => x.rem(y),
  gradient: remainderGradient(truncateDiv),
};

/** The remainder of `truncateDiv`. It has the sign of `x`, as JavaScript's `%` has. */
export const truncateMod = binary({ name: "TruncateMod", ...truncatedRemainder });

binary({ name: "Mod", ...truncatedRemainder });
