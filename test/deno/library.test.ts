/** The built package under Deno. jest tests the details; these take each layer once. */
import assert from "node:assert/strict";
import { inspect } from "node:util";
import * as tf from "tracefn";
import { type Tensor, trace } from "tracefn";

Deno.test("ops run eagerly", async () => {
  const x = tf.tensor([1, 2, 3, 4], { shape: [2, 2] });
  assert.deepEqual(await x.matmul(x).add(1).data(), Float32Array.of(8, 11, 16, 23));
  assert.equal(x.cast("int64").sum().item<bigint>(), 10n);
});

Deno.test("a tensor prints its values", () => {
  for (const print of [Deno.inspect, inspect]) {
    assert.match(print(tf.tensor([1.5, 2.5])), /float32[^]*1\.5, 2\.5/);
  }
});

Deno.test("@trace traces a method once, and keeps its effects", () => {
  class Accumulator {
    total = new tf.Variable(0);

    @trace({ signature: [tf.spec([null])] })
    add(values: Tensor): Tensor {
      return this.total.assignAdd(values.sum()).read();
    }
  }
  const accumulator = new Accumulator();
  assert.equal(accumulator.add(tf.tensor([1, 2])).item(), 3);
  assert.equal(accumulator.add(tf.tensor([3, 4, 5])).item(), 15);
  assert.equal(trace(accumulator.add).traceCount, 1);
});

Deno.test("gradients are right, eager and traced", () => {
  const cubes = tf.valueAndGrad((x: Tensor) => x.square().mul(x).sum());
  for (const fn of [cubes, trace(cubes)]) {
    const [value, gradient] = fn(tf.tensor([1, -2]));
    assert.deepEqual([value.item(), gradient.toArray()], [-7, [3, 12]]);
  }
});

Deno.test("a traced loop turns as often as each call asks", () => {
  const powerAbove = trace((limit: Tensor) =>
    tf.whileLoop(
      (power) => power.lessEqual(limit),
      (power) => power.mul(2),
      tf.tensor(1),
    ),
  );
  assert.equal(powerAbove(tf.tensor(5)).item(), 8);
  assert.equal(powerAbove(tf.tensor(1000)).item(), 1024);
});

Deno.test("an exported function can be imported", () => {
  const hypot = trace((a: Tensor, b: Tensor) => a.square().add(b.square()).sqrt());
  const bytes = tf.exportFunction(hypot.concrete(tf.spec([null]), tf.spec([null])));
  const result = tf.importFunction(bytes)(tf.tensor([3, 5]), tf.tensor([4, 12])) as Tensor;
  assert.deepEqual(result.toArray(), [5, 13]);
});

Deno.test("a mistake names the user's line, and the next call works", () => {
  const add = trace((x: Tensor) => x.add(tf.zeros([3])));
  assert.throws(() => add(tf.ones([2])), {
    code: "INVALID_ARGUMENT",
    message: /library\.test\.ts:\d+/,
  });
  assert.deepEqual(add(tf.ones([3])).toArray(), [1, 1, 1]);
});
