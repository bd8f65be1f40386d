import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

const matrix = tf.tensor([
  [1, 5, 3],
  [4, 2, 6],
]);
const flags = matrix.greater(3.5);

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
];
