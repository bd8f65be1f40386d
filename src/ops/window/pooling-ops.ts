/** Max and average pooling, and their gradients. */
import { FLOATS, NUMBERS } from "../../abstract/dtype.js";
import { invalid, unimplemented } from "../../abstract/errors.js";
import { type Dim, formatShape, type Shape, sizeOf } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import * as pooling from "../../kernel-ir/pooling.js";
import type { Value } from "../../kernel-ir/value.js";
import { attr } from "../core/attr.js";
import { foldedShape, folding } from "../core/batching.js";
import { call, toTensor } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import {
  channelsLast,
  expectImages,
  explicitPadding,
  fourSizes,
  imageShape,
  imagesIn,
  imagesOut,
  inDataFormat,
  outputSize,
  paddedWindowAttrs,
  perAxis,
  type Slide,
  slidesOf,
  type WindowAttrs,
  windowAttrs,
  windowAxis,
} from "./geometry.js";

const poolAttrs = { ksize: attr.ints(), ...windowAttrs };
const paddedPoolAttrs = { ksize: attr.ints(), ...paddedWindowAttrs };

interface PoolAttrs extends WindowAttrs {
  readonly ksize: Shape;
}

/** A window covers either pixels, or `depth` neighbouring channels of one pixel. */
interface PoolWindow {
  readonly slides: readonly Slide[];
  readonly sizes: Shape;
  readonly depth: number;
}

function windowOf(attrs: PoolAttrs): PoolWindow {
  const [batch, height, width, depth] = perAxis(attrs.ksize, "the window's sizes", attrs);
  const strides = perAxis(attrs.strides, "the strides", attrs);
  if (batch !== 1) throw unimplemented("a window cannot cover several images of the batch.");
  if (depth > 1 && (height !== 1 || width !== 1 || strides[3] !== depth)) {
    throw unimplemented("a window over channels must cover one pixel, and move by its own size.");
  }
  const sizes = [height, width];
  const slides = slidesOf({ ...attrs, strides: inDataFormat(strides.with(3, 1), attrs) });
  slides.forEach(({ name, padding }, i) => {
    if (!padding?.some((size) => size >= sizes[i])) return;
    throw invalid(
      `the padding ${formatShape(padding)} must be less than the window's ${name}, ${sizes[i]}.`,
    );
  });
  return { slides, sizes, depth };
}

function pooledShape(input: readonly Dim[], attrs: PoolAttrs): readonly Dim[] {
  const { slides, sizes, depth } = windowOf(attrs);
  const [batch, , , channels] = input;
  if (depth === 1) {
    return [
      batch,
      ...slides.map((slide, i) => outputSize(slide, input[i + 1], sizes[i])),
      channels,
    ];
  }
  if (channels === null || channels % depth === 0)
    return input.with(3, channels && channels / depth);
  throw unimplemented(`a window over ${depth} channels must divide all ${channels} evenly.`);
}

function inferPool([x]: readonly TensorType[], attrs: PoolAttrs): (readonly Dim[])[] {
  return [inDataFormat(pooledShape(imageShape(x, "the input", attrs), attrs), attrs)];
}

/** The pooling of images of this shape, in the data format. */
function poolOf(shape: Shape, attrs: PoolAttrs): pooling.Pool {
  const input = channelsLast(shape, attrs);
  const output = pooledShape(input, attrs) as Shape;
  const { slides, sizes, depth } = windowOf(attrs);
  if (depth === 1) {
    const [y, x] = slides.map((slide, i) => windowAxis(slide, input[i + 1], sizes[i]));
    return { input, output, window: { batch: input[0], y, x, channels: input[3] } };
  }
  // Each group of channels is an image of one row, which one window covers.
  const [y, x] = [1, depth].map((size) => ({
    input: size,
    output: 1,
    size,
    stride: 1,
    dilation: 1,
    padding: 0,
  }));
  return { input, output, window: { batch: sizeOf(output), y, x, channels: 1 } };
}

/** Runs one of the kernel IR's pooling functions on images in the data format. */
function lowerPool(
  compute: (pool: pooling.Pool, ...images: Value[]) => Value,
  shape: Shape,
  images: readonly Value[],
  attrs: PoolAttrs,
): Value[] {
  return [
    imagesOut(compute(poolOf(shape, attrs), ...images.map((x) => imagesIn(x, attrs))), attrs),
  ];
}

defineOp({
  name: "MaxPool",
  inputs: { input: "T" },
  outputs: { output: "T" },
  types: { T: NUMBERS.filter((dtype) => dtype !== "uint32" && dtype !== "uint64") },
  attrs: paddedPoolAttrs,
  infer: inferPool,
  lower: ([x], { attrs }) => lowerPool(pooling.max, x.shape, [x], attrs),
  gradient: (dy, { inputs: [x], outputs: [y], attrs }) => [
    () => call("MaxPoolGrad", [x, y, dy], attrs),
  ],
  batch: folding(),
});

const maxPoolGradient = {
  inputs: { orig_input: "T", orig_output: "T", grad: "T" },
  outputs: { output: "T" },
  types: { T: NUMBERS },
  batch: folding(),
};

defineOp({
  ...maxPoolGradient,
  name: "MaxPoolGrad",
  attrs: paddedPoolAttrs,
  infer([x, y, dy], attrs) {
    const input = imageShape(x, "the input", attrs);
    expectImages(y, "the output", pooledShape(input, attrs), attrs);
    expectImages(dy, "the gradient", pooledShape(input, attrs), attrs);
    return [inDataFormat(input, attrs)];
  },
  lower: ([x, , dy], { attrs }) => lowerPool(pooling.maxGradient, x.shape, [x, dy], attrs),
  gradient: (dz, { inputs: [x, y], attrs }) => [null, null, () => pickAtWinners(x, y, dz, attrs)],
});

/** TensorFlow's MaxPoolGradGrad takes no explicit padding, so that is written out. */
function pickAtWinners(x: Tensor, y: Tensor, dz: Tensor, attrs: PoolAttrs): Tensor {
  const { ksize, strides, padding, data_format } = attrs;
  if (padding !== "EXPLICIT") {
    return call("MaxPoolGradGrad", [x, y, dz], { ksize, strides, padding, data_format });
  }
  const pad = (images: Tensor, value: number): Tensor =>
    call("PadV2", [images, toTensor(explicitPadding(attrs), "int32"), toTensor(value, x.dtype)]);
  return pickAtWinners(pad(x, -Infinity), y, pad(dz, 0), { ...attrs, padding: "VALID" });
}

defineOp({
  ...maxPoolGradient,
  name: "MaxPoolGradGrad",
  attrs: poolAttrs,
  infer([x, y, dz], attrs) {
    const input = imageShape(x, "the input", attrs);
    expectImages(y, "the output", pooledShape(input, attrs), attrs);
    expectImages(dz, "the gradient", input, attrs);
    return inferPool([x], attrs);
  },
  lower: ([x, , dz], { attrs }) => lowerPool(pooling.atMaxima, x.shape, [x, dz], attrs),
  gradient: (dw, { inputs: [x, y], attrs }) => [
    null,
    null,
    () => call("MaxPoolGrad", [x, y, dw], attrs),
  ],
});

function refuseChannelWindow(attrs: PoolAttrs): void {
  if (windowOf(attrs).depth > 1)
    throw unimplemented("a window cannot average channels. Use mean().");
}

defineOp({
  name: "AvgPool",
  inputs: { value: "T" },
  outputs: { output: "T" },
  types: { T: FLOATS },
  attrs: poolAttrs,
  infer(inputs, attrs) {
    refuseChannelWindow(attrs);
    return inferPool(inputs, attrs);
  },
  lower: ([x], { attrs }) => lowerPool(pooling.average, x.shape, [x], attrs),
  gradient: (dy, { inputs: [x], attrs }) => [() => call("AvgPoolGrad", [shapeOf(x), dy], attrs)],
  batch: folding(),
});

defineOp({
  name: "AvgPoolGrad",
  inputs: { orig_input_shape: "int32", grad: "T" },
  outputs: { output: "T" },
  types: { T: FLOATS },
  attrs: poolAttrs,
  staticInputs: ["orig_input_shape"],
  infer([sizes, dy], attrs) {
    refuseChannelWindow(attrs);
    const shape = fourSizes(sizes, "the input's shape");
    expectImages(dy, "the gradient", pooledShape(channelsLast(shape, attrs), attrs), attrs);
    return [shape];
  },
  lower: ([, dy], { attrs, outputs: [{ shape }] }) =>
    lowerPool(pooling.averageGradient, shape, [dy], attrs),
  gradient: (dz, { attrs }) => [null, () => call("AvgPool", [dz], attrs)],
  batch: folding({ orig_input_shape: foldedShape }),
});
