import { FLOATS } from "../../abstract/dtype.js";
import { apply } from "../../kernel-ir/scalar.js";
import { unary } from "./family.js";

/** The square root. */
export const sqrt = unary({
  name: "Sqrt",
  types: FLOATS,
  scalar: (x) => x.sqrt(),
  gradient: (dy, _x, y) => dy.mul(0.5).div(y),
});

/** `1 / sqrt(x)`. */
export const rsqrt = unary({
  name: "Rsqrt",
  types: FLOATS,
  scalar: (x) => x.like(1).div(x.sqrt()),
  gradient: (dy, _x, y) => dy.mul(y.square().mul(y).mul(-0.5)),
});

/** `e` to the power of `x`. */
export const exp = unary({
  name: "Exp",
  types: FLOATS,
  scalar: (x) => apply("exp", x),
  gradient: (dy, _x, y) => dy.mul(y),
});

/** The natural logarithm. */
export const log = unary({
  name: "Log",
  types: FLOATS,
  scalar: (x) => apply("log", x),
  gradient: (dy, x) => dy.div(x),
});

/** The error function. */
export const erf = unary({
  name: "Erf",
  types: FLOATS,
  scalar: (x) => apply("erf", x),
  gradient: (dy, x) => dy.mul(x.square().neg().exp()).mul(2 / Math.sqrt(Math.PI)),
});
