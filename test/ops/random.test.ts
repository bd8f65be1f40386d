import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/random.js";
import { testCases } from "../support/case.js";
import { ints } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

/** The results of two calls after a seed. */
function twice(fn: (...args: never[]) => tf.Tensor, ...args) {
  tf.setSeed(1);
  return [0, 1].map(() => fn(...(args as never[])).toArray());
}

test("randomShuffle keeps rows whole, and draws every order, eager as traced", () => {
  const rows = ints([
    [0, 10],
    [1, 11],
    [2, 12],
  ]);
  const traced = tf.trace(tf.randomShuffle, { signature: [tf.spec([null, 2], "int32")] });
  expect(twice(traced, rows)).toEqual(twice(tf.randomShuffle, rows));
  const draws = Array.from({ length: 60 }, () => traced(rows).toArray());
  for (const draw of draws) expect([...draw].sort()).toEqual(rows.toArray());
  expect(new Set(draws.map(String)).size).toBe(6);
  expect(tf.randomShuffle(3).item()).toBe(3);
  expect(tf.randomShuffle([]).shape).toEqual([0]);
});

describe("the random state", () => {
  test("is not made by the trace that draws first", () => {
    const draw = tf.trace(() => tf.randomUniform([4]));
    expect(draw().toArray()).not.toEqual(draw().toArray());
    expect(draw.traceCount).toBe(1);
  });

  test("advances as TensorFlow's Generator with the seed as its key", () => {
    tf.setSeed(42);
    expectClose(tf.randomUniform([3]), [0.8354591, 0.9162973, 0.49464953], 0);
    expectClose(tf.randomNormal([2]), [0.13741596, 1.4108056]);
    expectClose(tf.truncatedNormal([2]), [0.14425981, 1.5061684]);
    expectClose(tf.randomUniform([3], { maxval: 100, dtype: "int32" }), [55, 16, 82]);
  });

  test("gives the same numbers eager, traced before the seed, and imported", () => {
    const noisy = (x) => tf.dropout(x, 0.5).add(tf.randomUniform(tf.shape(x)));
    const concrete = tf.trace(noisy).concrete(tf.spec([null]));
    const imported = tf.importFunction(tf.exportFunction(concrete));
    const x = tf.ones([9]);
    const eager = twice(noisy, x);
    expect(eager[0]).not.toEqual(eager[1]);
    expect(twice(concrete, x)).toEqual(eager);
    expect(twice(imported, x)).toEqual(eager);
  });

  test("advances for a draw that is not used", () => {
    const second = () => (tf.randomNormal([2]), tf.randomUniform([2]));
    expect(twice(tf.trace(second))).toEqual(twice(second));
  });

  test("gives new numbers in each branch and each turn of a loop", () => {
    const draw = () => tf.randomUniform([]);
    const program = () => {
      const branches = [true, false].map((flag) => tf.cond(tf.tensor(flag), draw, draw));
      return tf.concat([tf.stack(branches), tf.mapFn(draw, tf.zeros([2]))], 0);
    };
    const draws = twice(tf.trace(program));
    expect(new Set(draws.flat()).size).toBe(8);
    expect(draws).toEqual(twice(program));
  });

  test("initialises a variable under a trace once", () => {
    let weights;
    const read = tf.trace(() => (weights ??= new tf.Variable(tf.randomUniform([3]))).read());
    const [first] = twice(() => tf.randomUniform([3]));
    expect(twice(read)).toEqual([first, first]);
  });

  test("can be replaced in an import", () => {
    const bytes = tf.exportFunction(tf.trace(() => tf.randomUniform([3])).concrete());
    const random_state = new tf.Variable([-3n, 5n, 7n]);
    tf.importFunction(bytes, { resources: { random_state } })();
    expect(random_state.toArray()).toEqual([765n, 6n, 7n]);
  });
});

test("the numbers do not depend on the thread count", () => {
  const [one, several] = [1, 3].map((threads) => {
    tf.configure({ threads });
    return tf.statelessTruncatedNormal([100_003], [1, 2]);
  });
  expect(one.equal(several).all().item()).toBe(true);
  expect(one.abs().max().item()).toBeLessThan(2);
});

test.each([
  [
    [2n ** 32n - 2n, 0n],
    [3130586148, 1915081150, 3339848308, 3444914723, 4236977318],
  ],
  [
    [-3n, 2n ** 32n - 1n],
    [3240636362, 80438299, 2767707442, 3665613145, 608281940],
  ],
  [
    [-1n, -1n],
    [3785802689, 3616162224, 1844306602, 977560051, 4039316528],
  ],
])("the counter carries as in TensorFlow (%#)", (counter, want) => {
  const stream = [[9n], counter].map((words) => tf.tensor(BigUint64Array.from(words)));
  const inputs = [ints([20]), ...stream, ints(1)];
  const [bits] = tf
    .currentContext()
    .execute("StatelessRandomUniformFullIntV2", inputs, { dtype: "uint32" });
  expect([...bits.dataSync()].filter((_, i) => i % 4 === 0)).toEqual(want);
});

test.each([
  [() => tf.randomUniform([2], { minval: 3, maxval: 3, dtype: "int32" }), "are 3 and 3"],
  [() => tf.randomUniform([2], { minval: 3, dtype: "int32" }), "need a maxval"],
  [() => tf.randomUniform([2], { maxval: ints(3), dtype: "int64" }), "must be int64"],
  [() => tf.randomUniform([-2]), "[-2] is no shape"],
  [() => tf.randomNormal([2], { dtype: "int32" }), '"float32"'],
  [() => tf.statelessRandomNormal([2], [1, 2, 3]), "[3] and [2]"],
  [() => tf.dropout([1], 1), "dropout: the rate"],
  [() => tf.dropout(ints([1]), 0), 'is "int32"'],
  [() => tf.setSeed(0.5), "setSeed: the seed must be an integer"],
])("refuses %s", (action, message) => {
  expectError(action, "INVALID_ARGUMENT", message);
});
