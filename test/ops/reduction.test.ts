import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/reduction.js";
import { testCases } from "../support/case.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

const secondSlope = (f) => tf.grad((x) => tf.grad(f)(x).sum());

test.each([
  ["norm at zero", tf.grad((x) => tf.norm(x)), [0, 0], [0, 0]],
  ["a norm below 1 at a zero", tf.grad((x) => tf.norm(x, { ord: 0.5 })), [0, 4], [0, 1]],
  ["clipByNorm at zero", tf.grad((x) => tf.clipByNorm(x, 1).sum()), [0, 0], [1, 1]],
  ["prod at a zero", tf.grad((x) => tf.prod(x)), [2, 0, 3], [0, 6, 0]],
  ["prod where it underflows", tf.grad((x) => tf.prod(x).mul(1e30)), [1e-30, 1e-30], [1, 1]],
  ["prod's gradient at two zeros", secondSlope((x) => tf.prod(x)), [0, 5, 0], [5, 0, 5]],
  ["cumprod at two zeros", tf.grad((x) => tf.cumprod(x).sum()), [2, 0, 3, 0], [1, 8, 0, 0]],
  ["max at a tie", tf.grad((x) => tf.max(x)), [1, 3, 3], [0, 0.5, 0.5]],
])("the gradient of %s", (_, gradient, at, want) => {
  for (const run of [gradient, tf.trace(gradient)]) expectClose(run(tf.tensor(at)), want);
});

test("special values", () => {
  expectClose(tf.sort([NaN, 1, -Infinity, Infinity]), [-Infinity, 1, Infinity, NaN]);
  expectClose(
    tf.logSumExp(
      [
        [-Infinity, -Infinity],
        [Infinity, 0],
        [NaN, 0],
      ],
      { axis: 1 },
    ),
    [-Infinity, Infinity, NaN],
  );
  expectClose(tf.norm([NaN, 0]), NaN);
  expectClose(tf.clipByNorm([3, 4], Infinity), [3, 4], 0);
  expect(tf.argmax([NaN, 1, 0]).item()).toBe(1n);
});

test.each([
  [() => tf.sum([[1]], { axis: [0, -2] }), "twice"],
  [() => tf.argmax(tf.zeros([0])), "is empty"],
  [() => tf.trace((axis: tf.Tensor) => tf.argmax(1, { axis }))(tf.tensor(0n)), "rank 1 or more"],
  [() => tf.cumsum([1], { axis: 1 }), "Cumsum: axis 1 is out of range"],
  [() => tf.topK([1, 2], 3), "k is 3"],
  [() => tf.topK([1, 2], -1), "k is -1"],
  [() => tf.sort(1), "sort: axis -1"],
  [() => tf.argsort([1], { direction: "up" as never }), 'direction is "up"'],
  [() => tf.norm([1], { ord: 0 }), "norm: ord"],
])("refuses %s", (action, message) => {
  expectError(action, "INVALID_ARGUMENT", message);
});
