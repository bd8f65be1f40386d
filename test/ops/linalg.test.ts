import { test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/linalg.js";
import { testCases } from "../support/case.js";
import { randomStream, sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

/** The definition: a product for each assignment of indices to the labels. */
function byDefinition(inputs: string[], output: string, sizes, operands: tf.Tensor[]) {
  const shape = [...output].map((label) => sizes[label]);
  const result = new Array(shape.reduce((size, dim) => size * dim, 1)).fill(0);
  const data = operands.map((x) => x.dataSync());
  const visit = ([label, ...rest]: string[], index) => {
    const at = (labels) => [...labels].reduce((flat, name) => flat * sizes[name] + index[name], 0);
    if (!label) result[at(output)] += inputs.reduce((p, own, i) => p * data[i][at(own)], 1);
    for (let i = 0; i < sizes[label]; i++) visit(rest, { ...index, [label]: i });
  };
  visit([...new Set(inputs.join(""))], {});
  return tf.tensor(result, { shape });
}

test("einsum follows its definition", () => {
  const next = randomStream(5);
  const below = (limit) => Math.floor(next() * limit);
  const some = (labels: string, most: number) =>
    Array.from({ length: below(most + 1) }, () => labels[below(labels.length)]).join("");
  for (let round = 0; round < 40; round++) {
    const sizes = { a: below(4), b: 1 + below(3), c: 2, d: 3 };
    const inputs = Array.from({ length: 1 + below(3) }, () => some("abcd", 4));
    const output = some(inputs.join(""), 3);
    const operands = inputs.map((labels) => sample([...labels].map((label) => sizes[label])));
    const actual = tf.einsum(`${inputs.join()}->${output}`, ...operands);
    expectClose(actual, byDefinition(inputs, output, sizes, operands), 1e-4);
  }
});

const wide = tf.zeros([2, 3]);

test.each([
  [() => tf.matmul(wide, wide), "[2, 3] cannot be multiplied by [2, 3]"],
  [() => tf.matmul([1], wide), "rank 2"],
  [() => tf.einsum("ij,jk", wide, wide), '"j" is 3 and 2'],
  [() => tf.einsum("ij,kl,lj,j", wide, wide, wide, [1]), "ij,kl,lj,j->ik"],
  [() => tf.einsum("ii", wide), '"i" is 2 and 3'],
  [() => tf.einsum("ijk", wide), "each of 2 axes"],
  [() => tf.einsum("ij->k", wide), 'has "k"'],
  [() => tf.einsum("...j->j", wide), 'needs a "..."'],
  [() => tf.einsum("i..j", wide), "no other dots"],
  [() => tf.einsum("ij,jk", wide), "names 2 operands"],
  [() => tf.einsum("i1", wide), "no equation"],
])("refuses %s", (action, message) => {
  expectError(action, "INVALID_ARGUMENT", message);
});
