/** What a new process costs: its first eager result, and a network's first call and memory. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { total } from "./data.js";
import { ONNX_WEB, OURS, PEERS, startProcess } from "./engines.js";
import { encodeModel } from "./engines/onnx-model.js";
import { mismatch, reference } from "./reference.js";
import { formatBytes, formatRatio, formatTime, printTable } from "./report.js";
import { inRounds, median } from "./timing.js";
import { MOBILENET, NETWORKS } from "./workloads.js";

const [BARE, RUN] = globalThis.Deno
  ? [
      ["eval", "0"],
      ["run", "-A", "--no-lock"],
    ]
  : [["-e", "0"], []];

/** Each takes a new process, so there are fewer of these than of other rounds. */
const MOST_FIRST_CALLS = 3;
const CALLS_FOR_MEMORY = 5;

async function withEmptyCache(action) {
  const cache = mkdtempSync(join(tmpdir(), "tracefn-bench-"));
  try {
    return await action(cache);
  } finally {
    rmSync(cache, { recursive: true, force: true });
  }
}

/** The milliseconds until a new process prints, or else ends. */
async function timeProcess(args, want, cache) {
  const options = {
    stdio: ["ignore", "pipe", 2],
    env: { ...process.env, TRACEFN_CACHE_DIR: cache },
  };
  const start = performance.now();
  const child = spawn(process.execPath, args, options);
  const closed = once(child, "close");
  const output = await Promise.race([once(child.stdout, "data"), closed.then(() => "")]);
  const ms = performance.now() - start;
  child.kill("SIGKILL");
  await closed;
  assert.equal(String(output).trim(), want, `the output of ${args.join(" ")}`);
  return ms;
}

export function firstResult({ rounds }) {
  const doubling = { inputs: { x: { shape: [3] } }, program: (op, { x }) => op.add(x, x) };
  const model = Buffer.from(encodeModel(doubling)).toString("base64");
  const script = (file) => fileURLToPath(new URL(`starts/${file}`, import.meta.url));
  const engines = [OURS, ...PEERS];
  return withEmptyCache(async (cache) => {
    const runs = await inRounds(rounds, [
      () => timeProcess(BARE, "", cache),
      ...engines.map(
        ({ file }) =>
          () =>
            timeProcess([...RUN, script(file), model], "2,4,6", cache),
      ),
    ]);
    const times = runs.map(median);
    const [bare, ours, ...peers] = times;
    const names = [
      `${globalThis.Deno ? "deno" : "node"} ${BARE.join(" ")}`,
      ...engines.map(({ name }) => name),
    ];
    const rows = times.map((ms, i) => [names[i], formatTime(ms), formatRatio(ms / bare)]);
    printTable("From process start to a first eager result", ["", "time", "/ bare"], rows);
    // Binaryen loads only to assemble a kernel, and that leaves a file in the cache.
    return { bare, ours, peer: Math.min(...peers), assembled: readdirSync(cache).length };
  });
}

/** The first call of a new process, and its peak memory after a few more. */
async function runFresh(engine, workload, options) {
  const [want] = reference(workload).results;
  const { ask, stop } = startProcess(engine, workload, options);
  try {
    await ask("load");
    const first = await ask("first");
    for (let i = 1; i < CALLS_FOR_MEMORY; i++) await ask("call");
    const [memory, parts] = [await ask("memory"), await ask("memoryParts")];
    assert.equal(mismatch(await ask("result"), want, engine), undefined);
    return { first, memory, parts };
  } finally {
    await stop();
  }
}

/** Two runs of ours: one that fills an empty kernel cache, and one that reads it. */
const coldAndWarm = (workload, options) =>
  withEmptyCache(async (cache) => {
    const run = () => runFresh(OURS, workload, { ...options, cache });
    return [await run(), await run()];
  });

export async function firstCall(options) {
  const runs = [];
  for (let i = 0; i < Math.min(options.rounds, MOST_FIRST_CALLS); i++) {
    const theirs = await runFresh(ONNX_WEB, MOBILENET, options);
    runs.push([theirs, ...(await coldAndWarm(MOBILENET, options))]);
  }
  const names = [ONNX_WEB.name, "tracefn, cold kernel cache", "tracefn, warm kernel cache"];
  const times = names.map((_, i) => median(runs.map((run) => run[i].first)));
  const [theirs, cold, warm] = times;
  const rows = times.map((ms, i) => [names[i], formatTime(ms), formatRatio(ms / theirs)]);
  printTable(`First call of ${MOBILENET.name}`, ["", "time", `/ ${ONNX_WEB.name}`], rows);
  return { cold: cold / theirs, warm: warm / theirs };
}

/** Gives each network's peak over its allowance. */
export async function warmMemory(options) {
  const [rows, ratios, splits] = [[], [], []];
  for (const workload of NETWORKS) {
    const { weightBytes, liveBytes } = reference(workload);
    const [alone, { memory }] = await withEmptyCache(async (cache) => {
      const run = (settings) => runFresh(OURS, workload, { ...options, cache, ...settings });
      await run();
      return [await run({ threads: 1, splitsMemory: true }), await run()];
    });
    splits.push({
      ...alone.parts,
      rest: alone.memory - total(Object.values(alone.parts)),
      "other threads": memory - alone.memory,
    });
    const allowance = weightBytes + 1.5 * liveBytes;
    const sizes = [weightBytes, liveBytes, allowance, memory].map(formatBytes);
    ratios.push(memory / allowance);
    rows.push([workload.name, ...sizes, formatRatio(memory / allowance)]);
  }
  const header = ["", "weights", "live values", "allowance", "peak", "peak / allowance"];
  printTable("Peak memory above the idle process, with a warm kernel cache", header, rows);
  printTable(
    "What that peak is made of",
    ["", ...Object.keys(splits[0])],
    splits.map((split, i) => [NETWORKS[i].name, ...Object.values(split).map(formatBytes)]),
  );
  return ratios;
}
