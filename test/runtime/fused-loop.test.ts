import { afterEach, expect, jest, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { WasmExecutable } from "../../src/wasm-kernels/executable.js";
import { ints } from "../support/data.js";
import { expectError } from "../support/expect.js";

afterEach(() => void jest.restoreAllMocks());

/** The results of the traced `fn`, and how many loops the device repeated by itself. */
function runTraced(fn, ...args) {
  const repeat = jest.spyOn(WasmExecutable.prototype, "repeat");
  const results = tf.trace(fn)(...args);
  return [results.map((result) => result.toArray()), repeat.mock.calls.length];
}

const fibonacci = (n, a, b) =>
  tf.whileLoop(
    ([i]) => i.less(n),
    ([i, x, y]) => [i.add(1), y, x.add(y)],
    [ints(0), a, b],
  );

test.each([
  [0, 0, 1, 0],
  [1, 1, 1, 1],
  [10, 55, 89, 1],
])("%d turns that pass values on to each other", (turns, a, b, repeated) => {
  const initial = [tf.tensor([0]), tf.tensor([1])];
  expect(runTraced(fibonacci, ints(turns), ...initial)).toEqual([[turns, [a], [b]], repeated]);
  expect(initial.map((x) => x.item())).toEqual([0, 1]);
});

test("results that are constants, captures or equal to each other", () => {
  const loop = (captured) =>
    tf.whileLoop(
      ([i]) => i.less(3),
      ([i]) => [i.add(1), i.add(1), tf.tensor([7, 8]), captured],
      [0, 0, tf.zeros([2]), 0],
    );
  expect(runTraced(loop, tf.tensor(5))).toEqual([[3, 3, [7, 8], 5], 1]);
});

test("variables are carried from turn to turn, and the test sees them", () => {
  const total = new tf.Variable(0);
  const before = total.read();
  const loop = () =>
    tf.whileLoop(
      () => total.less(10),
      ([i]) => (total.assignAdd(i), [i.add(1)]),
      [1],
    );
  expect([runTraced(loop), total.item(), before.item()]).toEqual([[[5], 1], 10, 0]);
});

test("a turn that fails keeps the effects of the turns before it, once", () => {
  const total = new tf.Variable(0);
  const body = ([i]) => (total.assignAdd(tf.gather([1, 10, 100], i)), [i.add(1)]);
  const loop = tf.trace(() => tf.whileLoop(([i]) => i.less(5), body, [ints(0)]));
  expectError(loop, "INVALID_ARGUMENT", /^GatherV2: index 3/);
  expect(total.item()).toBe(111);
});

test("a loop whose shapes change is left to the host", () => {
  const loop = (x) =>
    tf.whileLoop(
      ([y]) => tf.size(y).less(4),
      ([y]) => [tf.concat([y, y], 0)],
      [x],
      { shapeInvariants: [tf.spec([null])] },
    );
  expect(runTraced(loop, tf.tensor([1]))).toEqual([[[1, 1, 1, 1]], 0]);
});
