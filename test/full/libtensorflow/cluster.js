/** Worker processes and their clients, which the tests hand on from one to the next. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import * as tf from "tracefn";
import { localSpec, startWorker, stopWorker } from "../../../scripts/local-workers.js";
import { RUNTIMES } from "../../../scripts/toolchains.js";
import { assertClose } from "./close.js";

const spec = localSpec(2);
const startWorkers = () => spec.worker.map((_, i) => startWorker(spec, i));
const options = { trustedNetwork: true, timeoutMs: 5000, startupTimeoutMs: 240_000 };
const checkpoint = mkdtempSync(join(tmpdir(), "tracefn-"));
const SECOND_IS_LOST = {
  code: /UNAVAILABLE|DEADLINE_EXCEEDED/,
  message: /task:1 \(127.0.0.1:2223\)/,
};

let workers = startWorkers();
const cluster = await tf.connectCluster(spec, options);
const [first, second] = cluster.devices;

after(async () => {
  await Promise.all(workers.map(stopWorker));
  rmSync(checkpoint, { recursive: true });
});

function classifier() {
  tf.setSeed(3);
  const weights = (shape) => new tf.Variable(tf.randomNormal(shape, { stddev: 0.05 }));
  const model = { hidden: weights([784, 32]), bias: weights([32]), output: weights([32, 10]) };
  const loss = (images, labels) => {
    const logits = images.matmul(model.hidden).add(model.bias).tanh().matmul(model.output);
    return tf.logSoftmax(logits).mul(tf.oneHot(labels, 10)).sum({ axis: 1 }).mean().neg();
  };
  return { model, loss, optimizer: new tf.SGD({ learningRate: 0.1, momentum: 0.9 }) };
}

test("tensors, variables and functions live on workers", async () => {
  const x = tf.tensor([1, 2, 3]);
  const total = tf.withDevice(second, () => new tf.Variable(x));
  const add = tf.trace((a) => total.assignAdd(a).sum(), { jitCompile: true });
  const doubled = x.to(first).mul(2);
  assert.equal(doubled.device, first);
  assert.equal(tf.withDevice("/job:worker/task:1", () => add(doubled)).item(), 18);
  assert.equal(total.device, second);
  assert.throws(() => tf.gather(doubled, 5), { code: "INVALID_ARGUMENT" });
  assert.deepEqual(Object.values(await cluster.checkAlive()), [true, true]);
});

test("two workers train as one process does, though one is killed midway", async () => {
  const batches = Array.from({ length: 12 }, () => [
    tf.randomUniform([33, 784]),
    tf.randomUniform([33], { maxval: 10, dtype: "int32" }),
  ]);
  const alone = classifier();
  for (const batch of batches) alone.optimizer.minimize(() => alone.loss(...batch), alone.model);

  const { loss, ...parts } = classifier();
  const { devices } = cluster;
  const trainer = await tf.dataParallel(loss, {
    ...parts,
    devices,
    checkpoint,
    checkpointEvery: 4,
  });
  while (trainer.steps < 6) await trainer.step(...batches[trainer.steps]);
  await stopWorker(workers[1]);
  await assert.rejects(trainer.step(...batches[6]), SECOND_IS_LOST);
  assert.deepEqual(Object.values(await cluster.checkAlive()), [true, false]);

  await stopWorker(workers[0]);
  workers = startWorkers();
  await cluster.update();
  await trainer.restore();
  assert.equal(trainer.steps, 4);
  while (trainer.steps < batches.length) await trainer.step(...batches[trainer.steps]);
  for (const name in alone.model) assertClose(parts.model[name], alone.model[name]);
});

test("a frozen worker is named, and the others go on", async () => {
  const [kept, remote] = [first, second].map((device) => tf.tensor([1, 2]).to(device).add(1));
  workers[1].kill("SIGSTOP");
  while (!readFileSync(`/proc/${workers[1].pid}/stat`, "utf8").includes(") T ")) await delay(10);
  assert.throws(() => remote.add(1), SECOND_IS_LOST);
  assert.throws(() => remote.toArray(), SECOND_IS_LOST);
  assert.deepEqual(kept.add(1).toArray(), [3, 4]);
  await stopWorker(workers[1]);
});

test("workers can be removed and added", async () => {
  const kept = tf.tensor(1).to(first).add(1);
  await cluster.update({ worker: [spec.worker[0]] });
  assert.throws(() => kept.to(second), { code: "NOT_FOUND" });
  workers[1] = startWorker(spec, 1);
  await cluster.update(spec);
  assert.equal(kept.to(second).add(1).item(), 3);
});

test("clients share named variables, or keep them apart", async () => {
  const count = cluster.sharedVariable("count", 1);
  count.assignAdd(2);
  for (const [isolate, expected] of [
    [false, 3],
    [true, 0],
  ]) {
    const other = await tf.connectCluster(spec, { ...options, isolate });
    const theirs = other.sharedVariable("count", 0);
    assert.equal(theirs.read().item(), expected);
    assert.equal(cluster.sharedVariable("count", 0).read().item(), 3);
    other.close();
    assert.throws(() => theirs.read(), { code: "FAILED_PRECONDITION" });
  }
  assert.equal(count.read().to(second).add(1).item(), 4);
  assert.throws(() => cluster.sharedVariable("count", [0, 0]), /"count" is float32\[\]/);
});

test("Deno can be a client", async () => {
  const program = fileURLToPath(new URL("client.js", import.meta.url));
  const env = { ...process.env, TF_CONFIG: JSON.stringify({ cluster: spec }) };
  const { stdout } = await promisify(execFile)(process.execPath, [...RUNTIMES.Deno, program], {
    env,
  });
  assert.equal(stdout, "done\n");
});

test("a worker that never starts is named", async () => {
  const connecting = tf.connectCluster(localSpec(1, 2300), { ...options, startupTimeoutMs: 300 });
  await assert.rejects(connecting, { code: "DEADLINE_EXCEEDED", message: /127.0.0.1:2300/ });
});

test("tasks that run the same program meet in collectives", async () => {
  const program = fileURLToPath(new URL("task.js", import.meta.url));
  const run = (index) => {
    const TF_CONFIG = JSON.stringify({
      cluster: localSpec(3, 2400),
      task: { type: "worker", index },
    });
    return promisify(execFile)(process.execPath, [program], { env: { ...process.env, TF_CONFIG } });
  };
  for (const { stdout } of await Promise.all([0, 1, 2].map(run))) assert.equal(stdout, "done\n");
});
