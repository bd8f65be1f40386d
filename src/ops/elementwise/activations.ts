import { FLOATS, NUMBERS } from "../../abstract/dtype.js";
import type { Tensor } from "../../abstract/tensor.js";
import { apply } from "../../kernel-ir/scalar.js";
import { call, type TensorLike, toTensor } from "../core/call.js";
import { binary, unary } from "./family.js";

/** `max(x, 0)`, with slope 0 at 0. */
export const relu = unary({
  name: "Relu",
  names: ["features", "activations"],
  types: NUMBERS,
  scalar: (x) => x.max(0),
  gradient: (dy, _x, y) => call("ReluGrad", [dy, y]),
});

binary({
  name: "ReluGrad",
  names: ["gradients", "features", "backprops"],
  types: NUMBERS,
  needsEqualShapes: true,
  scalar: (dy, x) => dy.mul(x.gt(0).cast(dy.dtype)),
  gradient: [(dz, _dy, x) => call("ReluGrad", [dz, x]), (_dz, _dy, x) => call("ZerosLike", [x])],
});

/** The hyperbolic tangent. */
export const tanh = unary({
  name: "Tanh",
  types: FLOATS,
  scalar: (x) => apply("tanh", x),
  gradient: (dy, _x, y) => dy.mul(y.square().neg().add(1)),
});

/** `1 / (1 + exp(-x))`. */
export const sigmoid = unary({
  name: "Sigmoid",
  types: FLOATS,
  scalar: (x) => apply("sigmoid", x),
  gradient: (dy, _x, y) => dy.mul(y).mul(y.neg().add(1)),
});

/** The Gaussian error linear unit, `x Φ(x)`, or with `approximate` its form with `tanh`. */
export function gelu(x: TensorLike, { approximate = false } = {}): Tensor {
  const input = toTensor(x);
  const curve = approximate
    ? tanh(input.add(input.square().mul(input).mul(0.044715)).mul(Math.sqrt(2 / Math.PI)))
    : input.mul(Math.SQRT1_2).erf();
  return input.mul(0.5).mul(curve.add(1));
}
