import { leavesOf, mapLeaves } from "../abstract/nest.js";
import { api } from "../abstract/public.js";
import { Tensor } from "../abstract/tensor.js";
import { stack } from "../ops/array/join.js";
import { toTensor } from "../ops/core/call.js";
import { floatsOf, type TensorStructure } from "../transforms/structures.js";
import { checkRange } from "./settings.js";

/** The structure of `T`, where a variable has become a plain tensor. */
type Clipped<T> = T extends Tensor ? Tensor : { -readonly [Key in keyof T]: Clipped<T[Key]> };

/**
 * The Euclidean norm of nested tensors, taken as one vector. Nulls are passed over. It is float64 if
 * one of them is, and otherwise float32.
 */
export const globalNorm = api("globalNorm", "tensors", (tensors: TensorStructure): Tensor => {
  const floats = floatsOf(
    leavesOf(tensors).filter((leaf) => leaf !== null),
    "tensors",
  );
  const dtype = floats.some((x) => x.dtype === "float64") ? "float64" : "float32";
  if (floats.length === 0) return toTensor(0, dtype);
  return stack(floats.map((x) => x.cast(dtype).norm())).norm();
});

/** Scales nested tensors alike, so that their `globalNorm` is at most `limit`. Gives that norm too. */
export const clipByGlobalNorm = api(
  "clipByGlobalNorm",
  "tensors, limit",
  <T extends TensorStructure>(
    tensors: T,
    limit: number | Tensor,
  ): [clipped: Clipped<T>, normBefore: Tensor] => {
    if (!(limit instanceof Tensor)) checkRange("clipByGlobalNorm", "a positive number", { limit });
    const norm = globalNorm(tensors);
    const scale = norm.div(toTensor(limit, norm.dtype).cast(norm.dtype)).maximum(1).reciprocal();
    const clip = (x: unknown): unknown => (x instanceof Tensor ? x.mul(scale.cast(x.dtype)) : x);
    return [mapLeaves(tensors, clip) as Clipped<T>, norm];
  },
);
