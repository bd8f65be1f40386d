/** Roots, powers, logarithms and the error function. */
import { byteWidth, FLOATS, isFloat, SIGNED_NUMBERS } from "../../abstract/dtype.js";
import type { Tensor } from "../../abstract/tensor.js";
import { apply, type Scalar } from "../../kernel-ir/scalar.js";
import { multiplyNoNan } from "./arithmetic.js";
import { xdivy } from "./division.js";
import { backprop, binary, type BinaryFunction, mathFunction, slopeMask, unary } from "./family.js";
import { where } from "./select.js";

/** The square root. */
export const sqrt = unary({
  name: "Sqrt",
  types: FLOATS,
  scalar: (x) => x.sqrt(),
  gradient: backprop({
    name: "SqrtGrad",
    saved: "y",
    // No gradient stays none, even at 0 where the slope is infinite.
    scalar: (dy, y) => dy.eq(0).select(0, dy.mul(0.5).div(y)),
    curvature: (scale, y) => xdivy(scale.mul(-0.5), y.square()),
  }),
});

/** `1 / sqrt(x)`. */
export const rsqrt = unary({
  name: "Rsqrt",
  types: FLOATS,
  scalar: (x) => x.like(1).div(x.sqrt()),
  gradient: backprop({
    name: "RsqrtGrad",
    saved: "y",
    scalar: (dy, y) => dy.eq(0).select(0, dy.mul(y).mul(-0.5).mul(y.mul(y))),
    curvature: (scale, y) => scale.mul(y.square().mul(-1.5)),
  }),
});

/** Exponents below 2 to this power cover every result that does not wrap, but those of 0 and ±1. */
const USUAL_EXPONENT_BITS = 6;

/** Squares and multiplies, for the lowest `bits` of the exponent. */
function powerOfBits(base: Scalar, exponent: Scalar, bits: number): Scalar {
  const factor = exponent.and(1).eq(0).select(1, base);
  return bits === 1 ? factor : factor.mul(powerOfBits(base.mul(base), exponent.shr(1), bits - 1));
}

function integerPower(x: Scalar, y: Scalar): Scalar {
  const whole = powerOfBits(x, y, 8 * byteWidth(y.dtype) - 1);
  return y.ge(2 ** USUAL_EXPONENT_BITS).selectRare(whole, powerOfBits(x, y, USUAL_EXPONENT_BITS));
}

/** `x` to the power of `y`. Integers wrap, and their exponents must not be negative. */
export const pow: BinaryFunction = binary({
  name: "Pow",
  types: SIGNED_NUMBERS,
  integerDomain: {
    holds: (y) => y.ge(0),
    otherwise: "integers cannot be raised to a negative power. cast() to a float.",
  },
  scalar: (x, y) => (isFloat(x.dtype) ? apply("pow", x, y) : integerPower(x, y)),
  gradient: [
    (dz, x, y) => dz.mul(multiplyNoNan(pow(x, y.sub(1)), y)),
    // A base that is not positive has no logarithm, and counts as giving no slope.
    (dz, x, _y, z) => dz.mul(z).mul(log(where(x.greater(0), x, 1))),
  ],
});

/** `e` to the power of `x`. */
export const exp = mathFunction("Exp", (dy, _x, y) => dy.mul(y));

/** `exp(x) - 1`, accurate near 0. */
export const expm1 = mathFunction("Expm1", (dy, x) => dy.mul(exp(x)));

/** The natural logarithm. */
export const log = mathFunction("Log", (dy, x) => dy.div(x));

/** `log(1 + x)`, accurate near 0. */
export const log1p = mathFunction("Log1p", (dy, x) => dy.div(x.add(1)));

/** `x * log(y)`, but 0 where `x` is 0. */
export const xlogy: BinaryFunction = binary({
  name: "Xlogy",
  types: FLOATS,
  scalar: (x, y) => x.eq(0).select(x, x.mul(apply("log", y))),
  gradient: [
    (dz, x, y) => dz.mul(xlogy(slopeMask(x, y.greater(0)), y)),
    (dz, x, y) => dz.mul(xdivy(x, y)),
  ],
});

/** `x * log1p(y)`, but 0 where `x` is 0. */
export const xlog1py: BinaryFunction = binary({
  name: "Xlog1py",
  types: FLOATS,
  scalar: (x, y) => x.eq(0).select(x, x.mul(apply("log1p", y))),
  gradient: [
    (dz, x, y) => dz.mul(xlog1py(slopeMask(x, y.greater(-1)), y)),
    (dz, x, y) => dz.mul(xdivy(x, y.add(1))),
  ],
});

function erfSlope(x: Tensor): Tensor {
  return exp(x.square().neg()).mul(2 / Math.sqrt(Math.PI));
}

/** The error function. */
export const erf = mathFunction("Erf", (dy, x) => dy.mul(erfSlope(x)));

/** `1 - erf(x)`, accurate for large `x`. */
export const erfc = mathFunction("Erfc", (dy, x) => dy.mul(erfSlope(x).neg()));
