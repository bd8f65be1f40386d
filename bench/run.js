/** Reads the command line, and runs the chosen parts of the benchmark: see README.md. */
import { existsSync, writeFileSync } from "node:fs";
import { arch, availableParallelism, cpus, platform } from "node:os";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { drawChart } from "./chart.js";
import { compare } from "./compare.js";
import { NATIVE, PEERS } from "./engines.js";
import { versionOf } from "./install.js";
import { loadingWeights, publishedModels } from "./models.js";
import { eventLoopDelay } from "./event-loop.js";
import { machinePeak } from "./peak.js";
import { formatTime } from "./report.js";
import { STUDIES, study } from "./scaling.js";
import { standalone } from "./standalone.js";
import { firstCall, firstResult, warmMemory } from "./start-up.js";
import { printTargets } from "./targets.js";
import { WORKLOADS } from "./workloads.js";

/** Each prints a table, and gives what targets.js reads under its `key`. */
const SECTIONS = [
  { name: "machine peak", key: "peak", measure: machinePeak },
  { name: "process start", key: "start", measure: firstResult },
  { name: "cold and warm cache", key: "firstCall", measure: firstCall },
  { name: "inference memory", key: "memory", measure: warmMemory },
  { name: "published models", key: "published", measure: publishedModels },
  { name: "loading weights", key: "loading", measure: loadingWeights },
  { name: "standalone module", key: "standalone", measure: standalone },
  { name: "event-loop delay", key: "delay", measure: eventLoopDelay },
];

function fail(message) {
  console.error(message);
  process.exit(2);
}

const { values } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    rounds: { type: "string", default: "3" },
    threads: { type: "string", default: String(availableParallelism()) },
    limit: { type: "string", default: "4" },
    chart: { type: "string" },
    device: { type: "string", default: "cpu" },
  },
});
const count = (name) =>
  /^[1-9]\d*$/.test(values[name]) ? Number(values[name]) : fail(`--${name} takes a count.`);
const options = { rounds: count("rounds"), threads: count("threads"), limit: count("limit") };

const isChosen = ({ name, isOnRequest }) =>
  values.only ? new RegExp(values.only, "i").test(name) : !isOnRequest;
const runtime = globalThis.Deno ? `Deno ${process.versions.deno}` : `Node ${process.versions.node}`;
if (values.device === "gpu") {
  const { compareOnGpu } = await import("./gpu.js");
  await compareOnGpu(isChosen, options, runtime).catch(({ message }) => fail(message));
  process.exit();
}
if (values.device === "tensorflow") {
  const { measureTensorFlow } = await import("./tensorflow.js");
  await measureTensorFlow(isChosen, options).catch(({ message }) => fail(message));
  process.exit();
}
if (values.device !== "cpu") fail("--device takes cpu, gpu or tensorflow.");

const parts = [WORKLOADS, SECTIONS, STUDIES];
const [workloads, sections, studies] = parts.map((part) => part.filter(isChosen));
if (!parts.flat().some(isChosen)) {
  const names = parts.flat().map(({ name }) => `\n  ${name}`);
  fail(`--only ${values.only} matches none of:${names.join("")}`);
}
if (values.chart && workloads.length === 0)
  fail("--chart needs a workload, and --only chose none.");
if (values.chart && !existsSync(dirname(values.chart))) fail("--chart names a missing folder.");

const machine = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores`;
const setting = `${machine}; ${platform()} ${arch()}; ${runtime}; ${options.threads} threads`;
const others = [...PEERS, NATIVE].map(({ from }) => `${from} ${versionOf(from)}`);
console.log(`${setting}\n\nOther engines: ${others.join(", ")}`);

/** A part that fails is reported, and costs the run only its own figures. */
async function attempt(name, measure) {
  try {
    return await measure();
  } catch (error) {
    console.log(`\nFailed: ${name}: ${error.message}`);
    process.exitCode = 1;
  }
}

const measured = {};
if (workloads.length > 0) measured.results = await compare(workloads, options);
if (values.chart) writeFileSync(values.chart, drawChart(measured.results, setting));
for (const { name, key, measure } of sections) {
  console.error(`Timing ${name}`);
  measured[key] = await attempt(name, () => measure(options));
}
if (studies.length > 0) await attempt("tracefn alone", () => study(studies, options));
printTargets(measured, options);
console.error(`Finished in ${formatTime(performance.now())}`);
