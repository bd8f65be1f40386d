import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

/** One image, or one filter, of one channel. */
const image = (rows: number[][]) => rows.map((row) => row.map((value) => [value]));
const images = (rows: number[][]) => [image(rows)];
const filter = (rows: number[][]) => tf.tensor(image(rows).map((row) => row.map((tap) => [tap])));

const nine = tf.tensor(
  images([
    [1, 2, 3],
    [4, 5, 6],
    [7, 8, 9],
  ]),
);
const corners = filter([
  [1, 0],
  [0, 10],
]);

/** The gradient of `sum(y²)` by input number `index`. Checking its gradient checks second orders. */
const gradientOf =
  (fn: (...inputs: tf.Tensor[]) => tf.Tensor, index = 0) =>
  (...inputs: tf.Tensor[]) =>
    tf.grad((x: tf.Tensor) =>
      fn(...inputs.with(index, x))
        .square()
        .sum(),
    )(inputs[index]);

const strided = (x, w) => tf.conv2d(x, w, { strides: [2, 3], padding: "same" });
const depthwise = (x, w) => tf.depthwiseConv2d(x, w, { strides: 2, padding: "same" });
const maxima = (x) => tf.maxPool(x, [3, 2], { strides: [2, 1], padding: "same" });
const paddedMaxima = (x) =>
  tf.maxPool(x, 3, {
    strides: 2,
    padding: [
      [2, 0],
      [1, 1],
    ],
  });
const means = (x) => tf.avgPool(x, [3, 2], { strides: [2, 1], padding: "same" });

export const cases: Case[] = [
  {
    name: "conv2d",
    fn: (x, w) => tf.conv2d(x, w),
    inputs: [nine, corners],
    want: images([
      [51, 62],
      [84, 95],
    ]),
  },
  {
    name: "conv2d pads the odd pixel at the end",
    fn: (x, w) => tf.conv2d(x, w, { strides: 2, padding: "same" }),
    inputs: [nine, corners],
    want: images([
      [51, 3],
      [7, 9],
    ]),
  },
  {
    name: "conv2d with a stride longer than the image",
    fn: (x, w) => tf.conv2d(x, w, { strides: 3 }),
    inputs: [tf.tensor(images([[2]])), filter([[2]])],
    want: images([[4]]),
  },
  {
    name: "dilated conv2d",
    fn: (x, w) => tf.conv2d(x, w, { dilations: 2 }),
    inputs: [nine, corners],
    want: images([[91]]),
  },
  {
    name: "int32 conv2d",
    fn: (x, w) => tf.conv2d(x, w),
    inputs: [ints(images([[16777217]])), ints(images([[3]]))],
    want: images([[50331651]]),
  },
  {
    name: "conv2d with explicit padding",
    fn: (x, w) =>
      tf.conv2d(x, w, {
        padding: [
          [3, 0],
          [1, 2],
        ],
        dilations: [1, 2],
      }),
    inputs: [sample([2, 4, 5, 3]), sample([2, 3, 3, 5])],
  },
  {
    name: "grouped conv2d",
    fn: (x, w) => tf.conv2d(x, w, { padding: 1 }),
    inputs: [sample([2, 4, 3, 6]), sample([3, 2, 2, 9])],
  },
  {
    name: "pointwise conv2d",
    fn: (x, w) => tf.conv2d(x, w),
    inputs: [sample([2, 3, 3, 5]), sample([1, 1, 5, 7])],
  },
  {
    name: "conv2d of no images",
    fn: strided,
    inputs: [sample([0, 5, 5, 2]), sample([3, 3, 2, 4])],
  },
  {
    name: "conv2d by its filter",
    fn: (x, w) => tf.grad((v: tf.Tensor) => tf.conv2d(x, v).sum())(w),
    inputs: [nine, corners],
    want: filter([
      [12, 16],
      [24, 28],
    ]),
  },
  ...[0, 1].flatMap((index) => [
    {
      name: `gradient ${index} of conv2d`,
      fn: gradientOf(strided, index),
      inputs: [sample([2, 5, 7, 2]), sample([3, 2, 2, 3])],
      tolerance: 1e-4,
    },
    {
      name: `gradient ${index} of depthwiseConv2d`,
      fn: gradientOf(depthwise, index),
      inputs: [sample([2, 5, 4, 3]), sample([3, 2, 3, 2])],
      tolerance: 1e-4,
    },
  ]),
  {
    name: "conv1d",
    fn: (x, w) => tf.conv1d(x, w, { strides: 2, padding: [1, 0] }),
    inputs: [tf.tensor(image([[1, 2, 3, 4, 5]])), tf.tensor(image([[1], [10]]))],
    want: image([[10, 32, 54]]),
  },
  {
    name: "conv2dTranspose",
    fn: (x, w) => tf.conv2dTranspose(x, w, [1, 2, 4, 1], { strides: 2 }),
    inputs: [tf.tensor(images([[1, 2]])), corners],
    want: images([
      [1, 0, 2, 0],
      [0, 10, 0, 20],
    ]),
  },
  {
    name: "conv2dTranspose to a height and width",
    fn: (x, w) => tf.conv2dTranspose(x, w, [5, 6], { strides: 2, padding: "same" }),
    inputs: [sample([2, 3, 3, 4]), sample([3, 3, 2, 4])],
  },
  {
    name: "depthwiseConv2d with a multiplier",
    fn: (x, w) => tf.depthwiseConv2d(x, w),
    inputs: [
      tf.tensor([[[[1, 10]]]]),
      tf.tensor([
        [
          [
            [2, 3],
            [4, 5],
          ],
        ],
      ]),
    ],
    want: [[[[2, 3, 40, 50]]]],
  },
  {
    name: "depthwiseConv2d with unequal strides and dilations",
    fn: (x, w) => tf.depthwiseConv2d(x, w, { strides: [2, 1], dilations: [1, 2], padding: "same" }),
    inputs: [sample([2, 5, 6, 3]), sample([2, 3, 3, 2])],
  },
  {
    name: "maxPool",
    fn: (x) => tf.maxPool(x.neg(), 2, { padding: "same" }),
    inputs: [nine],
    want: images([
      [-1, -3],
      [-7, -9],
    ]),
  },
  { name: "maxPool with explicit padding", fn: paddedMaxima, inputs: [sample([2, 5, 4, 3])] },
  {
    name: "uint8 maxPool",
    fn: (x) => tf.maxPool(x, [1, 2]),
    inputs: [tf.tensor(images([[200, 7]]), { dtype: "uint8" })],
    want: images([[200]]),
  },
  {
    name: "maxPool gives the gradient to the first of a tie",
    fn: gradientOf((x) => tf.maxPool(x, [1, 3])),
    inputs: [tf.tensor(images([[1, 4, 4]]))],
    want: images([[0, 8, 0]]),
    noGradient: "it jumps at a tie",
  },
  { name: "gradient of maxPool", fn: gradientOf(maxima), inputs: [sample([2, 5, 4, 3])] },
  {
    name: "second gradient of maxPool",
    fn: gradientOf(gradientOf(paddedMaxima)),
    inputs: [sample([2, 5, 4, 3])],
  },
  {
    name: "avgPool does not count the padding",
    fn: (x) => tf.avgPool(x, 2, { padding: "same" }),
    inputs: [nine],
    want: images([
      [3, 4.5],
      [7.5, 9],
    ]),
  },
  // TensorFlow 2.19's AvgPoolGrad is not the derivative here. Central differences hold ours to it.
  {
    name: "avgPool with a window larger than the image",
    fn: (x) => tf.avgPool(x, 5, { strides: 1, padding: "same" }),
    inputs: [sample([1, 4, 4, 2])],
  },
  { name: "gradient of avgPool", fn: gradientOf(means), inputs: [sample([2, 5, 4, 3])] },
];
