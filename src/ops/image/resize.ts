/** Resizing `[batch, height, width, channels]`, along the width and then along the height. */
import { FLOATS, NUMBERS } from "../../abstract/dtype.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { type Dim, formatShape, mergeShapes, sameShape, type Shape } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { convert, map } from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import { attr } from "../core/attr.js";
import { folding, unchanged } from "../core/batching.js";
import { call, type Sizes, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { defineOp, type Lowering } from "../core/op.js";
import { withRank } from "../core/shape-rules.js";
import { type Grid, Sampling } from "./sampling.js";

const attrs = { align_corners: attr.bool(false), half_pixel_centers: attr.bool(false) };
const [HEIGHT, WIDTH] = [1, 2];

function resizedShape(images: TensorType, size: readonly Dim[], grid: Grid): Dim[] {
  if (grid.align_corners && grid.half_pixel_centers) {
    throw invalid("align_corners and half_pixel_centers exclude each other.");
  }
  const [batch, ...pixels] = withRank(images, 4, "the images");
  if ([...pixels, ...size].some((length) => length !== null && length < 1)) {
    throw invalid(
      `${formatShape(images.shape)} cannot be resized to ${formatShape(size)}: ` +
        "every size but the batch must be at least 1.",
    );
  }
  return [batch, ...size, pixels[2]];
}

function inferFromSize([images, size]: readonly TensorType[], grid: Grid): Dim[][] {
  mergeShapes(size.shape, [2], "the shapes of the size and of [height, width]");
  return [resizedShape(images, size.values ?? [null, null], grid)];
}

function sizeOfImages(images: Tensor): Tensor {
  return toSizes([images.dim(HEIGHT), images.dim(WIDTH)]);
}

type Step = (x: Value, sampling: Sampling) => Value;

function forward(images: Value, { attrs, outputs }: Lowering<Grid>, step: Step): Value[] {
  const [{ shape }] = outputs;
  if (sameShape(images.shape, shape)) return [images];
  const along = (x: Value, axis: number): Value =>
    step(x, new Sampling(x.shape, axis, shape[axis], attrs));
  return [[WIDTH, HEIGHT].reduce(along, images)];
}

function backward(dy: Value, { attrs, outputs }: Lowering<Grid>, step: Step): Value[] {
  const original: Shape = outputs[0].shape;
  const along = (x: Value, axis: number): Value =>
    step(x, new Sampling(x.shape.with(axis, original[axis]), axis, x.shape[axis], attrs));
  return [[HEIGHT, WIDTH].reduce(along, dy)];
}

defineOp({
  name: "ResizeBilinear",
  inputs: { images: "T", size: "int32" },
  outputs: { resized_images: "float32" },
  types: { T: NUMBERS },
  attrs,
  staticInputs: ["size"],
  infer: inferFromSize,
  lower: ([images], lowering) =>
    forward(images, lowering, (x, sampling) => {
      const { lower, upper, weight } = sampling.neighbours();
      const ends = [lower, upper].map((index) => convert(sampling.read(x, index), "float32"));
      return map([...ends, weight], (a, b, t) => a.add(b.sub(a).mul(t)));
    }),
  gradient: (dy, { inputs: [x], attrs }) => [() => call("ResizeBilinearGrad", [dy, x], attrs)],
  batch: folding({ size: unchanged }),
});

defineOp({
  name: "ResizeBilinearGrad",
  inputs: { grads: "float32", original_image: "T" },
  outputs: { output: "T" },
  types: { T: FLOATS },
  attrs,
  infer([dy, original], grid) {
    const shape = withRank(original, 4, "the images");
    const expected = resizedShape(dy, [shape[HEIGHT], shape[WIDTH]], grid);
    return [mergeShapes(shape, expected, "the shapes of the images and of their gradient")];
  },
  lower: ([dy], lowering) =>
    backward(dy, lowering, (x, sampling) => {
      const { lower, upper, weight } = sampling.neighbours();
      const toLower = map([x, weight], (g, t) => g.mul(t.like(1).sub(t)));
      const toUpper = map([x, weight], (g, t) => g.mul(t));
      return sampling.add(toUpper, upper, sampling.add(toLower, lower));
    }),
  gradient: (dz, { inputs: [dy], attrs }) => [
    () => call("ResizeBilinear", [dz, sizeOfImages(dy)], attrs),
  ],
  batch: folding(),
});

defineOp({
  name: "ResizeNearestNeighbor",
  inputs: { images: "T", size: "int32" },
  outputs: { resized_images: "T" },
  types: { T: NUMBERS },
  attrs,
  staticInputs: ["size"],
  infer: inferFromSize,
  lower: ([images], lowering) =>
    forward(images, lowering, (x, sampling) => sampling.read(x, sampling.nearest())),
  gradient: (dy, { inputs: [x], attrs }) => [
    () => call("ResizeNearestNeighborGrad", [dy, sizeOfImages(x)], attrs),
  ],
  batch: folding({ size: unchanged }),
});

defineOp({
  name: "ResizeNearestNeighborGrad",
  inputs: { grads: "T", size: "int32" },
  outputs: { output: "T" },
  types: { T: NUMBERS },
  attrs,
  staticInputs: ["size"],
  infer: inferFromSize,
  lower: ([dy], lowering) =>
    backward(dy, lowering, (x, sampling) => sampling.add(x, sampling.nearest())),
  gradient: (dz, { inputs: [dy], attrs }) => [
    () => call("ResizeNearestNeighbor", [dz, sizeOfImages(dy)], attrs),
  ],
  batch: folding({ size: unchanged }),
});

export interface ResizeOptions {
  /** The default is bilinear, which gives float32. Nearest keeps the dtype. */
  method?: "bilinear" | "nearest";
  /** Lines up the centres of the corner pixels, instead of the images' edges. */
  alignCorners?: boolean;
}

/** Resizes `[batch, height, width, channels]`, or one image without the batch, to `[height, width]`. */
export const resize = api(
  "resize",
  "images, size, { method, alignCorners }",
  (images: TensorLike, size: Sizes, options: ResizeOptions = {}): Tensor => {
    const { method = "bilinear", alignCorners = false } = options;
    if (method !== "bilinear" && method !== "nearest") {
      throw invalid(`method is ${describeValue(method)}. Use "bilinear" or "nearest".`);
    }
    const x = toTensor(images);
    if (x.rank === 3) return resize(x.expandDims(0), size, options).squeeze({ axis: 0 });
    const op = method === "nearest" ? "ResizeNearestNeighbor" : "ResizeBilinear";
    return call(op, [x, toSizes(size)], {
      align_corners: alignCorners,
      half_pixel_centers: !alignCorners,
    });
  },
);
