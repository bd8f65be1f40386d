/** A data-parallel step on two workers over loopback, and from that an estimate for more machines. */
import * as tf from "../dist/index.js";
import { localSpec, startWorker, stopWorker } from "../scripts/local-workers.js";
import { formatBytes, formatTime, printTable } from "./report.js";
import { median } from "./timing.js";

const [WORKERS, SHARD, HIDDEN] = [2, 128, 512];
const [WARM_UP_STEPS, STEPS] = [5, 20];
/** What the estimate assumes of the network: 10 Gbit/s. */
const LINK_BYTES_PER_MS = 1.25e6;

/** The median compute and all-reduce times of a step of a classifier with that hidden layer. */
async function timeStep(devices, hidden) {
  const weights = (shape) => new tf.Variable(tf.randomNormal(shape, { stddev: 0.05 }));
  const model = { hidden: weights([784, hidden]), output: weights([hidden, 10]) };
  const loss = (x) =>
    tf.logSoftmax(x.matmul(model.hidden).relu().matmul(model.output)).mean().neg();
  const optimizer = new tf.SGD({ learningRate: 0.01 });
  const trainer = await tf.dataParallel(loss, { model, optimizer, devices });
  const [batch, reports] = [tf.randomUniform([WORKERS * SHARD, 784]), []];
  for (let i = 0; i < WARM_UP_STEPS + STEPS; i++) reports.push(await trainer.step(batch));
  const medianOf = (key) => median(reports.slice(WARM_UP_STEPS).map((report) => report[key]));
  return {
    compute: medianOf("computeMs"),
    allReduce: medianOf("allReduceMs"),
    bytes: 4 * 794 * hidden,
  };
}

const spec = localSpec(WORKERS);
const workers = spec.worker.map((_, i) => startWorker(spec, i, "--threads", "1"));
const { devices } = await tf.connectCluster(spec, { trustedNetwork: true });
const [tiny, full] = [await timeStep(devices, 1), await timeStep(devices, HIDDEN)];
await Promise.all(workers.map(stopWorker));

// A ring of n takes 2(n - 1) hops, and each member sends 2(n - 1) / n of the bytes: for two, all.
const hopMs = tiny.allReduce / 2;
const sendingMs = Math.max(full.allReduce - tiny.allReduce, full.bytes / LINK_BYTES_PER_MS);
const ringMs = (n) => 2 * (n - 1) * (hopMs + sendingMs / n);
const row = (label, allReduce) => [
  label,
  ...[full.compute, allReduce, full.compute + allReduce].map(formatTime),
];
printTable(
  `A cluster's step: ${formatBytes(full.bytes)} of gradients, ${SHARD} examples a worker`,
  ["Workers", "Compute", "All-reduce", "Step"],
  [
    row(`${WORKERS} on this machine, measured`, full.allReduce),
    ...[8, 64].map((n) => row(`${n} machines, estimated`, ringMs(n))),
  ],
);
console.log(
  "\nThe estimates take a ring at 10 Gbit/s at most, and leave out the client's own link.",
);
