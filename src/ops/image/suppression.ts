/** Non-maximum suppression: of boxes that overlap, it keeps those with the best scores. */
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { type Dim, mergeShapes } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { callRoutine, convert, map } from "../../kernel-ir/compute.js";
import { attr } from "../core/attr.js";
import {
  call,
  callMany,
  type Size,
  type TensorLike,
  toSizes,
  toTensor,
  toTensors,
} from "../core/call.js";
import { defineOp } from "../core/op.js";
import { scalarValue, withRank } from "../core/shape-rules.js";
import { minimum } from "../elementwise/arithmetic.js";
import { slice } from "../indexing/slice.js";

const SCORES = ["float16", "float32"] as const;
const types = { T: SCORES, T_threshold: SCORES };
const attrs = { pad_to_max_output_size: attr.bool(false) };
const common = { boxes: "T", scores: "T", max_output_size: "int32" };
const hardInputs = { ...common, iou_threshold: "T_threshold", score_threshold: "T_threshold" };
const softInputs = { ...common, iou_threshold: "T", score_threshold: "T", soft_nms_sigma: "T" };
const softOutputs = { selected_indices: "int32", selected_scores: "T", valid_outputs: "int32" };

/** Checks the inputs, and gives the shape of the selection. */
function selectionShape(inputs: readonly TensorType[], isPadded: boolean): Dim[] {
  const [boxes, scores] = inputs;
  const [count] = withRank(scores, 1, "the scores");
  mergeShapes(boxes.shape, [count, 4], "the shapes of the boxes and of 4 numbers for each score");
  const names = Object.keys(softInputs);
  for (let i = 2; i < inputs.length; i++) withRank(inputs[i], 0, names[i]);
  const limit = scalarValue(inputs[2], "max_output_size");
  if (limit !== null && limit < 0) throw invalid(`max_output_size is ${limit}. Use 0 or more.`);
  return [isPadded ? limit : null];
}

/** `NonMaxSuppressionV5` with padding, whose shapes do not depend on the boxes. */
defineOp({
  name: "_NonMaxSuppression",
  inputs: { ...hardInputs, soft_nms_sigma: "T" },
  outputs: softOutputs,
  staticInputs: ["max_output_size"],
  infer: (inputs) => [selectionShape(inputs, true), selectionShape(inputs, true), []],
  lower([boxes, scores, , overlap, least, sigma], { outputs, check }) {
    check(
      map([overlap], (x) => x.ge(0).and(x.le(1))),
      (_, inputs) => `the IoU threshold is ${inputs[3].item()}. Use one from 0 to 1.`,
    );
    check(
      map([sigma], (x) => x.ge(0)),
      (_, inputs) => `sigma is ${inputs[5].item()}. Use 0 or more.`,
    );
    return callRoutine(
      { name: "suppression", boxes: scores.shape[0], limit: outputs[0].shape[0] },
      [boxes, scores, overlap, least, sigma].map((x) => convert(x, "float32")),
      outputs.with(1, { ...outputs[1], dtype: "float32" }),
    );
  },
});

function suppress(inputs: readonly EagerTensor[], isPadded: boolean): Tensor[] {
  const [boxes, scores, limit, overlap, least, sigma = toTensor(0, scores.dtype)] = inputs;
  const room = isPadded ? limit : minimum(limit, scores.size!);
  const results = callMany("_NonMaxSuppression", [boxes, scores, room, overlap, least, sigma]);
  if (isPadded) return results;
  const [indices, kept, count] = results;
  return [slice(indices, [0], [count]), slice(kept, [0], [count]), count];
}

defineOp({
  name: "NonMaxSuppressionV3",
  inputs: hardInputs,
  outputs: { selected_indices: "int32" },
  types,
  staticInputs: ["max_output_size"],
  infer: (inputs) => [selectionShape(inputs, false)],
  run: (inputs) => suppress(inputs, false).slice(0, 1),
});

defineOp({
  name: "NonMaxSuppressionV4",
  inputs: hardInputs,
  outputs: { selected_indices: "int32", valid_outputs: "int32" },
  types,
  attrs,
  staticInputs: ["max_output_size"],
  infer: (inputs, attrs) => [selectionShape(inputs, attrs.pad_to_max_output_size), []],
  run: (inputs, attrs) => suppress(inputs, attrs.pad_to_max_output_size).toSpliced(1, 1),
});

defineOp({
  name: "NonMaxSuppressionV5",
  inputs: softInputs,
  outputs: softOutputs,
  types,
  attrs,
  staticInputs: ["max_output_size"],
  infer(inputs, attrs) {
    const shape = selectionShape(inputs, attrs.pad_to_max_output_size);
    return [shape, shape, []];
  },
  run: (inputs, attrs) => suppress(inputs, attrs.pad_to_max_output_size),
});

export interface SuppressionOptions {
  /** A box goes if its intersection over union with a chosen one is greater. The default is 0.5. */
  iouThreshold?: TensorLike;
  /** Only boxes with a greater score count. The default is -Infinity. */
  scoreThreshold?: TensorLike;
}

function inputsOf(
  boxes: TensorLike,
  scores: TensorLike,
  limit: Size,
  options: SuppressionOptions,
  ...more: TensorLike[]
): Tensor[] {
  const { iouThreshold = 0.5, scoreThreshold = -Infinity } = options;
  const floats = toTensors([boxes, scores, iouThreshold, scoreThreshold, ...more]);
  return floats.toSpliced(2, 0, toSizes(limit));
}

/**
 * The indices of at most `limit` boxes, the best first, none of which overlaps a better one by
 * much. Each row of `boxes` holds two opposite corners: `[y1, x1, y2, x2]`.
 */
export const nonMaxSuppression = api(
  "nonMaxSuppression",
  "boxes, scores, limit, { iouThreshold, scoreThreshold }",
  (boxes: TensorLike, scores: TensorLike, limit: Size, options: SuppressionOptions = {}): Tensor =>
    call("NonMaxSuppressionV3", inputsOf(boxes, scores, limit, options)),
);

/**
 * `nonMaxSuppression` that gives the scores too. With a `softNmsSigma` over 0, an overlap does not
 * remove a box, but multiplies its score by `exp(-iou² / (2 * sigma))`.
 */
export const nonMaxSuppressionWithScores = api(
  "nonMaxSuppressionWithScores",
  "boxes, scores, limit, { iouThreshold, scoreThreshold, softNmsSigma }",
  (
    boxes: TensorLike,
    scores: TensorLike,
    limit: Size,
    { softNmsSigma = 0, ...options }: SuppressionOptions & { softNmsSigma?: TensorLike } = {},
  ): { indices: Tensor; scores: Tensor } => {
    const inputs = inputsOf(boxes, scores, limit, options, softNmsSigma);
    const [indices, kept] = callMany("NonMaxSuppressionV5", inputs);
    return { indices, scores: kept };
  },
);
