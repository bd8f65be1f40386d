import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

const matrix = tf.tensor([
  [1, 5, 3],
  [4, 2, 6],
]);
const flags = matrix.greater(3.5);
const withZeros = tf.tensor([
  [2, 0, 3, 4],
  [0, 5, 0, 6],
]);

export const cases: Case[] = [
  { name: "sum of all", fn: (x) => tf.sum(x), inputs: [matrix], want: 21 },
  { name: "sum of columns", fn: (x) => x.sum({ axis: 0 }), inputs: [matrix], want: [5, 7, 9] },
  { name: "sum over apart axes", fn: (x) => x.sum({ axis: [0, -1] }), inputs: [sample([3, 5, 7])] },
  { name: "sum of nothing", fn: (x) => x.sum({ axis: 0 }), inputs: [sample([0, 2])], want: [0, 0] },
  { name: "int32 sum", fn: (x) => x.sum(), inputs: [ints([16777216, 1])], want: 16777217 },
  {
    name: "mean with keepDims",
    fn: (x) => x.mean({ axis: 1, keepDims: true }),
    inputs: [matrix],
    want: [[3], [4]],
  },
  { name: "int32 mean", fn: (x) => x.mean(), inputs: [ints([-1, -2])], want: -1 },
  { name: "max", fn: (x) => x.max({ axis: -1 }), inputs: [matrix], want: [5, 6] },
  { name: "min", fn: (x) => x.min({ axis: 0 }), inputs: [matrix], want: [1, 2, 3] },
  { name: "all", fn: (x) => x.all({ axis: 0 }), inputs: [flags], want: [false, false, false] },
  { name: "any", fn: (x) => x.any({ axis: 0 }), inputs: [flags], want: [true, true, true] },
  { name: "argmax", fn: (x) => x.argmax({ axis: 1 }), inputs: [matrix], want: [1, 2] },
  { name: "argmin takes the first", fn: (x) => x.argmin(), inputs: [ints([3, 1, 1])], want: 1 },
  { name: "prod", fn: (x) => x.prod({ axis: 1 }), inputs: [matrix], want: [15, 48] },
  { name: "prod with zeros", fn: (x) => x.prod({ axis: -1 }), inputs: [withZeros], want: [0, 0] },
  {
    name: "prod over apart axes",
    fn: (x) => x.prod({ axis: [2, 0], keepDims: true }),
    inputs: [sample([2, 3, 2])],
  },
  {
    name: "prod of nothing",
    fn: (x) => x.prod({ axis: 0 }),
    inputs: [sample([0, 2])],
    want: [1, 1],
  },
  {
    name: "cumsum",
    fn: (x) => x.cumsum(),
    inputs: [matrix],
    want: [
      [1, 5, 3],
      [5, 7, 9],
    ],
  },
  {
    name: "cumsum exclusive and reversed",
    fn: (x) => x.cumsum({ axis: -1, exclusive: true, reverse: true }),
    inputs: [matrix],
    want: [
      [8, 3, 0],
      [8, 6, 0],
    ],
  },
  {
    name: "uint8 cumsum wraps",
    fn: (x) => x.cumsum(),
    inputs: [tf.tensor(Uint8Array.of(200, 100))],
    want: [200, 44],
  },
  {
    name: "cumprod with zeros",
    fn: (x) => x.cumprod({ axis: 1 }),
    inputs: [withZeros],
    want: [
      [2, 0, 0, 0],
      [0, 0, 0, 0],
    ],
  },
  {
    name: "cumprod exclusive and reversed",
    fn: (x) => x.cumprod({ axis: 1, exclusive: true, reverse: true }),
    inputs: [withZeros],
    want: [
      [0, 12, 4, 1],
      [0, 0, 6, 1],
    ],
  },
  {
    name: "topK",
    fn: (x) => Object.values(x.topK(2)),
    inputs: [matrix],
    want: [
      [5, 3],
      [6, 4],
    ],
  },
  {
    name: "topK keeps ties in order",
    fn: (x, k) => x.topK(k).indices,
    inputs: [ints([1, 7, 3, 7]), ints(3)],
    want: [1, 3, 2],
  },
  {
    name: "topK of uint32",
    fn: (x) => x.topK(2).values,
    inputs: [tf.tensor(Uint32Array.of(1, 4e9, 2e9))],
    want: [4e9, 2e9],
  },
  { name: "topK of none", fn: (x) => x.topK(0).values, inputs: [matrix], want: [[], []] },
  {
    name: "sort",
    fn: (x) => x.sort(),
    inputs: [matrix],
    want: [
      [1, 3, 5],
      [2, 4, 6],
    ],
  },
  {
    name: "sort columns downwards",
    fn: (x) => x.sort({ axis: 0, direction: "descending" }),
    inputs: [matrix],
    want: [
      [4, 5, 6],
      [1, 2, 3],
    ],
  },
  {
    name: "argsort is stable",
    fn: (x) => x.argsort(),
    inputs: [ints([2, 1, 2, -(2 ** 31), 1])],
    want: [3, 1, 4, 0, 2],
  },
  { name: "l2Loss", fn: (x) => tf.l2Loss(x), inputs: [matrix], want: 45.5 },
  { name: "norm", fn: (x) => x.norm(), inputs: [tf.tensor([3, -4])], want: 5 },
  { name: "1-norm", fn: (x) => x.neg().norm({ ord: 1, axis: 1 }), inputs: [matrix], want: [9, 12] },
  { name: "3-norm", fn: (x) => x.norm({ ord: 3 }), inputs: [tf.tensor([3, -4, 0, 5])], want: 6 },
  {
    name: "maximum norm",
    fn: (x) => x.norm({ ord: Infinity }),
    inputs: [tf.tensor([3, -4])],
    want: 4,
  },
  {
    name: "clipByNorm",
    fn: (x) => tf.clipByNorm(x, 2.5, { axis: 1 }),
    inputs: [
      tf.tensor([
        [3, -4],
        [1, 1],
      ]),
    ],
    want: [
      [1.5, -2],
      [1, 1],
    ],
  },
  {
    name: "logSumExp",
    fn: (x) => x.logSumExp({ axis: 0 }),
    inputs: [
      tf.tensor([
        [200, -200],
        [200, -500],
      ]),
    ],
    want: [200 + Math.LN2, -200],
  },
];
