/** What the machine can do in WASM, on all threads, and how near a large matmul comes. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import * as tf from "tracefn";
import { total, withValues } from "./data.js";
import { PAUSE_MS } from "./engines.js";
import { printTable } from "./report.js";
import { inRounds, median, timeRepeatedly } from "./timing.js";
import { SQUARE_MATMUL } from "./workloads.js";

/** A timer of operations a second. The operands stay in the engine, so that no copy counts. */
function matmulTimer() {
  const { inputs } = withValues(SQUARE_MATMUL);
  const [a, b] = [inputs.a, inputs.b].map(({ shape, data }) => tf.tensor(data, { shape }));
  const [matmul, [size]] = [tf.trace((a, b) => a.matmul(b)), a.shape];
  const lastRow = [...inputs.a.data.subarray(-size)];
  const corner = total(lastRow.map((value, k) => value * inputs.b.data[k * size + size - 1]));
  assert.ok(Math.abs(matmul(a, b).dataSync().at(-1) - corner) < 1e-3, "the product is wrong");
  return async () =>
    (2 * size ** 3) / ((await timeRepeatedly(() => matmul(a, b).dispose())) / 1000);
}

/** Gives the matmul's share of the peak of arithmetic. */
export async function machinePeak({ rounds, threads }) {
  tf.configure({ threads });
  const script = new URL("peak-worker.js", import.meta.url);
  const workers = Array.from({ length: threads }, () => new Worker(script));
  const onAllThreads = (work) => async () => {
    await sleep(PAUSE_MS);
    const replies = workers.map((worker) => once(worker, "message"));
    for (const worker of workers) worker.postMessage(work);
    return total((await Promise.all(replies)).flat());
  };
  const timers = [...["separate", "fused", "copying"].map(onAllThreads), matmulTimer()];
  const [separate, fused, copying, matmul] = (await inRounds(rounds, timers)).map(median);
  await Promise.all(workers.map((worker) => worker.terminate()));

  const peak = Math.max(separate, fused);
  const giga = (rate, unit) => `${(rate / 1e9).toFixed(1)} G${unit}/s`;
  printTable(
    "The machine, on all threads",
    ["", "rate"],
    [
      ["Peak of WASM SIMD arithmetic", giga(peak, "FLOP")],
      [`tracefn's ${SQUARE_MATMUL.name}, without copies`, giga(matmul, "FLOP")],
      ["Copying memory", giga(copying, "B")],
    ],
  );
  return matmul / peak;
}
