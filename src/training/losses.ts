/** Losses that are made of other ops. The softmax cross entropies are ops of their own. */
import { isFloat } from "../abstract/dtype.js";
import { invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { formatType, typesAgree } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { type TensorLike, toTensors } from "../ops/core/call.js";
import { where, xlogy } from "../ops/functions.js";
import type { ReductionOptions } from "../ops/reduction/family.js";
import { heldToShapeOf } from "../transforms/structures.js";
import { checkRange } from "./settings.js";

/** They may not broadcast: `[n]` labels against `[n, 1]` outputs would compare every pair. */
function paired(labels: TensorLike, outputs: TensorLike): Tensor[] {
  const [found, wanted] = toTensors([outputs, labels]);
  if (isFloat(found.dtype) && typesAgree(wanted.type, found.type))
    return [heldToShapeOf(found, wanted), found];
  throw invalid(
    `the labels are ${formatType(wanted.type)} and the model's outputs ${formatType(found.type)}, ` +
      "but they must be floats of one dtype and shape. Use cast() or reshape().",
  );
}

/** The mean of the squared differences, by default over all axes. */
export const meanSquaredError = api(
  "meanSquaredError",
  "labels, predictions, { axis, keepDims }",
  (labels: TensorLike, predictions: TensorLike, options?: ReductionOptions): Tensor => {
    const [wanted, found] = paired(labels, predictions);
    return found.squaredDifference(wanted).mean(options);
  },
);

/** The mean of the absolute differences, by default over all axes. */
export const meanAbsoluteError = api(
  "meanAbsoluteError",
  "labels, predictions, { axis, keepDims }",
  (labels: TensorLike, predictions: TensorLike, options?: ReductionOptions): Tensor => {
    const [wanted, found] = paired(labels, predictions);
    return found.sub(wanted).abs().mean(options);
  },
);

/** The mean of half the squared differences, which go on as straight lines beyond `delta`. */
export const huberLoss = api(
  "huberLoss",
  "labels, predictions, { delta, axis, keepDims }",
  (
    labels: TensorLike,
    predictions: TensorLike,
    { delta = 1, ...options }: ReductionOptions & { delta?: number } = {},
  ): Tensor => {
    checkRange("huberLoss", "a positive number", { delta });
    const [wanted, found] = paired(labels, predictions);
    const error = found.sub(wanted);
    const line = error
      .abs()
      .sub(delta / 2)
      .mul(delta);
    return where(error.abs().lessEqual(delta), error.square().div(2), line).mean(options);
  },
);

/** The cross entropy of `sigmoid(logits)` with the probabilities `labels`, for each element. */
export const sigmoidCrossEntropyWithLogits = api(
  "sigmoidCrossEntropyWithLogits",
  "labels, logits",
  (labels: TensorLike, logits: TensorLike): Tensor => {
    const [y, x] = paired(labels, logits);
    // Neither term is negative, so a small loss is not the difference of two large numbers.
    const [ifTrue, ifFalse] = [x.neg().softplus(), x.softplus()];
    return ifTrue.mul(y).add(ifFalse.mul(y.neg().add(1)));
  },
);

/** The Kullback-Leibler divergence of the probabilities `labels` from `predictions`, along the last axis. */
export const klDivergence = api(
  "klDivergence",
  "labels, predictions",
  (labels: TensorLike, predictions: TensorLike): Tensor => {
    const [p, q] = paired(labels, predictions);
    return xlogy(p, p).sub(xlogy(p, q)).sum({ axis: -1 });
  },
);
