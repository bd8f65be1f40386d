/** Random functions whose result follows from a seed of two integers. */
import { api } from "../../abstract/public.js";
import type { Tensor } from "../../abstract/tensor.js";
import { callMany, type Size, type Sizes, type TensorLike, toIndices } from "../core/call.js";
import {
  drawNormal,
  drawUniform,
  drop,
  type DropoutOptions,
  type NormalOptions,
  type Source,
  type UniformOptions,
} from "./distributions.js";

function seeded(seed: TensorLike): Source {
  return () => callMany("StatelessRandomGetKeyCounter", [toIndices(seed)]);
}

/** `randomUniform`, decided by `seed`. */
export const statelessRandomUniform = api(
  "statelessRandomUniform",
  "shape, seed, { minval, maxval, dtype }",
  (shape: Sizes, seed: TensorLike, options?: UniformOptions): Tensor =>
    drawUniform(seeded(seed), shape, options),
);

/** `randomNormal`, decided by `seed`. */
export const statelessRandomNormal = api(
  "statelessRandomNormal",
  "shape, seed, { mean, stddev, dtype }",
  (shape: Sizes, seed: TensorLike, options?: NormalOptions): Tensor =>
    drawNormal("StatelessRandomNormalV2", seeded(seed), shape, options),
);

/** `truncatedNormal`, decided by `seed`. */
export const statelessTruncatedNormal = api(
  "statelessTruncatedNormal",
  "shape, seed, { mean, stddev, dtype }",
  (shape: Sizes, seed: TensorLike, options?: NormalOptions): Tensor =>
    drawNormal("StatelessTruncatedNormalV2", seeded(seed), shape, options),
);

/** `dropout`, decided by `seed`. */
export const statelessDropout = api(
  "statelessDropout",
  "x, rate, seed, { noiseShape }",
  (x: TensorLike, rate: number | Tensor, seed: TensorLike, options?: DropoutOptions): Tensor =>
    drop(seeded(seed), x, rate, options),
);

/** New seeds that are unrelated to each other, as the rows of a `[num, 2]` tensor. */
export const statelessSplit = api(
  "statelessSplit",
  "seed, { num }",
  (seed: TensorLike, { num = 2 }: { num?: Size } = {}): Tensor => {
    const pair = toIndices(seed);
    return statelessRandomUniform([num, 2], pair, { dtype: pair.dtype });
  },
);
