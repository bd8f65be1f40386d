/** Ops that read images at coordinates of their own. */
import type { Tensor } from "../../../abstract/tensor.js";
import { attr } from "../../../ops/core/attr.js";
import { toSizes, toTensor } from "../../../ops/core/call.js";
import { where } from "../../../ops/functions.js";
import { countTo, floatOf } from "./resampling.js";
import { translate } from "./translation.js";

/** Where each pixel of the result lies. The three broadcast to `[batch, height, width]`. */
interface Points {
  readonly image: Tensor;
  readonly y: Tensor;
  readonly x: Tensor;
}

function lastOn(images: Tensor, axis: number): Tensor {
  return floatOf(images.dim(axis)).sub(1);
}

function isInside(images: Tensor, { y, x }: Points): Tensor {
  const [row, column] = [y, x].map((at, i) =>
    at.greaterEqual(0).logicalAnd(at.lessEqual(lastOn(images, i + 1))),
  );
  return row.logicalAnd(column).expandDims(-1);
}

/** As float32, and `fill` outside. The coordinates are whole numbers. */
function pixelsAt(images: Tensor, points: Points, fill: Tensor): Tensor {
  const [row, column] = [points.y, points.x].map((at, i) =>
    at.cast("int32").clipByValue(0, toSizes(images.dim(i + 1)).sub(1)),
  );
  const index = points.image.mul(images.dim(1)).add(row).mul(images.dim(2)).add(column);
  const pixels = images
    .reshape([-1, images.dim(3)])
    .gather(index)
    .cast("float32");
  return where(isInside(images, points), pixels, fill);
}

function nearest(images: Tensor, { image, y, x }: Points, fill: Tensor): Tensor {
  const round = (at: Tensor): Tensor => at.abs().add(0.5).floor().mul(at.sign());
  return pixelsAt(images, { image, y: round(y), x: round(x) }, fill);
}

function bilinear(images: Tensor, { image, y, x }: Points, fill: Tensor): Tensor {
  const between = (at: Tensor, read: (whole: Tensor) => Tensor): Tensor => {
    const [lower, upper] = [read(at.floor()), read(at.ceil())];
    return lower.add(upper.sub(lower).mul(at.sub(at.floor()).expandDims(-1)));
  };
  return between(y, (y) => between(x, (x) => pixelsAt(images, { image, y, x }, fill)));
}

translate("CropAndResize", {
  inputs: 4,
  attrs: {
    method: attr.oneOf(["bilinear", "nearest"], "bilinear"),
    extrapolation_value: attr.float(0),
  },
  run([images, boxes, owners, size], { method, extrapolation_value }) {
    const [corners, sizes] = [boxes.split(4, { axis: 1 }), size.unstack({ num: 2 })];
    const [y, x] = [0, 1].map((i) => {
      const [start, end, last, count] = [
        corners[i],
        corners[i + 2],
        lastOn(images, i + 1),
        sizes[i],
      ];
      const pitch = end.sub(start).mul(last).div(floatOf(count).sub(1).maximum(1));
      const spread = start.mul(last).add(countTo(count).mul(pitch));
      return where(count.greater(1), spread, start.add(end).mul(0.5).mul(last)).expandDims(2 - i);
    });
    const [points, fill] = [
      { image: owners.reshape([-1, 1, 1]), y, x },
      toTensor(extrapolation_value),
    ];
    const crops = (method === "nearest" ? nearest : bilinear)(images, points, fill);
    return where(isInside(images, points), crops, fill);
  },
});

/** How each mode brings a coordinate into an axis of `length` pixels. */
const FOLDS = {
  NEAREST: (at: Tensor) => at,
  REFLECT(at: Tensor, length: Tensor) {
    const phase = at.floorMod(length.mul(2));
    return where(phase.less(length), phase, length.mul(2).sub(phase).sub(1));
  },
  // TensorFlow counts the periods by the last pixel's coordinate.
  WRAP(at: Tensor, length: Tensor) {
    const periods = at.abs().div(length.sub(1).maximum(1)).floor();
    const back = where(at.greater(length.sub(1)), at.sub(length.mul(periods)), at);
    return where(at.less(0), at.add(length.mul(periods.add(1))), back);
  },
};

translate(["ImageProjectiveTransformV2", "ImageProjectiveTransformV3"], {
  inputs: 3,
  attrs: {
    interpolation: attr.oneOf(["NEAREST", "BILINEAR"]),
    fill_mode: attr.oneOf(["CONSTANT", "NEAREST", "REFLECT", "WRAP"], "CONSTANT"),
  },
  run([images, transforms, size, fill = toTensor(0)], { interpolation, fill_mode }) {
    const [a0, a1, a2, b0, b1, b2, c0, c1] = transforms.expandDims(1).split(8, { axis: 2 });
    const [rows, columns] = size.unstack({ num: 2 }).map(countTo);
    const plane = (byX: Tensor, byY: Tensor): Tensor =>
      byX.mul(columns).add(byY.mul(rows.expandDims(1)));
    const depth = plane(c0, c1).add(1);
    const [y, x] = [plane(b0, b1).add(b2), plane(a0, a1).add(a2)].map((projected, i) => {
      const [at, last] = [projected.div(depth), lastOn(images, i + 1)];
      return fill_mode === "CONSTANT" ? at : FOLDS[fill_mode](at, last.add(1)).clipByValue(0, last);
    });
    const image = countTo(images.dim(0)).cast("int32").reshape([-1, 1, 1]);
    const warped = (interpolation === "NEAREST" ? nearest : bilinear)(
      images,
      { image, y, x },
      fill,
    );
    return where(depth.equal(0).expandDims(-1), fill, warped).cast(images.dtype);
  },
});
