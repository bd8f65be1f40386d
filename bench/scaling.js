/** tracefn alone: pairs of measurements whose ratio shows how a cost grows. */
import assert from "node:assert/strict";
import * as tf from "tracefn";
import { GRADIENT_STUDIES } from "./gradients.js";
import { LARGE_GRAPH_STUDY } from "./large-graphs.js";
import { formatRatio, formatTime, printTable } from "./report.js";
import { inRounds, median, timeOnce, timeRepeatedly } from "./timing.js";

/** Sums the integers below `turns`, one a turn. */
function scalarLoop(turns) {
  const zero = tf.tensor(0, { dtype: "int32" });
  return tf.whileLoop(
    ({ i }) => i.less(turns),
    ({ i, sum }) => ({ i: i.add(1), sum: sum.add(i) }),
    { i: zero, sum: zero },
  ).sum;
}

function timeLoop(loop, turns) {
  const limit = tf.tensor(turns, { dtype: "int32" });
  assert.equal(loop(limit).item(), (turns * (turns - 1)) / 2);
  return timeRepeatedly(() => loop(limit).item());
}

async function loopRows(rounds) {
  const traced = tf.trace(scalarLoop);
  const [short, long, eager] = await inRounds(rounds, [
    () => timeLoop(traced, 1000),
    () => timeLoop(traced, 10_000),
    () => timeLoop(scalarLoop, 1000),
  ]);
  return [
    ["Scalar loop of 1,000 turns: traced, eager", median(short), median(eager)],
    ["Traced loop: 1,000 turns, 10,000 turns", median(short), median(long)],
  ];
}

/** Times a chain of `nodes` ops. `variant` orders them, so that no chain reuses another's kernels. */
async function timeChain(nodes, variant) {
  const steps = [(y, x) => y.add(x), (y, x) => y.mul(x), (y, x) => y.sub(x), (y) => y.tanh()];
  function chain(x) {
    let y = x;
    for (let i = 0, state = variant + 1; i < nodes; i++) {
      state = (state * 48271) % 2147483647;
      y = steps[state % steps.length](y, x);
    }
    return y;
  }
  const x = tf.range(8).cast("float32").div(10);
  const traced = tf.trace(chain);
  const call = () => traced(x).dataSync();
  const times = {
    tracing: await timeOnce(() => traced.concrete(x)),
    "first call": await timeOnce(call),
    "later calls": await timeRepeatedly(call),
  };
  assert.ok(traced(x).sub(chain(x)).square().max().item() < 1e-8, "traced differs from eager");
  return times;
}

async function nodeRows(rounds) {
  let variant = 0;
  const timers = [200, 2000].map((nodes) => () => timeChain(nodes, variant++));
  const [few, many] = await inRounds(rounds, timers);
  return Object.keys(few[0]).map((phase) => [
    `200 nodes, 2,000 nodes: ${phase}`,
    ...[few, many].map((runs) => median(runs.map((times) => times[phase]))),
  ]);
}

async function batchSizeRows() {
  const [hidden, output] = [tf.fill([784, 128], 0.01), tf.fill([128, 10], 0.01)];
  const predict = tf.trace((x) => x.matmul(hidden).relu().matmul(output).softmax(), {
    signature: [tf.spec([null, 784])],
  });
  const [first, second] = [[], []];
  for (let batch = 1; batch <= 200; batch++) {
    const x = tf.tensor(new Float32Array(batch * 784), { shape: [batch, 784] });
    for (const times of [first, second]) times.push(await timeOnce(() => predict(x).dataSync()));
  }
  assert.equal(predict.traceCount, 1);
  return [["MLP at batch 1 to 200: a known size, a new size", median(second), median(first)]];
}

/** Each gives rows of a label and two times in milliseconds. */
export const STUDIES = [
  { name: "scalar loop", rows: loopRows },
  { name: "graph size", rows: nodeRows },
  LARGE_GRAPH_STUDY,
  { name: "new batch size", rows: batchSizeRows },
  ...GRADIENT_STUDIES,
];

export async function study(studies, { rounds, threads }) {
  tf.configure({ threads });
  const rows = [];
  for (const { name, rows: measure } of studies) {
    console.error(`Timing ${name}`);
    for (const [label, a, b] of await measure(rounds)) {
      rows.push([label, formatTime(a), formatTime(b), formatRatio(b / a)]);
    }
  }
  printTable("tracefn alone", ["A, B", "A", "B", "B / A"], rows);
}
