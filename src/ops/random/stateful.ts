/** Random functions that draw anew on every call, eager or traced. */
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { checkShape, sizeOf } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { call, type Sizes, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { staticType } from "../core/inference.js";
import { knownValues } from "../core/shape-rules.js";
import {
  drawNormal,
  drawUniform,
  drop,
  type DropoutOptions,
  type NormalOptions,
  type Source,
  type UniformOptions,
} from "./distributions.js";
import { PHILOX } from "./records.js";
import { randomState } from "./state.js";

const nextStream: Source = (shape) => {
  const sizes = knownValues(staticType(shape));
  checkShape(sizes);
  const count = sizes ? toTensor(sizeOf(sizes), "uint64") : shape.prod().cast("uint64");
  const state = call("RngReadAndSkip", [randomState().handle, toSizes(PHILOX), count]);
  const words = state.cast("uint64");
  // A counter may be longer than it needs to be, so only the key is cut out.
  return [call("Slice", [words, toSizes([2]), toSizes([1])]), words];
};

/** Makes the draws that follow repeatable, those of functions that are traced already too. */
export const setSeed = api("setSeed", "seed", (seed: number | bigint): void => {
  if (typeof seed !== "bigint" && !Number.isInteger(seed)) {
    throw invalid(`the seed must be an integer, but is ${describeValue(seed)}.`);
  }
  randomState().assign(BigInt64Array.of(0n, 0n, BigInt(seed)));
});

/** Numbers spread evenly from `minval` up to, but without, `maxval`. */
export const randomUniform = api(
  "randomUniform",
  "shape, { minval, maxval, dtype }",
  (shape: Sizes, options?: UniformOptions): Tensor => drawUniform(nextStream, shape, options),
);

/** Numbers from a normal distribution. */
export const randomNormal = api(
  "randomNormal",
  "shape, { mean, stddev, dtype }",
  (shape: Sizes, options?: NormalOptions): Tensor =>
    drawNormal("StatelessRandomNormalV2", nextStream, shape, options),
);

/** Numbers from a normal distribution, each less than twice `stddev` from the mean. */
export const truncatedNormal = api(
  "truncatedNormal",
  "shape, { mean, stddev, dtype }",
  (shape: Sizes, options?: NormalOptions): Tensor =>
    drawNormal("StatelessTruncatedNormalV2", nextStream, shape, options),
);

/** The slices of `x` along its first axis, in a random order. */
export const randomShuffle = api("randomShuffle", "x", (x: TensorLike): Tensor => {
  const rows = toTensor(x);
  if (rows.rank === 0) return rows;
  // Ties would keep their order, and float32 has many among a million keys.
  return rows.gather(randomUniform([rows.dim(0)], { dtype: "float64" }).argsort());
});

/** Sets each element to 0 with probability `rate`, and scales the others to keep the mean. */
export const dropout = api(
  "dropout",
  "x, rate, { noiseShape }",
  (x: TensorLike, rate: number | Tensor, options?: DropoutOptions): Tensor =>
    drop(nextStream, x, rate, options),
);
