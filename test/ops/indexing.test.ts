import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/indexing.js";
import { testCases } from "../support/case.js";
import { ints, sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

const matrix = sample([2, 3]);

test("a range takes what Array's slice does, at every step", () => {
  const items = [0, 1, 2, 3, 4];
  const x = ints(items);
  const bounds = [undefined, -7, -5, -2, 0, 3, 5, 7];
  const mirrored = (bound) => (bound === undefined ? bound : -1 - bound);
  for (const [start, stop] of bounds.flatMap((a) => bounds.map((b) => [a, b]))) {
    for (const step of [1, 3]) {
      const want = items.slice(start, stop).filter((_, i) => i % step === 0);
      expect(x.at([start, stop, step]).toArray()).toEqual(want);
      const backwards = x.at([mirrored(start), mirrored(stop), -step]);
      expect(backwards.toArray()).toEqual(want.map((item) => 4 - item));
    }
  }
});

test("a gathered row that is used twice gets both gradients", () => {
  expectClose(tf.grad((x: tf.Tensor) => x.gather([0, 2, 0]).sum())(sample([3])), [2, 0, 1]);
});

test("a scatter leaves its input as it was", () => {
  const x = tf.tensor([1, 2]);
  const update = tf.trace((y: tf.Tensor) => tf.tensorScatterNdUpdate(y, [[0]], [5]));
  expectClose(update(x), [5, 2]);
  expectClose(x, [1, 2]);
});

test("ties in a scattered maximum share the gradient", () => {
  const loss = (updates) => tf.tensorScatterNdMax([1, 0], [[0], [0], [1]], updates).sum();
  expectClose(tf.grad(loss)(tf.tensor([1, 1, 2])), [1 / 3, 1 / 3, 1]);
});

test.each(["float16", "float64", "uint8", "int32", "uint64"] as const)(
  "unique, setdiff1d and where agree with Set and filter on %s",
  (dtype) => {
    const whole = (length, high) => sample([length], { low: 0, high, dtype: "int32" }).cast(dtype);
    const [x, y] = [whole(3001, 200), whole(50, 100)];
    const [xs, ys] = [x.toArray<number[]>(), y.toArray<number[]>()];
    const { values, indices } = tf.unique(x);
    expect(values.toArray()).toEqual([...new Set(xs)]);
    expectClose(values.gather(indices), x, 0);
    expect(tf.setdiff1d(x, y).values.toArray()).toEqual(xs.filter((item) => !ys.includes(item)));
    expect(tf.where(x).toArray()).toEqual(xs.flatMap((item, i) => (item ? [[BigInt(i)]] : [])));
  },
);

test("results whose size depends on data may be empty", () => {
  expect(tf.where([[false], [false]]).shape).toEqual([0, 2]);
  expect(tf.where(tf.zeros([0, 3])).shape).toEqual([0, 2]);
  expect(tf.where(true).shape).toEqual([1, 0]);
  expect(tf.unique([]).values.shape).toEqual([0]);
  expect(tf.setdiff1d([1], [1]).indices.shape).toEqual([0]);
  expect(tf.booleanMask(matrix, [false, false]).shape).toEqual([0, 3]);
});

describe("an index that is out of range fails the call, and the next one works", () => {
  const point = (i) => i.reshape([1, 1]);
  const rows: [string, (x: tf.Tensor, i: tf.Tensor) => tf.Tensor][] = [
    ["GatherV2", (x, i) => x.gather(i)],
    ["GatherNd", (x, i) => tf.gatherNd(x, point(i))],
    ["ScatterNd", (x, i) => tf.scatterNd(point(i), x.at([0, 1]), [2, 3])],
    ["TensorScatterUpdate", (x, i) => tf.tensorScatterNdUpdate(x, point(i), x.at([0, 1]))],
  ];
  test.each(rows)("%s", (op, fn) => {
    for (const run of [fn, tf.trace(fn)]) {
      for (const index of [-1n, 2n, 2n ** 32n]) {
        expectError(() => run(matrix, tf.tensor(index)), "INVALID_ARGUMENT", op, `index ${index}`);
      }
      expect(run(matrix, tf.tensor(1n)).dtype).toBe("float32");
    }
  });
});

describe("bad input", () => {
  const masked = tf.trace(tf.booleanMask, {
    signature: [tf.spec([null]), tf.spec([null], "bool")],
  });
  // prettier-ignore
  const rows: [string, () => unknown, string][] = [
    ["Slice", () => matrix.slice([1, 0], [2, 1]), "does not fit in [2, 3]"],
    ["Slice", () => matrix.slice([0], [1]), "for each axis"],
    ["StridedSlice", () => matrix.at(2), "index 2"],
    ["StridedSlice", () => matrix.at(0, -4), "index -4"],
    ["StridedSlice", () => matrix.at([0, 1, 0]), "must not be 0"],
    ["StridedSlice", () => tf.stridedSlice(matrix, [0], [1, 1]), "lengths"],
    ["at", () => matrix.at(0, 0, 0), "3 axes"],
    ["StridedSlice", () => tf.trace((x) => x.at(ints(0), ":", ":"), { signature: [tf.spec(null)] })(matrix), "are indexed"],
    ["at", () => matrix.at("...", "..."), "one ellipsis"],
    ["at", () => matrix.at(0.5), "entry 0 is 0.5"],
    ["at", () => matrix.at(matrix.greater(0)), "booleanMask"],
    ["at", () => matrix.at(ints([0]), ints([1])), "gatherNd"],
    ["GatherV2", () => matrix.at(ints(-3)), "index -3"],
    ["GatherV2", () => tf.zeros([0, 2]).gather([0]), "index 0"],
    ["GatherV2", () => matrix.gather([[0]], { batchDims: 1 }), "batch sizes"],
    ["GatherV2", () => matrix.gather([0, 1], { batchDims: 1, axis: 0 }), "batch axes"],
    ["GatherV2", () => matrix.gather(matrix), "float32"],
    ["GatherNd", () => tf.gatherNd(matrix, [0, 0, 0]), "name 3 axes"],
    ["GatherNd", () => tf.gatherNd(matrix, [[0, 3]]), "index 3"],
    ["ScatterNd", () => tf.scatterNd([[0]], [1, 2], [4]), "must have shape [1]"],
    ["OneHot", () => tf.oneHot([0], -1), "negative"],
    ["DynamicStitch", () => tf.dynamicStitch([[-1]], [[1]]), "index -1"],
    ["DynamicStitch", () => tf.dynamicStitch([[0, 1]], [[1]]), "must start with"],
    ["booleanMask", () => tf.booleanMask(matrix, [true]), "does not match [2, 3]"],
    ["Select", () => masked(sample([3]), tf.tensor([true])), "[1]"],
    ["Unique", () => tf.unique(matrix), "rank 1"],
  ];
  test.each(rows)("%s %#", (op, action, reason) => {
    expectError(action, "INVALID_ARGUMENT", `${op}: `, reason);
  });
});
