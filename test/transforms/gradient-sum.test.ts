import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";

const ROWS = 50;
const values = () => tf.range(0, ROWS * 2, { dtype: "float32" }).reshape([ROWS, 2]);

/** Lookups of each rank and index dtype, one of them empty, with rows 3 and 7 read several times. */
function lookups(table, ids) {
  return tf
    .gather(table, ids)
    .sum()
    .add(tf.gather(table, 3).sum().mul(10))
    .add(tf.gather(table, [7n, 7n], { axis: -2 }).sum().mul(100))
    .add(tf.gather(table, tf.zeros([0, 4], { dtype: "int32" })).sum());
}
const ids = () => tf.tensor([3, 4, 7, 3], { shape: [2, 2], dtype: "int32" });
const counts = { 3: 12, 4: 1, 7: 201 };
const expected = (extra = 0) =>
  Array.from({ length: ROWS }, (_, row) => Array(2).fill((counts[row] ?? 0) + extra));

describe("the gradient of many lookups in one table", () => {
  test.each([
    ["eagerly", (f) => f],
    ["traced", (f) => tf.trace(f)],
    [
      "with unknown sizes",
      (f) => tf.trace(f, { signature: [tf.spec([null, null]), tf.spec([null, null], "int32")] }),
    ],
    [
      "with unknown ranks",
      (f) => tf.trace(f, { signature: [tf.spec(null), tf.spec(null, "int32")] }),
    ],
  ])("is right %s, beside a dense use too", (_, wrap) => {
    expect(wrap(tf.grad(lookups))(values(), ids()).toArray()).toEqual(expected());
    const tied = (table, ids) => lookups(table, ids).add(table.sum());
    expect(wrap(tf.grad(tied))(values(), ids()).toArray()).toEqual(expected(1));
  });

  test("is one scatter, over all the reads of a variable", () => {
    const table = new tf.Variable(values());
    const context = new tf.TracingContext();
    context.run(() => tf.grad(lookups)(table, ids()));
    const ops = context.nodes.map(({ op }) => op.name);
    expect(ops.filter((op) => op === "UnsortedSegmentSum" || op === "AddN")).toHaveLength(1);
    expect(tf.grad(lookups)(table, ids()).toArray()).toEqual(expected());
  });

  test("reaches both a variable and a read of it", () => {
    const table = new tf.Variable(values());
    const tape = new tf.GradientTape();
    const read = tape.record(() => table.read());
    const loss = tape.record(() => lookups(read, ids()).add(table.sum()));
    const gradients = tape.gradient(loss, [read, table]).map((x) => x.toArray());
    expect(gradients).toEqual([expected(), expected(1)]);
  });

  test("is itself differentiable", () => {
    const cubes = (x) =>
      tf
        .gather(x, 1)
        .pow(3)
        .add(tf.gather(x, [1, 2]).pow(3).sum());
    const second = tf.grad((x) => tf.grad(cubes)(x).sum());
    expect(second(tf.tensor([1, 2, 3, 4])).toArray()).toEqual([0, 24, 18, 0]);
  });
});
