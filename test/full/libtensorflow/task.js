/** One of three processes that run the same program. */
import assert from "node:assert/strict";
import * as tf from "tracefn";
import { requireLoopbackOnly } from "../../../scripts/loopback-only.js";

requireLoopbackOnly();
const task = await tf.joinCluster(undefined, { trustedNetwork: true, timeoutMs: 120_000 });
const { rank } = task;
const own = tf.tensor([rank + 1]);
const expect = (tensor, values) => assert.deepEqual(tensor.toArray(), values);
const onTask = (fn) => (x) => tf.withDevice(task.device, () => fn(x));

expect(tf.replicaId(), rank);
expect(task.allGather(tf.fill([rank], rank)), [1, 2, 2]);
expect(task.allGather(tf.zeros([rank, 0])), [[], [], []]);
expect(task.allGather(own.greater(2)), [false, false, true]);
expect(task.allReduce(own.cast("float16")), [6]);
assert.throws(() => task.broadcastFrom(own, 3), /from 0 to 2/);

// Each gradient is that of the sum of all the tasks' results.
for (const [fn, value, gradient] of [
  [(x) => task.allReduce(x.square(), { reduction: "mean" }).mul(3), 14, 6 * (rank + 1)],
  [(x) => tf.allReduce(x, { reduction: "max" }), 3, rank === 2 ? 3 : 0],
  [(x) => task.allGather(x).mul([1, 10, 100]), 321, 3 * 10 ** rank],
  [(x) => task.broadcastFrom(x, 1), 2, rank === 1 ? 3 : 0],
]) {
  const both = (f) => (x) =>
    tf.stack(
      tf
        .valueAndGrad((y) => f(y).sum())(x)
        .map((y) => y.sum()),
    );
  const traced = tf.trace(both(fn));
  for (const run of [both(fn), both(tf.trace(fn)), traced, onTask(traced), onTask(traced.async)]) {
    expect(await run(own), [value, gradient]);
  }
}

const doubled = tf.trace((x) =>
  tf.whileLoop(
    (y) => tf.allReduce(y.sum()).less(20),
    (y) => y.mul(2),
    x,
  ),
);
expect(await doubled.async(own), [4 * (rank + 1)]);

const replicas = new tf.ParallelDevice(["cpu", "cpu"]);
const packed = replicas.pack([own, own.mul(10)]);
expect(task.allReduce(tf.allReduce(packed)), [66]);
expect(replicas.unpack(task.allReduce(packed))[1], [60]);
console.log("done");
