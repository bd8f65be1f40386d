/** Random functions that draw anew on every call, eager or traced. */
import { blame, describeValue, invalid } from "../../abstract/errors.js";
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
export function setSeed(seed: number | bigint): void {
  if (typeof seed !== "bigint" && !Number.isInteger(seed)) {
    throw blame(invalid(`the seed must be an integer, but is ${describeValue(seed)}.`), "setSeed");
  }
  randomState().assign(BigInt64Array.of(0n, 0n, BigInt(seed)));
}

/** Numbers spread evenly from `minval` up to, but without, `maxval`. */
export function randomUniform(shape: Sizes, options?: UniformOptions): Tensor {
  return drawUniform(nextStream, shape, options);
}

/** Numbers from a normal distribution. */
export function randomNormal(shape: Sizes, options?: NormalOptions): Tensor {
  return drawNormal("StatelessRandomNormalV2", nextStream, shape, options);
}

/** Numbers from a normal distribution, each less than twice `stddev` from the mean. */
export function truncatedNormal(shape: Sizes, options?: NormalOptions): Tensor {
  return drawNormal("StatelessTruncatedNormalV2", nextStream, shape, options);
}

/** Sets each element to 0 with probability `rate`, and scales the others to keep the mean. */
export function dropout(x: TensorLike, rate: number | Tensor, options?: DropoutOptions): Tensor {
  return drop(nextStream, x, rate, options);
}
