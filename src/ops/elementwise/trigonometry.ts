/** The circular and hyperbolic functions, and their inverses. Angles are in radians. */
import { FLOATS } from "../../abstract/dtype.js";
import type { Tensor } from "../../abstract/tensor.js";
import { apply } from "../../kernel-ir/scalar.js";
import type { TensorLike } from "../core/call.js";
import { backprop, binary, mathFunction, type UnaryFunction } from "./family.js";

/** Factored, so that it keeps its digits near ±1. */
function oneMinusSquare(x: Tensor): Tensor {
  return x.neg().add(1).mul(x.add(1));
}

/** The sine. */
export const sin: UnaryFunction = mathFunction("Sin", (dy, x) => dy.mul(cos(x)));

/** The cosine. */
export const cos = mathFunction("Cos", (dy, x) => dy.mul(sin(x).neg()));

/** The tangent. */
export const tan = mathFunction("Tan", (dy, _x, y) => dy.mul(y.square().add(1)));

/** The inverse of `sin`, from -π/2 to π/2. */
export const asin = mathFunction("Asin", (dy, x) => dy.div(oneMinusSquare(x).sqrt()));

/** The inverse of `cos`, from 0 to π. */
export const acos = mathFunction("Acos", (dy, x) => dy.neg().div(oneMinusSquare(x).sqrt()));

/** The inverse of `tan`, from -π/2 to π/2. */
export const atan = mathFunction("Atan", (dy, x) => dy.div(x.square().add(1)));

/** The angle of the point (`x`, `y`), from -π to π. */
export const atan2: (y: TensorLike, x: TensorLike) => Tensor = binary({
  name: "Atan2",
  names: ["y", "x", "z"],
  types: FLOATS,
  scalar: (y, x) => apply("atan2", y, x),
  gradient: [
    (dz, y, x) => dz.mul(x.div(x.square().add(y.square()))),
    (dz, y, x) => dz.mul(y.neg().div(x.square().add(y.square()))),
  ],
});

/** The hyperbolic sine. */
export const sinh: UnaryFunction = mathFunction("Sinh", (dy, x) => dy.mul(cosh(x)));

/** The hyperbolic cosine. */
export const cosh = mathFunction("Cosh", (dy, x) => dy.mul(sinh(x)));

/** The hyperbolic tangent. */
export const tanh = mathFunction(
  "Tanh",
  backprop({
    name: "TanhGrad",
    saved: "y",
    scalar: (dy, y) => dy.mul(y.like(1).sub(y.mul(y))),
    curvature: (scale, y) => scale.mul(y.mul(-2)),
  }),
);

/** The inverse of `sinh`. */
export const asinh = mathFunction("Asinh", (dy, _x, y) => dy.div(cosh(y)));

/** The inverse of `cosh`, from 0 up. */
export const acosh = mathFunction("Acosh", (dy, _x, y) => dy.div(sinh(y)));

/** The inverse of `tanh`. */
export const atanh = mathFunction("Atanh", (dy, x) => dy.div(oneMinusSquare(x)));
