import { api } from "../../abstract/public.js";
import { Tensor } from "../../abstract/tensor.js";
import { range } from "../array/creation.js";
import { type TensorLike, toTensor, toTensors } from "../core/call.js";
import { where } from "../elementwise/select.js";

export interface AttentionOptions {
  /** Broadcasts to `[..., queries, keys]`. Bools say which keys count; floats add to the scores. */
  mask?: TensorLike;
  /** Lets query `i` see only the keys up to `i`. */
  causal?: boolean;
  /** Multiplies the scores. The default is `1 / sqrt(depth)`. */
  scale?: TensorLike;
}

function defaultScale(query: Tensor): TensorLike {
  const depth = query.dim(-1);
  return depth instanceof Tensor ? depth.cast(query.dtype).rsqrt() : depth ** -0.5;
}

function applyMask(scores: Tensor, given: TensorLike): Tensor {
  const mask = toTensor(given);
  return mask.dtype === "bool" ? where(mask, scores, -Infinity) : scores.add(given);
}

/**
 * Scaled dot-product attention of `[..., queries, depth]` over `[..., keys, depth]`, which weighs
 * `[..., keys, width]`. The leading axes broadcast. A query that sees no key gives zeros.
 */
export const attention = api(
  "attention",
  "query, key, value, { mask, causal, scale }",
  (
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    { mask, causal = false, scale }: AttentionOptions = {},
  ): Tensor => {
    const [q, k, v] = toTensors([query, key, value]);
    let scores = q.mul(scale ?? defaultScale(q)).matmul(k, { transposeB: true });
    if (causal) {
      scores = applyMask(
        scores,
        range(q.dim(-2))
          .expandDims(1)
          .greaterEqual(range(k.dim(-2))),
      );
    }
    if (mask === undefined) return scores.softmax().matmul(v);
    scores = applyMask(scores, mask);
    const isBlind = scores.equal(-Infinity).all({ axis: -1, keepDims: true });
    return where(isBlind, 0, where(isBlind, 0, scores).softmax().matmul(v));
  },
);
