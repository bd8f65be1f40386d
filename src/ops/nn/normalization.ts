import { api } from "../../abstract/public.js";
import type { Tensor } from "../../abstract/tensor.js";
import { type TensorLike, toTensor } from "../core/call.js";
import type { ReductionOptions } from "../reduction/family.js";

/** The mean, and the variance around it without Bessel's correction. */
export const moments = api(
  "moments",
  "x, { axis, keepDims }",
  (x: TensorLike, options: ReductionOptions = {}): { mean: Tensor; variance: Tensor } => {
    const input = toTensor(x);
    const center = input.mean({ ...options, keepDims: true });
    return {
      mean: options.keepDims ? center : input.mean(options),
      variance: input.squaredDifference(center).mean(options),
    };
  },
);

export interface NormalizationOptions {
  /** Multiplies the normalised values. */
  scale?: TensorLike;
  /** Is added last. */
  offset?: TensorLike;
  /** Is added to the variance. The default is 1e-5. */
  epsilon?: number;
}

/** Normalises `x` by a mean and a variance that broadcast to it. */
export const batchNorm = api(
  "batchNorm",
  "x, mean, variance, { offset, scale, epsilon }",
  (
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    { scale, offset, epsilon = 1e-5 }: NormalizationOptions = {},
  ): Tensor => {
    const input = toTensor(x);
    const normalized = input.sub(mean).mul(toTensor(variance, input.dtype).add(epsilon).rsqrt());
    const scaled = scale === undefined ? normalized : normalized.mul(scale);
    return offset === undefined ? scaled : scaled.add(offset);
  },
);

/** Normalises `x` to mean 0 and variance 1 along `axis`, by default the last. */
export const layerNorm = api(
  "layerNorm",
  "x, { axis, offset, scale, epsilon }",
  (
    x: TensorLike,
    { axis = -1, ...options }: NormalizationOptions & Pick<ReductionOptions, "axis"> = {},
  ): Tensor => {
    const { mean, variance } = moments(x, { axis, keepDims: true });
    return batchNorm(x, mean, variance, options);
  },
);
