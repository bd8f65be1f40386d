import { expect, test } from "@jest/globals";
import { decodeHalf, encodeHalf } from "../../src/abstract/half.js";
import * as tf from "../../src/index.js";
import { expectError } from "../support/expect.js";

test("JSON holds a tensor's values, and loses none that it has no number for", () => {
  const tensors = {
    floats: tf.tensor([[1.5, NaN, -Infinity]]),
    wide: tf.tensor([7n, 2n ** 53n]),
    flag: new tf.Variable(true),
  };
  expect(JSON.parse(JSON.stringify(tensors))).toEqual({
    floats: [[1.5, "NaN", "-Infinity"]],
    wide: [7, "9007199254740992"],
    flag: true,
  });
});

test.each([
  [1.5, "float32", []],
  [[true, false], "bool", [2]],
  [[[1n], [2n]], "int64", [2, 1]],
  [[[], []], "float32", [2, 0]],
])("%p makes a tensor and comes back", (values, dtype, shape) => {
  const x = tf.tensor(values);
  expect([x.dtype, x.shape, x.toArray()]).toEqual([dtype, shape, values]);
});

test("a typed array keeps its type, and is copied both ways", async () => {
  const source = new Int16Array([9, 1, 2, 3, 4]).subarray(1);
  const x = tf.tensor(source, { shape: [2, 2] });
  source[0] = x.dataSync()[1] = (await x.data())[2] = 0;
  expect([x.dtype, x.toArray()]).toEqual([
    "int16",
    [
      [1, 2],
      [3, 4],
    ],
  ]);
  expect(tf.tensor([new Float64Array([1]), new Float64Array([2])]).dtype).toBe("float64");
});

test("a number takes the dtype of the tensor beside it, if it fits", () => {
  expect(tf.sub(1, tf.tensor(0.1, { dtype: "float64" })).item()).toBe(0.9);
  expect(
    tf
      .tensor(2n ** 60n)
      .add(1)
      .item(),
  ).toBe(2n ** 60n + 1n);
  expectError(() => tf.tensor(1n).mul(0.5), "INVALID_ARGUMENT", /^Mul: 0.5 does not fit int64/);
});

test.each([
  [() => tf.tensor([[1, 2], [3]]), "ragged: values[1]"],
  [() => tf.tensor([1, [2]]), "ragged: values[1]"],
  [() => tf.tensor([[1], 2]), "ragged: values[1]"],
  [() => tf.tensor([1, "2"]), 'values[1] is "2"'],
  [() => tf.tensor([1, undefined]), "values[1] is undefined"],
  [() => tf.tensor([1, true]), "mix float32 and bool"],
  [() => tf.tensor([tf.tensor(1)]), "stack()"],
  [() => tf.tensor([1, 2, 3], { shape: [2, 2] }), "holds 4 values, but 3"],
  [() => tf.tensor([1, 2], [2, 1]), "{ shape: [2, 1] }"],
  [() => tf.tensor([300], { dtype: "uint8" }), "300 does not fit uint8"],
  [() => tf.tensor([1], { dtype: "float" }), '"float" is no dtype'],
  [() => tf.tensor([1, 2]).item(), "toArray()"],
  [() => tf.spec([-1]), "no shape"],
])("bad values are refused: %#", (action, words) => {
  expectError(action, "INVALID_ARGUMENT", words, /tensor\.test\.ts:\d+/);
});

test("a disposed tensor is refused, and the tensors made from it stay whole", () => {
  const x = tf.tensor([1, 2]);
  const view = x.reshape([2, 1]);
  x.dispose();
  x.dispose();
  for (const use of [() => x.toArray(), () => x.neg(), () => tf.trace((t) => t)(x)]) {
    expectError(use, "FAILED_PRECONDITION", "float32[2]", "dispose()");
  }
  expect(view.toArray()).toEqual([[1], [2]]);
});

test("a shape cannot be changed through the array that reports it", () => {
  const x = tf.zeros([2]);
  expect(() => (x.shape as number[]).push(1)).toThrow(TypeError);
});

test.each(["float16", "bfloat16"] as const)("every %s decodes and encodes to itself", (dtype) => {
  const isFaithful = (bits) => {
    const value = decodeHalf(bits, dtype);
    return Number.isNaN(value) || encodeHalf(value, dtype) === bits;
  };
  expect(
    Array.from({ length: 65536 }, (_, bits) => bits).filter((bits) => !isFaithful(bits)),
  ).toEqual([]);
});

test("float16 rounds to even, and overflows to infinity", () => {
  const values = tf
    .tensor([2049, 2051, 65519, 65520, 2 ** -25, 0.1], { dtype: "float16" })
    .toArray();
  expect(values).toEqual([2048, 2052, 65504, Infinity, 0, 0.0999755859375]);
});
