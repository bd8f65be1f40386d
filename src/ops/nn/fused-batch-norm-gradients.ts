/** The gradients of `FusedBatchNormV3` and of its gradient op, by every input and output. */
import { sequence } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { zerosLike } from "../array/creation.js";
import { size } from "../array/shapes.js";
import { callMany } from "../core/call.js";
import type { Backward, Partials } from "../core/op.js";

type Attrs = {
  readonly epsilon: number;
  readonly data_format: string;
  readonly is_training: boolean;
};

/** The axes that the statistics are taken over. */
export function otherAxes(format: string): number[] {
  return sequence(0, format.length).filter((axis) => format[axis] !== "C");
}

/** Gives a vector of channels the axes that let it broadcast to the images. */
function align(vector: Tensor, format: string): Tensor {
  return vector.reshape([...format].map((axis) => (axis === "C" ? -1 : 1)));
}

function elementsPerChannel(x: Tensor, vector: Tensor): Tensor {
  return size(x).floorDiv(size(vector).maximum(1)).cast("float32");
}

export function forwardGradient(
  dy: Tensor,
  {
    inputs,
    outputs,
    attrs,
    upstream,
  }: Backward<Attrs & { readonly exponential_avg_factor: number }>,
): Partials {
  const { exponential_avg_factor: rate, ...shared } = attrs;
  const { data_format: format, is_training, epsilon } = shared;
  const [x, scale] = inputs;
  const [mean, variance] = is_training ? outputs.slice(3) : inputs.slice(3);
  const [dx, dScale, dOffset] = callMany(
    "FusedBatchNormGradV3",
    [dy, x, scale, mean, variance, outputs[5]],
    shared,
  );
  // The running statistics are outputs 1 and 2, and those that normalised x are 3 and 4.
  const by = (output: number): Tensor => upstream[output] ?? zerosLike(scale);

  if (!is_training) {
    const inverse = variance.add(epsilon).rsqrt();
    const byMean = (): Tensor => by(1).add(by(3)).sub(dOffset.mul(scale).mul(inverse));
    const byVariance = (): Tensor =>
      by(2).add(by(4)).sub(dScale.mul(scale).mul(inverse.square()).mul(0.5));
    return [() => dx, () => dScale, () => dOffset, byMean, byVariance];
  }
  const byX = (): Tensor => {
    if (!upstream.slice(1, 5).some(Boolean)) return dx;
    const count = elementsPerChannel(x, scale);
    const shift = by(1).mul(rate).add(by(3)).div(count);
    const slope = by(2).mul(rate).div(count.sub(1).maximum(1)).add(by(4).div(count)).mul(2);
    const centred = x.cast("float32").sub(align(mean, format));
    return dx.add(centred.mul(align(slope, format)).add(align(shift, format)).cast(x.dtype));
  };
  const byOld = [1, 2].map((output) => (rate === 1 ? null : () => by(output).mul(1 - rate)));
  return [byX, () => dScale, () => dOffset, ...byOld];
}

/**
 * With `r = rsqrt(variance + epsilon)`, `c = x - mean`, and `t` the reciprocal of a channel's size
 * in training and 0 otherwise, the op gives `scale r (dy - t Σdy - t r² c Σdy c)`, `r Σdy c` and
 * `Σdy`. Their gradients are `u`, `v` and `w`.
 */
export function backwardGradient(
  du: Tensor,
  { inputs, attrs, upstream }: Backward<Attrs>,
): Partials {
  const { data_format: format, is_training, epsilon } = attrs;
  const sum = (images: Tensor): Tensor => images.sum({ axis: otherAxes(format), keepDims: true });
  const flat = (vector: Tensor): Tensor => vector.reshape([-1]);
  const [u, dy, x] = [du, inputs[0], inputs[1]].map((images) => images.cast("float32"));
  const [scale, mean, variance] = inputs.slice(2, 5).map((vector) => align(vector, format));
  const [v, w] = [1, 2].map((i) => align(upstream[i] ?? zerosLike(inputs[2]), format));
  const t = is_training ? elementsPerChannel(x, scale).reciprocal() : 0;
  const [r, c] = [variance.add(epsilon).rsqrt(), x.sub(mean)];
  const [gain, tr2] = [scale.mul(r), r.square().mul(t)];

  const [dyc, uc] = [sum(dy.mul(c)), sum(u.mul(c))];
  const centredU = u.sub(sum(u).mul(t));
  const [direct, indirect] = [sum(centredU.mul(dy)), tr2.mul(uc).mul(dyc)];
  const byDyc = v.mul(r).sub(gain.mul(tr2).mul(uc));
  const byC = byDyc.mul(dy).sub(gain.mul(tr2).mul(dyc).mul(u));
  const byR = scale.mul(direct.sub(indirect.mul(3))).add(v.mul(dyc));
  return [
    () => gain.mul(centredU).add(byDyc.mul(c)).add(w).cast(du.dtype),
    () => byC.cast(du.dtype),
    () => flat(r.mul(direct.sub(indirect))),
    () => flat(sum(byC).neg()),
    () => flat(byR.mul(r.pow(3)).mul(-0.5)),
  ];
}
