import { inspect } from "node:util";
import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";

const lines = (value) => inspect(value).split("\n");

test.each([
  [tf.tensor(0.1), "Tensor float32[] 0.1"],
  [tf.tensor([NaN, -Infinity, -0, 1e30]), "Tensor float32[4] [NaN, -Infinity, -0, 1e+30]"],
  [tf.tensor([1 + 2 ** -23, 16777216]), "Tensor float32[2] [1.0000001, 16777216]"],
  [tf.tensor(1 / 3, { dtype: "float16" }), "Tensor float16[] 0.3333"],
  [tf.tensor(1 / 3, { dtype: "float64" }), "Tensor float64[] 0.3333333333333333"],
  [tf.tensor([2n ** 62n + 1n]), "Tensor int64[1] [4611686018427387905]"],
  [tf.tensor([true, false]), "Tensor bool[2] [true, false]"],
  [tf.zeros([0, 3]), "Tensor float32[0, 3] []"],
  [tf.range(1000), "Tensor int32[1000] [0, 1, 2, ..., 997, 998, 999]"],
  [new tf.Variable([1, 2]).assignAdd([1, 1]), "Variable float32[2] [2, 3]"],
  [tf.TensorList.from([[1, 2]]), "TensorList of float32[2]"],
])("%s prints on one line", (value, text) => expect(inspect(value)).toBe(text));

test("columns line up, and a blank line parts the matrices", () => {
  expect(lines(tf.tensor([1, -2.5, 30, 4, 5, 6, 7, 8], { shape: [2, 2, 2] }))).toEqual([
    "Tensor float32[2, 2, 2]",
    "[[[   1, -2.5],",
    "  [  30,    4]],",
    "",
    " [[   5,    6],",
    "  [   7,    8]]]",
  ]);
});

test("a large tensor shows the ends of each axis", () => {
  expect(lines(tf.range(140).reshape([7, 20]))).toEqual([
    "Tensor int32[7, 20]",
    "[[  0,   1,   2, ...,  17,  18,  19],",
    " [ 20,  21,  22, ...,  37,  38,  39],",
    " [ 40,  41,  42, ...,  57,  58,  59],",
    " ...,",
    " [ 80,  81,  82, ...,  97,  98,  99],",
    " [100, 101, 102, ..., 117, 118, 119],",
    " [120, 121, 122, ..., 137, 138, 139]]",
  ]);
});

test("a long row wraps, and loses nothing", () => {
  const [, ...rows] = lines(tf.range(100));
  expect(Math.max(...rows.map((row) => row.length))).toBeLessThanOrEqual(100);
  expect(JSON.parse(rows.join(""))).toEqual(tf.range(100).toArray());
});

test("a tensor without values says why", () => {
  const [gone, variable] = [tf.tensor([1]), new tf.Variable(1)];
  gone.dispose();
  variable.dispose();
  let kept, during;
  tf.trace((x) => void (during = inspect((kept = x))), { name: "f" }).concrete(tf.spec([null]));
  expect([inspect(gone), inspect(variable), during, inspect(kept)]).toEqual([
    "Tensor float32[1] (disposed)",
    "Variable float32[] (disposed)",
    "SymbolicTensor float32[null] (no values while tracing: use tf.print())",
    "SymbolicTensor float32[null] (escaped the trace of f)",
  ]);
});
