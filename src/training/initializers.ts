/** Random weights that keep the variance of what passes through them. */
import { describeValue, invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { type Shape, sizeOf } from "../abstract/shape.js";
import type { Tensor } from "../abstract/tensor.js";
import type { DTypeOptions } from "../ops/array/creation.js";
import { randomUniform, truncatedNormal } from "../ops/random/stateful.js";
import { checkRange } from "./settings.js";

/** The standard deviation that is left of a unit normal distribution when it is cut at ±2. */
const TRUNCATED_STDDEV = 0.8796256610342398;

export interface VarianceScalingOptions extends DTypeOptions {
  /** The default is 1. */
  scale?: number;
  /** Whether to count a unit's inputs (the default), its outputs, or the mean of both. */
  mode?: "fanIn" | "fanOut" | "fanAvg";
  /** The default is `"normal"`, which is truncated. */
  distribution?: "normal" | "uniform";
}

/** Random weights of shape `[...window, inputs, outputs]`, with mean 0 and variance `scale / fan`. */
export const varianceScaling = api(
  "varianceScaling",
  "shape, { scale, mode, distribution, dtype }",
  (
    shape: Shape,
    { scale = 1, mode = "fanIn", distribution = "normal", dtype }: VarianceScalingOptions = {},
  ): Tensor => {
    checkRange("varianceScaling", "a positive number", { scale });
    const stddev = Math.sqrt(scale / Math.max(1, choose("mode", mode, fansOf(shape))));
    const bound = Math.sqrt(3) * stddev;
    return choose("distribution", distribution, {
      normal: () => truncatedNormal(shape, { stddev: stddev / TRUNCATED_STDDEV, dtype }),
      uniform: () => randomUniform(shape, { minval: -bound, maxval: bound, dtype }),
    })();
  },
);

function fansOf(shape: Shape): Record<string, number> {
  if (!Array.isArray(shape) || !shape.every(Number.isInteger)) {
    throw invalid(`the shape of weights must be a list of integers, not ${describeValue(shape)}.`);
  }
  const [inputs = 1, outputs = inputs]: Shape = shape.slice(-2);
  const window = sizeOf(shape.slice(0, -2) as Shape);
  return {
    fanIn: window * inputs,
    fanOut: window * outputs,
    fanAvg: (window * (inputs + outputs)) / 2,
  };
}

function choose<T>(option: string, name: string, choices: Record<string, T>): T {
  if (Object.hasOwn(choices, name)) return choices[name];
  const names = Object.keys(choices).map(describeValue).join(" or ");
  throw invalid(`${option} must be ${names}, not ${describeValue(name)}.`);
}

/** Uniform weights of variance `2 / (fanIn + fanOut)`, for linear and tanh layers. */
export const glorotUniform = api(
  "glorotUniform",
  "shape, { dtype }",
  (shape: Shape, { dtype }: DTypeOptions = {}): Tensor =>
    varianceScaling(shape, { mode: "fanAvg", distribution: "uniform", dtype }),
);

/** Truncated normal weights of variance `2 / (fanIn + fanOut)`, for linear and tanh layers. */
export const glorotNormal = api(
  "glorotNormal",
  "shape, { dtype }",
  (shape: Shape, { dtype }: DTypeOptions = {}): Tensor =>
    varianceScaling(shape, { mode: "fanAvg", dtype }),
);

/** Uniform weights of variance `2 / fanIn`, for ReLU layers. */
export const heUniform = api(
  "heUniform",
  "shape, { dtype }",
  (shape: Shape, { dtype }: DTypeOptions = {}): Tensor =>
    varianceScaling(shape, { scale: 2, distribution: "uniform", dtype }),
);

/** Truncated normal weights of variance `2 / fanIn`, for ReLU layers. */
export const heNormal = api(
  "heNormal",
  "shape, { dtype }",
  (shape: Shape, { dtype }: DTypeOptions = {}): Tensor =>
    varianceScaling(shape, { scale: 2, dtype }),
);
