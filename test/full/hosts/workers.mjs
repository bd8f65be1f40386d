import { once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import * as tf from "tracefn";
import exercise from "./exercise.cjs";

if (isMainThread) {
  const outcomes = ["finishes", "finishes", "is endless"].map(async (kind) => {
    const worker = new Worker(new URL(import.meta.url), { workerData: kind });
    const [[message], exit] = [await once(worker, "message"), once(worker, "exit")];
    if (kind === "is endless") void worker.terminate();
    await exit;
    return message;
  });
  console.log(...(await Promise.all(outcomes)));
} else if (workerData === "finishes") {
  parentPort.postMessage(await exercise(tf));
} else {
  // Its own pool, its deputy and the deputy's pool are all at work when it ends.
  tf.configure({ threads: 2 });
  const x = tf.ones([256, 256]);
  const step = (y) => y.matmul(x).tanh();
  void tf.trace(() => tf.whileLoop((y) => y.max().less(2), step, x)).async();
  setTimeout(() => {
    parentPort.postMessage("terminated");
    for (;;) step(x);
  }, 500);
}
