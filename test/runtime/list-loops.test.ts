import { afterEach, expect, jest, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { WasmExecutable } from "../../src/wasm-kernels/executable.js";
import { ints, sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

const x = sample([9, 5]);
afterEach(() => void jest.restoreAllMocks());

/** Also gives how many loops the device repeated by itself. */
function expectAsEager(fn, ...args) {
  const expected = fn(...args);
  const repeat = jest.spyOn(WasmExecutable.prototype, "repeat");
  expectClose(tf.trace(fn)(...args), expected);
  return repeat.mock.results.filter(({ type }) => type === "return").length;
}

const upTo = (n, turn, initial) =>
  tf.whileLoop(
    ([i]) => i.less(n),
    ([i, value]) => [i.add(1), turn(i, value)],
    [ints(0), initial],
  )[1];

const doubled = (t, n, rows = tf.TensorList.from(t)) =>
  upTo(n, (i, list) => list.set(i, rows.get(i).mul(2)), tf.TensorList.reserve(tf.spec([5]), 7));

test.each([
  ["scan", (t) => tf.scan((a, row) => a.mul(0.5).add(row), t, tf.ones([5]), { reverse: true })],
  ["mapFn", (t) => tf.mapFn(([a, b]) => a.softmax().mul(b).sum(), [t, t.neg()])],
  ["a loop that leaves items unset", (t) => doubled(t, 4).stack()],
  [
    "a list that is used further",
    (t) =>
      doubled(t, 7)
        .push(tf.ones([5]))
        .pop()[0]
        .get(3),
  ],
])("%s is repeated by the device", (_, fn) => {
  expect(expectAsEager(fn, x)).toBe(1);
});

test("a loop that reads what it sets, or sets a list that has items, is still right", () => {
  const from = tf.TensorList.from;
  expectAsEager((t) => upTo(8, (i, l) => l.set(i.add(1), l.get(i).add(1)), from(t)).stack(), x);
  expectAsEager((t) => upTo(3, (i, l) => l.set(i, tf.zeros([5])), from(t)).stack(), x);
});

test("an index out of range is the list's error", () => {
  const f = tf.trace((t, n) => doubled(t, n).stack());
  expectError(() => f(x, ints(8)), "INVALID_ARGUMENT", "TensorListSetItem", "index 7");
  expectError(() => f(sample([3, 5]), ints(4)), "INVALID_ARGUMENT", "TensorListGetItem", "index 3");
});

test("a carried tensor is updated in place, but not its first value, nor while it is read", () => {
  const before = x.toArray();
  const write = (t, i, row) => tf.tensorScatterNdUpdate(t, i.reshape([1, 1]), row.expandDims(0));
  expectAsEager((t) => upTo(9, (i, y) => write(y, i, tf.ones([5])), t), x);
  expectAsEager((t) => upTo(9, (i, y) => write(y, i, tf.reverse(y.gather(i), [0])), t), x);
  expectAsEager((t) => upTo(9, (i, y) => write(y, i, tf.ones([5])).add(y.max()), t), x);
  expect(x.toArray()).toEqual(before);
});
