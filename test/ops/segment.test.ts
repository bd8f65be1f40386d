import { test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/segment.js";
import { testCases } from "../support/case.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

test("a dropped row leaves no trace", () => {
  const total = (x) => tf.unsortedSegmentSum(x, [0, -1], 1);
  const x = tf.tensor([1, NaN]);
  expectClose(total(x), [1]);
  expectClose(tf.grad((x) => total(x).mul(Infinity).sum())(x), [Infinity, 0]);
  expectClose(tf.unsortedSegmentSum(x, [-1, -2], 0), []);
});

test("ties share the gradient, and two zeros stop it", () => {
  const slope = (reduce, at) => tf.grad((x) => reduce(x, [0, 0, 0]).sum())(tf.tensor(at));
  expectClose(slope(tf.segmentMax, [3, 1, 3]), [0.5, 0, 0.5]);
  expectClose(slope(tf.segmentProd, [0, 2, 0]), [0, 0, 0]);
});

test.each([
  [() => tf.segmentSum([1, 2, 3], [0, 2, 1]), "SegmentSum: the ids fall from 2 to 1"],
  [() => tf.segmentMax([1, 2], [-2, -1]), "index -2"],
  [() => tf.segmentMean([1, 2], [0]), "[2] and [1]"],
  [() => tf.unsortedSegmentSum([1, 2], [0, 2], 2), "index 2, at position 1"],
  [() => tf.unsortedSegmentSum([1], [2 ** 31 - 1], 2), "out of range for 2 segments"],
  [() => tf.unsortedSegmentMin([1], [2n ** 32n], 2), "index 4294967296"],
  [() => tf.unsortedSegmentSum([1, 2], [[0, 0]], 1), "[2] and [1, 2]"],
  [() => tf.unsortedSegmentSum([1], [0], -1), "is -1"],
])("refuses %s", (action, message) => {
  expectError(action, "INVALID_ARGUMENT", message);
});

test.each([
  ["segmentProd", (x) => tf.segmentProd(x, [0, 0, 0])],
  ["unsortedSegmentProd", (x) => tf.unsortedSegmentProd(x, [1, 1, 1], 2)],
])("%s has its second derivative at two zeros", (_, product) => {
  const hessian = tf.hessian((x) => product(x).sum())(tf.tensor([0, 0, 3]));
  expectClose(hessian, [
    [0, 3, 0],
    [3, 0, 0],
    [0, 0, 0],
  ]);
});
