import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

const a = tf.tensor([
  [1, 2],
  [3, 4],
]);
const b = tf.tensor([
  [5, 6],
  [7, 8],
]);

function einsum(equation: string, inputs: (tf.Tensor | number[])[], want?: unknown): Case {
  return {
    name: `einsum ${equation}`,
    fn: (...operands) => tf.einsum(equation, ...operands),
    inputs: inputs.map((x) => (Array.isArray(x) ? sample(x) : x)),
    want,
  };
}

export const cases: Case[] = [
  {
    name: "matmul",
    fn: (x, y) => x.matmul(y),
    inputs: [a, b],
    want: [
      [19, 22],
      [43, 50],
    ],
  },
  {
    name: "matmul of transposes",
    fn: (x, y) => x.matmul(y, { transposeA: true, transposeB: true }),
    inputs: [a, b],
    want: [
      [23, 31],
      [34, 46],
    ],
  },
  {
    name: "matmul of batches that broadcast",
    fn: (x, y) => x.matmul(y, { transposeB: true }),
    inputs: [sample([2, 1, 3, 4]), sample([3, 5, 4])],
  },
  {
    name: "matmul over nothing",
    fn: (x, y) => x.matmul(y),
    inputs: [sample([1, 0]), sample([0, 2])],
    want: [[0, 0]],
  },
  {
    name: "int32 matmul",
    fn: (x, y) => x.matmul(y),
    inputs: [ints([[16777217, 1]]), ints([[1], [2]])],
    want: [[16777219]],
  },
  einsum(
    "ij,jk->ki",
    [a, b],
    [
      [19, 43],
      [22, 50],
    ],
  ),
  einsum(
    "ji",
    [a],
    [
      [1, 3],
      [2, 4],
    ],
  ),
  einsum("ii", [a], 5),
  einsum("ii->i", [a], [1, 4]),
  einsum(
    "ij->jj",
    [a],
    [
      [4, 0],
      [0, 6],
    ],
  ),
  einsum("ij,ij->", [a, b], 70),
  einsum(
    "ij,kl->jk",
    [a, b],
    [
      [44, 60],
      [66, 90],
    ],
  ),
  einsum(
    "ij, kl, jk",
    [a, a, b],
    [
      [85, 126],
      [193, 286],
    ],
  ),
  einsum("bqhd,bkhd->bhqk", [
    [2, 3, 2, 4],
    [2, 5, 2, 4],
  ]),
  einsum("...ij,...jk", [
    [2, 1, 3, 4],
    [3, 4, 2],
  ]),
  einsum("i...ijl,j...k->k...i", [
    [2, 1, 2, 2, 3, 2],
    [3, 2, 1, 2],
  ]),
];
