import { FLOATS, NUMBERS } from "../../abstract/dtype.js";
import { api } from "../../abstract/public.js";
import { mergeShapes } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { arithmeticDType, map, uniform } from "../../kernel-ir/compute.js";
import { apply, type Scalar } from "../../kernel-ir/scalar.js";
import type { Value } from "../../kernel-ir/value.js";
import { attr } from "../core/attr.js";
import { stacked } from "../core/batching.js";
import { call, callAlike, type TensorLike, toTensor, toTensors } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { likeFirst } from "../core/shape-rules.js";
import { abs, sign } from "./arithmetic.js";
import { backprop, mathFunction, unary, type UnaryFunction } from "./family.js";
import { where } from "./select.js";
import { tanh } from "./trigonometry.js";

const names = ["features", "activations"];

const reluGradient = backprop({
  name: "ReluGrad",
  types: NUMBERS,
  saved: "features",
  scalar: (dy, x) => dy.mul(x.gt(0).cast(dy.dtype)),
});

/** `max(x, 0)`, with slope 0 at 0. */
export const relu = unary({
  name: "Relu",
  names,
  types: NUMBERS,
  scalar: (x) => x.max(0),
  // The output gives the same slope as the input, which then need not be kept.
  gradient: (dy, _x, y) => reluGradient(dy, y, y),
});

const relu6Gradient = backprop({
  name: "Relu6Grad",
  types: NUMBERS,
  saved: "features",
  scalar: (dy, x) => dy.mul(x.gt(0).and(x.lt(6)).cast(dy.dtype)),
});

/** `min(max(x, 0), 6)`, with slope 0 at both corners. */
export const relu6 = unary({
  name: "Relu6",
  names,
  types: NUMBERS,
  scalar: (x) => x.max(0).min(6),
  gradient: (dy, _x, y) => relu6Gradient(dy, y, y),
});

/** `value` where `x` is positive, and `alpha` times it elsewhere. */
function leak(value: Value, x: Value, alpha: number): Value {
  const operands = [value, x, uniform(alpha, arithmeticDType(x.dtype))];
  return map(operands, (v, feature, slope) => feature.gt(0).select(v, v.mul(slope)));
}

defineOp({
  name: "LeakyRelu",
  inputs: { features: "T" },
  outputs: { activations: "T" },
  types: { T: FLOATS },
  attrs: { alpha: attr.float(0.2) },
  infer: likeFirst,
  lower: ([x], { attrs }) => [leak(x, x, attrs.alpha)],
  gradient: (dy, { inputs: [x], attrs }) => [() => call("LeakyReluGrad", [dy, x], attrs)],
  batch: stacked,
});

defineOp({
  name: "LeakyReluGrad",
  inputs: { gradients: "T", features: "T" },
  outputs: { backprops: "T" },
  types: { T: FLOATS },
  attrs: { alpha: attr.float(0.2) },
  infer: ([dy, x]) => [mergeShapes(dy.shape, x.shape)],
  lower: ([dy, x], { attrs }) => [leak(dy, x, attrs.alpha)],
  gradient: (dz, { inputs: [, x], attrs }) => [() => call("LeakyReluGrad", [dz, x], attrs)],
  batch: stacked,
});

/** `x` where it is positive, and `alpha * x` elsewhere. `alpha` is a float32, by default 0.2. */
export const leakyRelu = api(
  "leakyRelu",
  "x, { alpha }",
  (x: TensorLike, { alpha }: { alpha?: number } = {}): Tensor =>
    callAlike("LeakyRelu", [x], { alpha }),
);

/** `leakyRelu` with a tensor of slopes, which broadcasts with `x` and can be trained. */
export const prelu = api("prelu", "x, alpha", (x: TensorLike, alpha: TensorLike): Tensor => {
  const [input, slope] = toTensors([x, alpha]);
  return where(input.greater(0), input, input.mul(slope));
});

/** `scale * x` from 0 up, and `scale * alpha * (exp(x) - 1)` below. */
function exponentialLinear(name: string, scale: number, alpha: number): UnaryFunction {
  const times = (x: Scalar, factor: number): Scalar => (factor === 1 ? x : x.mul(factor));
  const depth = scale * alpha;
  return unary({
    name,
    names,
    types: FLOATS,
    scalar: (x) => x.lt(0).select(times(apply("expm1", x), depth), times(x, scale)),
    gradient: backprop({
      name: `${name}Grad`,
      saved: "outputs",
      scalar: (dy, y) => dy.mul(y.lt(0).select(y.add(depth), scale)),
      curvature: (factor, y) => where(y.less(0), factor, 0),
    }),
  });
}

/** The exponential linear unit: `x` from 0 up, and `exp(x) - 1` below. */
export const elu = exponentialLinear("Elu", 1, 1);

/** `elu` with the scales that keep a mean of 0 and a variance of 1 (Klambauer et al., 2017). */
export const selu = exponentialLinear("Selu", 1.0507009873554805, 1.6732632423543772);

/** `1 / (1 + exp(-x))`. */
export const sigmoid = mathFunction(
  "Sigmoid",
  backprop({
    name: "SigmoidGrad",
    saved: "y",
    scalar: (dy, y) => dy.mul(y).mul(y.like(1).sub(y)),
    curvature: (scale, y) => scale.mul(y.mul(-2).add(1)),
  }),
);

/** `log(1 + exp(x))`, without overflow. */
export const softplus = unary({
  name: "Softplus",
  names,
  types: FLOATS,
  scalar: (x) => x.max(0).add(apply("log1p", apply("exp", x.abs().neg()))),
  gradient: backprop({
    name: "SoftplusGrad",
    saved: "features",
    scalar: (dy, x) => dy.mul(apply("sigmoid", x)),
    curvature: (scale, x) => scale.mul(sigmoid(x)).mul(sigmoid(x.neg())),
  }),
});

/** `log(sigmoid(x))`, without underflow. */
export const logSigmoid = api("logSigmoid", "x", (x: TensorLike): Tensor =>
  softplus(toTensor(x).neg()).neg(),
);

/** `x / (1 + abs(x))`. */
export const softsign = unary({
  name: "Softsign",
  names,
  types: FLOATS,
  scalar: (x) => x.div(x.abs().add(1)),
  gradient: backprop({
    name: "SoftsignGrad",
    saved: "features",
    scalar(dy, x) {
      const denominator = x.abs().add(1);
      return dy.div(denominator.mul(denominator));
    },
    curvature: (scale, x) => scale.mul(sign(x).mul(-2)).div(abs(x).add(1).pow(3)),
  }),
});

/** The sigmoid linear unit, or swish: `x * sigmoid(x)`. */
export const silu = api("silu", "x", (x: TensorLike): Tensor => {
  const input = toTensor(x);
  return input.mul(sigmoid(input));
});

/** The Gaussian error linear unit, `x Φ(x)`, or with `approximate` its form with `tanh`. */
export const gelu = api(
  "gelu",
  "x, { approximate }",
  (x: TensorLike, { approximate = false } = {}): Tensor => {
    const input = toTensor(x);
    const curve = approximate
      ? tanh(input.add(input.square().mul(input).mul(0.044715)).mul(Math.sqrt(2 / Math.PI)))
      : input.mul(Math.SQRT1_2).erf();
    return input.mul(0.5).mul(curve.add(1));
  },
);
