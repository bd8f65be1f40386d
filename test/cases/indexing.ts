import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

const vector = tf.tensor([1, 2, 3, 4]);
// prettier-ignore
const matrix = tf.tensor([[1, 2, 3], [4, 5, 6]]);
const cube = tf.tensor([1, 2, 3, 4, 5, 6, 7, 8], { shape: [2, 2, 2] });
const twice = ints([[1], [3], [1]]);
const updates = tf.tensor([7, 0.5, 1.5]);
const op = (name, inputs, attrs?) => tf.currentContext().execute(name, inputs, attrs);
const IGNORE = { bad_indices_policy: "IGNORE" };

// prettier-ignore
const slices: Case[] = [
  { name: "slice", fn: (x) => x.slice([0, 1], [1, -1]), inputs: [matrix], want: [[2, 3]] },
  { name: "slice from a tensor", fn: (x, begin) => x.slice(begin, [2]), inputs: [vector, ints([1])], want: [2, 3] },
  { name: "stridedSlice", fn: (x) => tf.stridedSlice(x, [1, -1], [2, -9], { strides: [1, -2] }), inputs: [matrix], want: [[6, 4]] },
  { name: "stridedSlice with masks", fn: (x) => tf.stridedSlice(x, [1, 1], [0, 2], { beginMask: 2, shrinkAxisMask: 1 }), inputs: [matrix], want: [4, 5] },
  { name: "StridedSliceGrad", fn: (dy) => op("StridedSliceGrad", [...[[5], [3], [0], [-2]].map(ints), dy]), inputs: [tf.tensor([1, 2])], want: [0, 2, 0, 1, 0] },
  { name: "at an element", fn: (x) => x.at(-1, 0), inputs: [matrix], want: 4 },
  { name: "at a row", fn: (x) => x.at(-2), inputs: [matrix], want: [1, 2, 3] },
  { name: "at a range with a step", fn: (x) => x.at(":", [null, null, -2]), inputs: [matrix], want: [[3, 1], [6, 4]] },
  { name: "at an empty range", fn: (x) => x.at([3, 1]), inputs: [vector], want: [] },
  { name: "at an ellipsis and new axes", fn: (x) => x.at(tf.newAxis, "...", 1, tf.newAxis), inputs: [cube], want: [[[[2], [4]], [[6], [8]]]] },
  { name: "at tensor bounds", fn: (x, i) => x.at([i, x.dim(0)]), inputs: [vector, ints(-3)], want: [2, 3, 4] },
  { name: "at a tensor", fn: (x, i) => x.at("...", i), inputs: [matrix, ints([-1, 0])], want: [[3, 1], [6, 4]] },
  { name: "at tensors among others", fn: (x, i, j) => x.at(i, tf.newAxis, j, [1]), inputs: [cube, ints(-1), ints([1, 1, 0])], want: [[[8], [8], [6]]], needs: "ranks" },
];

// prettier-ignore
const gathers: Case[] = [
  { name: "gather", fn: (x, i) => x.gather(i), inputs: [vector, ints([[0, 2], [0, 3]])], want: [[1, 3], [1, 4]] },
  { name: "gather one row", fn: (x, i) => x.gather(i), inputs: [matrix, tf.tensor(1n)], want: [4, 5, 6] },
  { name: "gather columns", fn: (x, i) => x.gather(i, { axis: -1 }), inputs: [matrix, ints([2, 2])], want: [[3, 3], [6, 6]] },
  { name: "gather in batches", fn: (x, i) => x.gather(i, { batchDims: 1 }), inputs: [matrix, ints([2, 0])], want: [3, 4] },
  { name: "gather past the batch", fn: (x, i) => x.gather(i, { batchDims: 1, axis: 2 }), inputs: [sample([2, 3, 4, 5]), ints([[3, 0, 3], [1, 2, 0]])] },
  { name: "gather nothing", fn: (x, i) => x.gather(i), inputs: [vector, ints([])], want: [] },
  { name: "gatherNd of elements", fn: (x, i) => tf.gatherNd(x, i), inputs: [matrix, ints([[1, 0], [0, 2], [1, 0]])], want: [4, 3, 4] },
  { name: "gatherNd of one row", fn: (x, i) => tf.gatherNd(x, i), inputs: [cube, ints([1, 0])], want: [5, 6] },
  { name: "GatherNd ignoring bad indices", fn: (...xs) => op("GatherNd", xs, IGNORE), inputs: [matrix, ints([[2], [0]])], want: [[0, 0, 0], [1, 2, 3]] },
  { name: "oneHot", fn: (i) => tf.oneHot(i, 3), inputs: [ints([2, -1, 3])], want: [[0, 0, 1], [0, 0, 0], [0, 0, 0]] },
  { name: "oneHot with values", fn: (i, onValue, offValue) => tf.oneHot(i, 2, { onValue, offValue, axis: 0 }), inputs: [ints([1, 1, 0]), tf.tensor(5), tf.tensor(-1)], want: [[-1, -1, 5], [5, 5, -1]] },
];

// prettier-ignore
const scatters: Case[] = [
  { name: "scatterNd", fn: (i, u) => tf.scatterNd(i, u, [4]), inputs: [twice, updates], want: [0, 8.5, 0, 0.5] },
  { name: "scatterNd of rows", fn: (i, u) => tf.scatterNd(i, u, [3, 3]), inputs: [tf.tensor([[2n], [0n]]), matrix], want: [[4, 5, 6], [0, 0, 0], [1, 2, 3]] },
  { name: "ScatterNd ignoring bad indices", fn: (i, u) => op("ScatterNd", [i, u, ints([2])], IGNORE), inputs: [twice, updates], want: [0, 8.5] },
  { name: "tensorScatterNdUpdate", fn: tf.tensorScatterNdUpdate, inputs: [vector, twice, updates], want: [1, 1.5, 3, 0.5] },
  { name: "tensorScatterNdAdd", fn: tf.tensorScatterNdAdd, inputs: [vector, twice, updates], want: [1, 10.5, 3, 4.5] },
  { name: "tensorScatterNdSub", fn: tf.tensorScatterNdSub, inputs: [vector, twice, updates], want: [1, -6.5, 3, 3.5] },
  { name: "tensorScatterNdMin", fn: tf.tensorScatterNdMin, inputs: [vector, twice, updates], want: [1, 1.5, 3, 0.5] },
  { name: "tensorScatterNdMax", fn: tf.tensorScatterNdMax, inputs: [vector, twice, updates], want: [1, 7, 3, 4] },
  { name: "dynamicStitch", fn: (i, j, a, b) => tf.dynamicStitch([i, j], [a, b]), inputs: [ints([1, 0]), ints(1), matrix, updates], want: [[4, 5, 6], [7, 0.5, 1.5]] },
];

// prettier-ignore
const filters: Case[] = [
  { name: "where true", fn: (x) => tf.where(x.greater(2.5)), inputs: [matrix], want: [[0, 2], [1, 0], [1, 1], [1, 2]] },
  { name: "where not zero", fn: (x) => tf.where(x), inputs: [tf.tensor([0, NaN, -0, 0.5])], want: [[1], [3]] },
  { name: "booleanMask", fn: (x, m) => tf.booleanMask(x, m, { axis: -1 }), inputs: [matrix, tf.tensor([true, false, true])], want: [[1, 3], [4, 6]], needs: "ranks" },
  { name: "booleanMask of two axes", fn: (x, m) => tf.booleanMask(x, m), inputs: [cube, tf.tensor([[false, true], [true, false]])], want: [[3, 4], [5, 6]], needs: "ranks" },
  { name: "unique", fn: (x) => Object.values(tf.unique(x)), inputs: [ints([4, -1, 4, 2, -1])], want: [4, -1, 2] },
  { name: "unique's indices", fn: (x) => tf.unique(x, { dtype: "int64" }).indices, inputs: [tf.tensor([0, NaN, -0, 1, NaN])], want: [0, 1, 0, 2, 3] },
  { name: "setdiff1d", fn: (x, y) => Object.values(tf.setdiff1d(x, y)), inputs: [ints([3, 1, 3, 2]), ints([2, 5])], want: [3, 1, 3] },
  { name: "setdiff1d of floats", fn: (x) => tf.setdiff1d(x, [9]).values, inputs: [vector], want: [1, 2, 3, 4] },
];

export const cases = [...slices, ...gathers, ...scatters, ...filters];
