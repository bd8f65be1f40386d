import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

const vector = tf.tensor([1, 2, 3]);
// prettier-ignore
const matrix = tf.tensor([[1, 2, 3], [4, 5, 6]]);
const scalar = tf.tensor(9);
const image = tf.tensor([1, 2, 3, 4, 5, 6, 7, 8], { shape: [1, 2, 4, 1] });
const op = (name, inputs, attrs?) => tf.currentContext().execute(name, inputs, attrs);

// prettier-ignore
const creation: Case[] = [
  { name: "fill", fn: (x, v) => tf.fill([x.dim(0), 1], v), inputs: [matrix, scalar], want: [[9], [9]] },
  { name: "zerosLike", fn: (x) => tf.zerosLike(x), inputs: [ints([4, 5])], want: [0, 0] },
  { name: "onesLike", fn: (x) => tf.onesLike(x), inputs: [vector], want: [1, 1, 1] },
  { name: "range to a size", fn: (x) => tf.range(x.dim(1)), inputs: [matrix], want: [0, 1, 2] },
  { name: "range downwards", fn: (n) => tf.range(n, 0, { delta: -2 }), inputs: [ints(5)], want: [5, 3, 1] },
  { name: "range of floats", fn: () => tf.range(0, 1, { delta: 0.25 }), inputs: [], want: [0, 0.25, 0.5, 0.75] },
  { name: "eye", fn: (n) => tf.eye(n, { numColumns: 3 }), inputs: [ints(2)], want: [[1, 0, 0], [0, 1, 0]] },
  { name: "eye in a batch", fn: (n) => tf.eye(1, { batchShape: [n], dtype: "bool" }), inputs: [ints(2)], want: [[[true]], [[true]]] },
  { name: "linspace", fn: (a) => tf.linspace(a, 10, 3), inputs: [scalar], want: [9, 9.5, 10] },
  { name: "linspace of one", fn: (a) => tf.linspace(a, 10, 1), inputs: [scalar], want: [9] },
  { name: "linspace of vectors", fn: (b, n) => tf.linspace(0, b, n), inputs: [vector, ints(2)], want: [[0, 0, 0], [1, 2, 3]] },
];

// prettier-ignore
const shapes: Case[] = [
  { name: "shape", fn: (x) => tf.shape(x), inputs: [matrix], want: [2, 3] },
  { name: "size", fn: (x) => tf.size(x, { dtype: "int64" }), inputs: [matrix], want: 6 },
  { name: "rank", fn: (x) => tf.rank(x), inputs: [matrix], want: 2 },
  { name: "ShapeN", fn: (...xs) => op("ShapeN", xs), inputs: [matrix, scalar], want: [2, 3] },
  { name: "BroadcastArgs", fn: (...xs) => op("BroadcastArgs", xs), inputs: [ints([2, 1]), ints([3])], want: [2, 3] },
  { name: "BroadcastGradientArgs", fn: (...xs) => op("BroadcastGradientArgs", xs), inputs: [ints([2, 1]), ints([3])], want: [1] },
  { name: "InvertPermutation", fn: (x) => op("InvertPermutation", [x]), inputs: [ints([2, 0, 1])], want: [1, 2, 0] },
  { name: "identity", fn: (x) => tf.identity(x), inputs: [vector], want: [1, 2, 3] },
  { name: "IdentityN", fn: (...xs) => op("IdentityN", xs), inputs: [vector, ints(1)], want: [1, 2, 3] },
  { name: "stopGradient", fn: (x) => tf.stopGradient(x), inputs: [vector], want: [1, 2, 3], noGradient: "it hides the slope" },
  { name: "ensureShape", fn: (x) => tf.ensureShape(x, [null]), inputs: [vector], want: [1, 2, 3] },
  { name: "reshape", fn: (x) => x.reshape([x.dim(1), -1]), inputs: [matrix], want: [[1, 2], [3, 4], [5, 6]] },
  { name: "expandDims", fn: (x) => x.expandDims(-1), inputs: [vector], want: [[1], [2], [3]] },
  { name: "squeeze", fn: (x) => x.squeeze(), inputs: [image], want: [[1, 2, 3, 4], [5, 6, 7, 8]] },
  { name: "squeeze one axis", fn: (x) => x.squeeze({ axis: -1 }), inputs: [sample([1, 2, 1])] },
  { name: "transpose", fn: (x) => x.transpose(), inputs: [matrix], want: [[1, 4], [2, 5], [3, 6]] },
  { name: "transpose by perm", fn: (x) => x.transpose([1, -1, 0]), inputs: [sample([2, 3, 5])] },
  { name: "transpose by a tensor", fn: (x, perm) => x.transpose(perm), inputs: [sample([2, 3, 1]), ints([2, 0, 1])] },
  { name: "broadcastTo", fn: (x) => x.broadcastTo([2, 3]), inputs: [vector], want: [[1, 2, 3], [1, 2, 3]] },
  { name: "bitcast", fn: (x) => tf.bitcast(x, "float32"), inputs: [ints([0x3f800000])], want: [1] },
  { name: "bitcast to parts", fn: (x) => tf.bitcast(x, "int16"), inputs: [ints([-65534])], want: [[2, -1]] },
  { name: "bitcast of parts", fn: (x) => tf.bitcast(x, "int64"), inputs: [ints([-1, 1])], want: 2 ** 33 - 1 },
];

// prettier-ignore
const joins: Case[] = [
  { name: "stack", fn: (a, b) => tf.stack([a, b, a], { axis: -1 }), inputs: [tf.tensor([1, 2]), tf.tensor([3, 4])], want: [[1, 3, 1], [2, 4, 2]] },
  { name: "stack with a number", fn: (x) => tf.stack([x, 1]), inputs: [scalar], want: [9, 1] },
  { name: "unstack", fn: (x) => x.unstack({ axis: 1, num: 3 }), inputs: [matrix], want: [1, 4] },
  { name: "unstack, one part used", fn: (x) => x.unstack({ num: 2 })[1], inputs: [matrix], want: [4, 5, 6] },
  { name: "concat", fn: (...xs) => tf.concat(xs, -1), inputs: [matrix, sample([2, 0]), tf.tensor([[7], [8]])], want: [[1, 2, 3, 7], [4, 5, 6, 8]] },
  { name: "concat on a given axis", fn: (x, axis) => tf.concat([x, x], axis), inputs: [vector, ints(0)], want: [1, 2, 3, 1, 2, 3] },
  { name: "concat of one", fn: (x) => tf.concat([x], 0), inputs: [vector], want: [1, 2, 3] },
  { name: "ConcatOffset", fn: (...xs) => op("ConcatOffset", xs).reverse(), inputs: [ints(1), ints([2, 3]), ints([2, 5])], want: [0, 3] },
  { name: "split evenly", fn: (x) => x.split(3, { axis: -1 }), inputs: [matrix], want: [[1], [4]] },
  { name: "split by sizes", fn: (x) => x.split([-1, 0, 1]), inputs: [vector], want: [1, 2] },
  { name: "tile", fn: (x) => x.tile([1, 2]), inputs: [matrix], want: [[1, 2, 3, 1, 2, 3], [4, 5, 6, 4, 5, 6]] },
  { name: "tile to nothing", fn: (x, times) => x.tile(times), inputs: [matrix, ints([0, 2])] },
];

// prettier-ignore
const movements: Case[] = [
  { name: "pad", fn: (x) => x.pad([[0, 0], [1, x.dim(0)]]), inputs: [matrix], want: [[0, 1, 2, 3, 0, 0], [0, 4, 5, 6, 0, 0]] },
  { name: "pad with a value", fn: (x, v) => x.pad([[2, 1]], { constantValues: v }), inputs: [vector, scalar], want: [9, 9, 1, 2, 3, 9] },
  { name: "pad by reflecting", fn: (x) => x.pad([[2, 2]], { mode: "reflect" }), inputs: [vector], want: [3, 2, 1, 2, 3, 2, 1] },
  { name: "pad symmetrically", fn: (x) => x.pad([[1, 0], [0, 2]], { mode: "symmetric" }), inputs: [matrix], want: [[1, 2, 3, 3, 2], [1, 2, 3, 3, 2], [4, 5, 6, 6, 5]] },
  { name: "MirrorPadGrad", fn: (...xs) => op("MirrorPadGrad", xs, { mode: "REFLECT" }), inputs: [vector, ints([[1, 0]])], want: [2, 4] },
  { name: "reverse", fn: (x) => x.reverse(-1), inputs: [matrix], want: [[3, 2, 1], [6, 5, 4]] },
  { name: "reverse two axes", fn: (x) => x.reverse([0, 1]), inputs: [matrix], want: [[6, 5, 4], [3, 2, 1]] },
  { name: "reverseSequence", fn: (x, n) => tf.reverseSequence(x, n), inputs: [matrix, ints([2, 3])], want: [[2, 1, 3], [6, 5, 4]] },
  { name: "reverseSequence, time first", fn: (x, n) => tf.reverseSequence(x, n, { seqAxis: 0, batchAxis: 1 }), inputs: [matrix, ints([2, 0, 1])], want: [[4, 2, 3], [1, 5, 6]] },
  { name: "roll", fn: (x) => tf.roll(x, 4, 0), inputs: [vector], want: [3, 1, 2] },
  { name: "roll two axes", fn: (x) => tf.roll(x, [1, -1], [0, -1]), inputs: [matrix], want: [[5, 6, 4], [2, 3, 1]] },
  { name: "spaceToBatch", fn: (x) => tf.spaceToBatch(x, [2], [[1, 0]]), inputs: [matrix], want: [[0, 2], [0, 5], [1, 3], [4, 6]] },
  { name: "spaceToBatch of images", fn: (x) => tf.spaceToBatch(x, [2, 3], [[0, 1], [1, 1]]), inputs: [sample([2, 3, 4, 2])] },
  { name: "batchToSpace", fn: (x) => tf.batchToSpace(x, [2], [[0, 1]]), inputs: [matrix], want: [[1, 4, 2, 5, 3]] },
  { name: "spaceToDepth", fn: (x) => tf.spaceToDepth(x, 2), inputs: [image], want: [[[[1, 2, 5, 6], [3, 4, 7, 8]]]] },
  { name: "depthToSpace", fn: (x) => tf.depthToSpace(x.reshape([1, 1, 2, 4]), 2).squeeze(), inputs: [image], want: [[1, 2, 5, 6], [3, 4, 7, 8]] },
];

// prettier-ignore
const diagonals: Case[] = [
  { name: "bandPart", fn: (x) => tf.bandPart(x, 0, 1), inputs: [matrix], want: [[1, 2, 0], [0, 5, 6]] },
  { name: "lower triangles", fn: (x) => tf.bandPart(x, -1, 0), inputs: [sample([2, 3, 5])] },
  { name: "diag", fn: (x) => tf.diag(x), inputs: [vector], want: [[1, 0, 0], [0, 2, 0], [0, 0, 3]] },
  { name: "diag with padding", fn: (x, v) => tf.diag(x, { k: 1, numRows: 2, paddingValue: v }), inputs: [tf.tensor([1, 2]), scalar], want: [[9, 1, 9], [9, 9, 2]] },
  { name: "diag of a band", fn: (x) => tf.diag(x, { k: [0, 1] }), inputs: [matrix], want: [[4, 2, 0], [0, 5, 3], [0, 0, 6]] },
  { name: "diagPart", fn: (x) => tf.diagPart(x, { k: 1 }), inputs: [matrix], want: [2, 6] },
  { name: "diagPart of a band", fn: (x, v) => tf.diagPart(x, { k: [-1, 2], paddingValue: v, align: "LEFT_RIGHT" }), inputs: [matrix, scalar], want: [[3, 9], [2, 6], [1, 5], [9, 4]] },
  { name: "setDiag", fn: (x, d) => tf.setDiag(x, d), inputs: [matrix, tf.tensor([8, 9])], want: [[8, 2, 3], [4, 9, 6]] },
];

export const cases = [...creation, ...shapes, ...joins, ...movements, ...diagonals];
