import type { Tensor } from "../../abstract/tensor.js";
import { onesLike, zerosLike } from "../array/creation.js";
import { concat } from "../array/join.js";
import { call, toSizes } from "../core/call.js";
import type { Backward } from "../core/op.js";
import { where } from "../elementwise/select.js";
import { gather } from "../indexing/gather.js";

export type SegmentKind = "Sum" | "Mean" | "Prod" | "Max" | "Min";

/** Gives each row its segment's part of `segments`, and zeros to a row whose id is negative. */
function spreadOrDrop(segments: Tensor, ids: Tensor): Tensor {
  const zeroRow = zerosLike(segments.sum({ axis: 0, keepDims: true }));
  return gather(concat([zeroRow, segments], 0), toSizes(ids.maximum(-1)).add(1));
}

export function segmentGradient(
  family: "Segment" | "UnsortedSegment",
  kind: SegmentKind,
  dy: Tensor,
  { inputs: [x, ...segmentation], outputs: [y] }: Backward<unknown>,
): Tensor {
  const combine = (how: SegmentKind, rows: Tensor): Tensor =>
    call(family + how, [rows, ...segmentation]);
  const spread = (segments: Tensor): Tensor =>
    (family === "Segment" ? gather : spreadOrDrop)(segments, segmentation[0]);
  const share = (weights: Tensor): Tensor =>
    spread(dy.div(combine("Sum", weights).maximum(1))).mul(weights);

  switch (kind) {
    case "Sum":
      return spread(dy);
    case "Mean":
      return share(onesLike(x));
    case "Max":
    case "Min":
      return share(x.equal(spread(y)).cast(x.dtype));
    case "Prod": {
      // A zero cannot be divided out. It has a slope only if it is alone in its segment; with one
      // other zero that slope is 0, but changes with the other, which second derivatives see.
      const isZero = x.equal(0);
      const nonzero = where(isZero, 1, x);
      const zeros = spread(combine("Sum", isZero.cast("int32")));
      const otherZero = spread(combine("Sum", where(isZero, x, 0))).sub(x);
      const rest = spread(dy.mul(combine("Prod", nonzero)));
      const atZero = where(zeros.equal(1), rest, where(zeros.equal(2), rest.mul(otherZero), 0));
      return where(isZero, atZero, spread(dy.mul(y)).div(nonzero));
    }
  }
}
