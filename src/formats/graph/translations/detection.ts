/** The suppression of boxes over all classes and images, with which many detectors end. */
import type { Tensor } from "../../../abstract/tensor.js";
import { attr } from "../../../ops/core/attr.js";
import { callMany, toSizes } from "../../../ops/core/call.js";
import { floorDiv, pad, range, topK, where } from "../../../ops/functions.js";
import { mapFn } from "../../../tracing/control/scan.js";
import { translate } from "./translation.js";

/** For each class, `count` boxes and their scores. A place without a box scores -Infinity. */
function bestByClass(
  boxes: Tensor,
  scores: Tensor,
  count: Tensor,
  thresholds: readonly Tensor[],
): readonly Tensor[] {
  // The classes may share their boxes.
  const lastSet = toSizes(boxes.dim(1)).sub(1);
  const suppress = (kind: Tensor): Tensor[] => {
    const own = [
      boxes.gather(kind.minimum(lastSet), { axis: 1 }),
      scores.gather(kind, { axis: 1 }),
    ];
    const [chosen, found] = callMany("NonMaxSuppressionV4", [...own, count, ...thresholds], {
      pad_to_max_output_size: true,
    });
    const [corners, marks] = own.map((x) => x.gather(chosen));
    return [corners, where(range(count).less(found), marks, -Infinity)];
  };
  return mapFn(suppress, range(toSizes(scores.dim(1))));
}

translate("CombinedNonMaxSuppression", {
  inputs: 6,
  outputs: ["nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"],
  attrs: { pad_per_class: attr.bool(false), clip_boxes: attr.bool(true) },
  run([boxes, scores, perClass, limit, ...thresholds], { pad_per_class, clip_boxes }) {
    const total = pad_per_class ? limit.minimum(perClass.mul(scores.dim(2))) : limit;
    const count = perClass.minimum(scores.dim(1));
    const detect = (image: readonly Tensor[]): Tensor[] => {
      const [corners, marks] = bestByClass(image[0], image[1], count, thresholds);
      const candidates = pad(marks.reshape([-1]), [[0, total]], { constantValues: -Infinity });
      const { values, indices } = topK(candidates, total);
      const isFound = values.greater(-Infinity);
      const places = where(isFound, indices, 0);
      const best = corners.reshape([-1, 4]).gather(places);
      return [
        where(isFound.expandDims(1), clip_boxes ? best.clipByValue(0, 1) : best, 0),
        where(isFound, values, 0),
        floorDiv(places, count).cast("float32"),
        isFound.cast("int32").sum(),
      ];
    };
    return mapFn(detect, [boxes, scores]);
  },
});
