import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";

const count = (length, from = 0) => Array.from({ length }, (_, i) => from + i);

test("a result keeps its values through later runs, on either side of the tiny size", () => {
  const next = tf.trace((x) => x.add(1));
  for (const length of [0, 1, 15, 16, 17]) {
    const results = [tf.tensor(count(length))];
    for (let i = 0; i < 3; i++) results.push(next(results[i]));
    expect(results.map((x) => x.toArray())).toEqual(count(4).map((i) => count(length, i)));
  }
});

test("a plan may have more tiny buffers than the stage has slots", () => {
  const inputs = count(700).map((i) => tf.tensor([i, -i]));
  const results = tf.trace((all) => all.map((x) => x.add(x)))(inputs);
  expect(results.map((x) => x.toArray())).toEqual(count(700).map((i) => [2 * i, -2 * i]));
});

test("what is read from a tiny tensor is a copy of its own", () => {
  const x = tf.tensor([1, 2]).neg();
  const first = x.dataSync();
  tf.tensor([7, 8]).dataSync();
  x.dataSync().fill(0);
  expect([[...first], x.toArray(), first.buffer.byteLength]).toEqual([[-1, -2], [-1, -2], 8]);
});

test("a tiny variable passes between synchronous and asynchronous calls", async () => {
  const total = new tf.Variable([1, 2]);
  const double = tf.trace(() => void total.assign(total.add(total)));
  double();
  await double.async();
  double();
  expect(total.toArray()).toEqual([8, 16]);
});
