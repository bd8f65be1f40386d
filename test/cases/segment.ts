import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

const data = tf.tensor([2, 0, 3, 5, -4]);
const sorted = [data, ints([0, 0, 2, 2, 3])];
const unsorted = [data, ints([3, 3, 0, -1, 0])];
const GREATEST = 3.4028234663852886e38;

const inFour = (reduce) => (x, ids) => reduce(x, ids, 4);
const clipped = (reduce) => (x, ids) => reduce(x, ids, 4).clipByValue(-9, 9);

export const cases: Case[] = [
  { name: "segmentSum", fn: tf.segmentSum, inputs: sorted, want: [2, 0, 8, -4] },
  { name: "segmentMean", fn: tf.segmentMean, inputs: sorted, want: [1, 0, 4, -4] },
  { name: "segmentProd", fn: tf.segmentProd, inputs: sorted, want: [0, 1, 15, -4] },
  { name: "segmentMax", fn: tf.segmentMax, inputs: sorted, want: [2, 0, 5, -4] },
  { name: "segmentMin", fn: tf.segmentMin, inputs: sorted, want: [0, 0, 3, -4] },
  {
    name: "segmentMean of rows",
    fn: tf.segmentMean,
    inputs: [sample([3, 2, 5]), tf.tensor([1n, 1n, 2n])],
  },
  {
    name: "int32 segmentMean",
    fn: tf.segmentMean,
    inputs: [ints([-3, -4]), ints([0, 0])],
    want: [-3],
  },
  { name: "segmentSum of nothing", fn: tf.segmentSum, inputs: [sample([0, 2]), ints([])] },
  {
    name: "unsortedSegmentSum",
    fn: inFour(tf.unsortedSegmentSum),
    inputs: unsorted,
    want: [-1, 0, 0, 2],
  },
  {
    name: "unsortedSegmentProd",
    fn: inFour(tf.unsortedSegmentProd),
    inputs: unsorted,
    want: [-12, 1, 1, 0],
  },
  {
    name: "unsortedSegmentMax",
    fn: clipped(tf.unsortedSegmentMax),
    inputs: unsorted,
    want: [3, -9, -9, 2],
  },
  {
    name: "unsortedSegmentMin",
    fn: clipped(tf.unsortedSegmentMin),
    inputs: unsorted,
    want: [-4, 9, 9, 0],
  },
  {
    name: "an empty unsorted segment is finite",
    fn: inFour(tf.unsortedSegmentMax),
    inputs: unsorted,
    want: [3, -GREATEST, -GREATEST, 2],
    noGradient: "central differences drown beside the greatest float",
  },
  {
    name: "ids over two axes",
    fn: inFour(tf.unsortedSegmentSum),
    inputs: [
      sample([2, 2, 5]),
      ints([
        [1, -7],
        [1, 3],
      ]),
    ],
  },
];
