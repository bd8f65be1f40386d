import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { call } from "../../src/ops/core/call.js";
import { cases } from "../cases/elementwise.js";
import { testCases } from "../support/case.js";
import { ints } from "../support/data.js";
import { expectError } from "../support/expect.js";

testCases(cases);

const eagerAndTraced = (fn) => [fn, tf.trace(fn)];

test.each(["floorDiv", "floorMod", "truncateDiv", "truncateMod"])(
  "%s refuses an integer 0",
  (name) => {
    for (const divide of eagerAndTraced(tf[name])) {
      const action = () => divide(ints([[6], [7]]), ints([3, 0])).toArray();
      expectError(action, "INVALID_ARGUMENT", "y is 0 at position 1", "divided by zero");
      expect(divide(tf.zeros([0], { dtype: "int32" }), ints(0)).shape).toEqual([0]);
    }
  },
);

test("the one integer quotient that overflows wraps", () => {
  const least = -(2n ** 63n);
  expect(tf.floorDiv([least], [-1n]).toArray()).toEqual([least]);
  expect(tf.floorMod([least], [-1n]).toArray()).toEqual([0n]);
  expect(tf.truncateDiv(ints([-(2 ** 31)]), -1).toArray()).toEqual([-(2 ** 31)]);
});

test("integers refuse a negative power", () => {
  for (const pow of eagerAndTraced(tf.pow)) {
    expectError(() => pow(ints([2]), ints([-1])).toArray(), "INVALID_ARGUMENT", "negative power");
  }
});

test.each([
  ["Select", [tf.tensor([true]), tf.zeros([2]), tf.zeros([2])], "each row"],
  ["Select", [tf.tensor(true), tf.zeros([2]), tf.zeros([])], "t and e"],
  ["ClipByValue", [tf.zeros([1, 2]), tf.zeros([2]), tf.zeros([])], "no scalar"],
  ["ReluGrad", [tf.zeros([2]), tf.zeros([1])], "must be equal"],
  ["Equal", [tf.zeros([2]), tf.zeros([3])], "do not broadcast"],
])("%s refuses shapes that do not fit", (op, inputs, reason) => {
  expectError(() => call(op, inputs), "INVALID_ARGUMENT", op, reason);
});

const slopeAt = (fn, x) => tf.grad(fn)(tf.tensor(x)).item() + 0;

test.each([
  ["pow by a negative base", (x) => x.pow(2), -3, -6],
  ["pow by the exponent of a negative base", (y) => tf.pow(-3, y), 2, 0],
  ["a zeroth power at 0", (x) => x.pow(0), 0, 0],
  ["relu at 0", tf.relu, 0, 0],
  ["relu6 at 6", tf.relu6, 6, 0],
  ["abs at 0", tf.abs, 0, 0],
  ["maximum at a tie", (x) => x.maximum(0), 0, 1],
  ["clipByValue at a bound", (x) => x.clipByValue(0, 1), 1, 1],
  ["divideNoNan by 0", (y) => tf.divideNoNan(1, y), 0, 0],
  ["an unused root of 0", (x) => tf.where(x.greater(0), x.sqrt(), x), 0, 1],
])("the slope of %s", (_, fn, x, slope) => {
  expect(slopeAt(fn, x)).toBe(slope);
});

test("floats keep NaN, infinities and signed zeros", () => {
  const x = tf.tensor([-0, -Infinity, NaN]);
  expect(x.abs().toArray()).toEqual([0, Infinity, NaN]);
  expect(x.sign().toArray()).toEqual([0, -1, NaN]);
  expect(x.neg().toArray()).toEqual([0, Infinity, NaN]);
  expect(x.clipByValue(1, 2).toArray()).toEqual([1, 1, NaN]);
  expect(x.softplus().toArray().slice(1)).toEqual([0, NaN]);
});

test("a bound of NaN clips nothing", () => {
  expect(tf.clipByValue([-5, 5], NaN, 1).toArray()).toEqual([-5, 1]);
  expect(tf.clipByValue([-5, 5], [0, 0], NaN).toArray()).toEqual([0, 5]);
});

test("a 16-bit quotient is rounded to its dtype before it is made whole", () => {
  const x = tf.tensor([1], { dtype: "bfloat16" });
  expect([tf.floorDiv(x, 0.1).item(), tf.truncateDiv(x, 0.1).item()]).toEqual([10, 10]);
});
