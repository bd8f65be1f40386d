import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

const execute =
  (op, attrs?) =>
  (...inputs) =>
    tf.currentContext().execute(op, inputs, attrs);

/** An image of one row and one channel. */
const row = (...pixels: number[]) => [[pixels.map((pixel) => [pixel])]];
const ramp = tf.tensor(row(0, 12));
const noGradient = "the op computes in float32; test/ops/image.test.ts checks its gradient";

// The second overlaps the first by a half, and the last has its corners swapped.
const boxes = tf.tensor([
  [0, 0, 1, 1],
  [0, 0, 1, 0.5],
  [0, 5, 1, 6],
  [1, 1, 0, 0],
]);
const scored = [boxes, tf.tensor([0.9, 0.8, 0.1, 0.7])];

export const cases: Case[] = [
  {
    name: "resize",
    fn: (x) => tf.resize(x, [1, 4]),
    inputs: [ramp],
    want: row(0, 3, 9, 12),
    noGradient,
  },
  {
    name: "resize with aligned corners",
    fn: (x) => tf.resize(x, [1, 4], { alignCorners: true }),
    inputs: [ramp],
    want: row(0, 4, 8, 12),
    noGradient,
  },
  {
    name: "ResizeBilinear",
    fn: execute("ResizeBilinear"),
    inputs: [ramp, ints([1, 4])],
    want: row(0, 6, 12, 12),
    noGradient,
  },
  {
    name: "resize one uint8 image",
    fn: (x) => tf.resize(x, [2, 7]),
    inputs: [sample([5, 3, 3], { low: 0, high: 256, dtype: "uint8" })],
    needs: "ranks",
  },
  {
    name: "ResizeBilinearGrad",
    fn: execute("ResizeBilinearGrad", { half_pixel_centers: true }),
    inputs: [tf.tensor(row(4, 4, 8, 8)), ramp],
    want: row(9, 15),
    noGradient,
  },
  {
    name: "resize to the nearest",
    fn: (x) => tf.resize(x, [1, 5], { method: "nearest" }),
    inputs: [ramp],
    want: row(0, 0, 12, 12, 12),
  },
  {
    name: "resize to the nearest, with aligned corners",
    fn: (x, size) => tf.resize(x, size, { method: "nearest", alignCorners: true }),
    inputs: [sample([2, 4, 2, 3]), ints([3, 5])],
  },
  {
    name: "ResizeNearestNeighborGrad",
    fn: execute("ResizeNearestNeighborGrad"),
    inputs: [tf.tensor(row(1, 2, 4)), ints([1, 2])],
    want: row(3, 4),
  },
  {
    name: "nonMaxSuppression",
    fn: (b, s) => tf.nonMaxSuppression(b, s, 9),
    inputs: scored,
    want: [0, 1, 2],
  },
  {
    name: "nonMaxSuppression with thresholds",
    fn: (b, s) => tf.nonMaxSuppression(b, s, 9, { iouThreshold: 0.4, scoreThreshold: 0.1 }),
    inputs: scored,
    want: [0],
  },
  {
    name: "nonMaxSuppression of no boxes",
    fn: (b, s) => tf.nonMaxSuppression(b, s, 2),
    inputs: [sample([0, 4]), sample([0])],
    want: [],
  },
  {
    name: "NonMaxSuppressionV4, padded",
    fn: execute("NonMaxSuppressionV4", { pad_to_max_output_size: true }),
    inputs: [...scored, ints(5), tf.tensor(0.4), tf.tensor(0)],
    want: [0, 2, 0, 0, 0],
  },
  {
    name: "soft nonMaxSuppressionWithScores",
    fn: (b, s) =>
      Object.values(tf.nonMaxSuppressionWithScores(b, s, 3, { softNmsSigma: 0.5 })).reverse(),
    inputs: scored,
    want: [0.9, 0.8 * Math.exp(-0.25), 0.7 * Math.exp(-1.25)],
    noGradient: "the op has none",
  },
];
