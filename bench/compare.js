/** Times tracefn beside its peers. */
import { fork } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { withValues } from "./data.js";
import { mismatch, reference } from "./reference.js";
import { formatRatio, formatTime, printTable } from "./report.js";
import { inRounds, median } from "./timing.js";

/**
 * Ours comes first. Each file exports `start({threads})` and `compile(workload)`, which gives a
 * function that copies the inputs in from Float32Arrays, runs, and gives the result as another.
 */
export const ENGINES = [
  { name: "tracefn", file: "tracefn.js" },
  { name: "onnxruntime-web", file: "onnxruntime.js", peer: "onnxruntime-web" },
  { name: "tfjs-wasm", file: "tfjs.js", peer: "@tensorflow/tfjs-backend-wasm" },
  { name: "jax-js", file: "jax-js.js", peer: "@jax-js/jax" },
];

/** Lets one engine's threads stop spinning before the next is timed. */
const PAUSE_MS = 50;

function startProcess({ name, file }) {
  const script = fileURLToPath(new URL("engine-process.js", import.meta.url));
  const child = fork(script, { serialization: "advanced" });
  let pending;
  child.on("message", ({ answer }) => pending.resolve(answer));
  child.on("exit", (code, signal) => pending.reject(new Error(`${name} ended: ${signal ?? code}`)));
  return {
    name,
    async ask(request, options) {
      await sleep(PAUSE_MS);
      return new Promise((resolve, reject) => {
        pending = { resolve, reject };
        child.send({ request, options: { file, ...options } });
      });
    },
    stop: () => child.kill(),
  };
}

/** Gives each engine's first call and its median of the rounds' medians, in milliseconds. */
async function measure(workload, { rounds, threads }) {
  const want = reference(withValues(workload));
  const engines = ENGINES.map(startProcess);
  async function check({ name, ask }) {
    const fault = mismatch(await ask("result"), want);
    if (fault) throw new Error(`${name} gets "${workload.name}" wrong: ${fault}`);
  }
  try {
    // None is timed until all have started.
    await Promise.all(engines.map(({ ask }) => ask("result")));
    for (const engine of engines) {
      engine.first = await engine.ask("first", { name: workload.name, threads });
      await check(engine);
    }
    const timers = engines.map((engine) => () => engine.ask("round"));
    const times = await inRounds(rounds, timers);
    for (const engine of engines) await check(engine);
    return engines.map(({ first }, i) => ({ first, later: median(times[i]) }));
  } finally {
    for (const { stop } of engines) stop();
  }
}

export async function compare(workloads, options) {
  const results = [];
  for (const workload of workloads) {
    console.error(`Timing ${workload.name}`);
    results.push(await measure(workload, options));
  }
  const header = ["", ...ENGINES.map(({ name }) => name), "ours / fastest peer"];
  const rows = (which) =>
    workloads.map(({ name }, i) => {
      const times = results[i].map((result) => result[which]);
      return [name, ...times.map(formatTime), formatRatio(times[0] / Math.min(...times.slice(1)))];
    });
  printTable("Median call, from arrays in JavaScript to an array", header, rows("later"));
  printTable("First call in a new process, with start-up and compilation", header, rows("first"));
}
