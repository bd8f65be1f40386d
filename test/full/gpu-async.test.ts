/** Asynchronous calls and replicas, with a GPU beside the CPU. */
import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { ints } from "../support/data.js";
import { expectClose } from "../support/expect.js";

const onGpu = <T>(fn: () => T) => tf.withDevice("gpu", fn);

test("calls keep their order, also against a synchronous read", async () => {
  const v = onGpu(() => new tf.Variable(tf.zeros([4096])));
  const step = tf.trace((digit) => v.assign(v.mul(10).add(digit)).max());
  const first = await step.async(tf.tensor(1));
  const calls = [2, 3].map((digit) => step.async(tf.tensor(digit)));
  await new Promise(setImmediate);
  expect([first.device, v.min().item()]).toEqual(["gpu", 123]);
  expect((await Promise.all(calls)).map((x) => x.item())).toEqual([12, 123]);
});

test("a failed check rejects its call, and what the GPU lacks runs on the CPU", async () => {
  const pick = tf.trace((x, i) => tf.gather(x, i).cast("float64").mul(2).cast("float32"));
  const x = tf.tensor([1, 2]);
  const [bad, good] = [7, 1].map((i) => onGpu(() => pick.async(x, ints(i))));
  await expect(bad).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  expect((await good).item()).toBe(4);
});

test("an endless loop is cancelled, and its variable restored", async () => {
  const v = new tf.Variable([1, 2]);
  const spin = tf.trace((x) =>
    tf.whileLoop(
      (y) => y.greater(0),
      (y) => (v.assignAdd([1, 1]), y.abs()),
      x,
    ),
  );
  const call = onGpu(() => spin.async(tf.tensor(1), { signal: AbortSignal.timeout(500) }));
  await expect(call).rejects.toMatchObject({ code: "CANCELLED" });
  expect([...(await v.data())]).toEqual([1, 2]);
});

test("replicas on the GPU and the CPU meet", async () => {
  const replicas = new tf.ParallelDevice(["gpu", "cpu"]);
  const w = tf.withDevice(replicas.name, () => new tf.Variable([0, 0]));
  const step = tf.trace((x) => void w.assignAdd(tf.allReduce(x.square(), { reduction: "mean" })));
  const x = replicas.pack([tf.tensor([1, 2]), tf.tensor([3, 4])]);
  step(x);
  await step.async(x);
  const parts = replicas.unpack(w);
  expect(parts.map(({ device }) => device)).toEqual(["gpu", "cpu"]);
  for (const part of parts) expectClose(part, [10, 20]);
});
