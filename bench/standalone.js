/** A compiled module: its size, its speed beside `trace`, and its first result beside onnxruntime's. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as tf from "tracefn";
import { image, mapValues, total, withValues } from "./data.js";
import { ONNX_WEB } from "./engines.js";
import { encodeModel } from "./engines/onnx-model.js";
import { op } from "./engines/tracefn.js";
import { conv, dense, plain, sequence } from "./layers.js";
import { mismatch, reference } from "./reference.js";
import { formatRatio, formatTime, printTable } from "./report.js";
import { inRounds, median, timeRepeatedly } from "./timing.js";
import { inference } from "./workloads.js";

const BATCHES = [1, 256];
const RUN = globalThis.Deno ? ["run", "-A", "--no-lock"] : [];

const FASHION_CNN = inference(
  "fashion_cnn",
  image([1, 28, 28, 1]),
  sequence(
    conv(3, 1, 8, { activation: "relu" }),
    plain("maxPool"),
    conv(3, 8, 16, { activation: "relu" }),
    plain("maxPool"),
    plain("flatten"),
    dense(7 * 7 * 16, 64, "relu"),
    dense(64, 10),
  ),
);

function runScript(path, ...args) {
  const script = fileURLToPath(new URL(path, import.meta.url));
  return execFileSync(process.execPath, [...RUN, script, ...args], { encoding: "utf8" });
}

/** Writes the module and the ONNX model into `folder`, and gives the traced function. */
function prepare(folder) {
  const { weights, program } = withValues(FASHION_CNN);
  const held = mapValues(weights, ({ shape, data }) => tf.tensor(data, { shape }));
  const traced = tf.trace((x) => program(op, { x, ...held }), {
    signature: [tf.spec([null, 28, 28, 1])],
  });
  writeFileSync(join(folder, "export.pb"), tf.exportFunction(traced.concrete()));
  const options = ["--name", "model", "--out", folder];
  runScript("../dist/bundle/cli.js", "compile", join(folder, "export.pb"), ...options);
  writeFileSync(join(folder, "peer.onnx"), encodeModel(withValues(FASHION_CNN, ONNX_WEB)));
  return traced;
}

/** Each process times itself, from before its import. */
async function firstResults(folder, rounds) {
  const pixels = JSON.stringify([...withValues(FASHION_CNN).inputs.x.data]);
  const [want] = reference(FASHION_CNN).results;
  const timer = (script, file) => () => {
    const { ms, data } = JSON.parse(runScript(`starts/${script}`, join(folder, file), pixels));
    assert.equal(mismatch(Float32Array.from(data), want), undefined);
    return ms;
  };
  const timers = [timer("standalone.js", "model.mjs"), timer("onnxruntime-model.js", "peer.onnx")];
  return (await inRounds(rounds, timers)).map(median);
}

async function calls(folder, traced, { rounds, threads }) {
  const compiled = await import(pathToFileURL(join(folder, "model.mjs")));
  for (const library of [compiled, tf]) library.configure({ threads });
  const times = [];
  for (const batch of BATCHES) {
    const { shape, data } = withValues({ inputs: { x: image([batch, 28, 28, 1]) } }).inputs.x;
    function callTraced() {
      const x = tf.tensor(data, { shape });
      const y = traced(x);
      const result = y.dataSync();
      for (const tensor of [x, y]) tensor.dispose();
      return result;
    }
    const both = [() => compiled.default(data).data, callTraced];
    assert.equal(mismatch(both[0](), { shape: [batch, 10], data: callTraced() }), undefined);
    const timers = both.map((call) => () => timeRepeatedly(call));
    times.push((await inRounds(rounds, timers)).map(median));
  }
  return times;
}

export async function standalone(options) {
  const folder = mkdtempSync(join(tmpdir(), "tracefn-bench-"));
  try {
    const traced = prepare(folder);
    const code = readdirSync(folder).filter((file) => /^model\.(?!weights)/.test(file));
    const kilobytes = total(code.map((file) => statSync(join(folder, file)).size)) / 1000;
    const first = await firstResults(folder, options.rounds);
    const steady = await calls(folder, traced, options);
    const row = (name, other, [ours, theirs]) => [
      name,
      formatTime(ours),
      `${other}: ${formatTime(theirs)}`,
      formatRatio(ours / theirs),
    ];
    printTable(
      `fashion_cnn as a standalone module, of ${kilobytes.toFixed(0)} KB beside its weights`,
      ["", "module", "beside", "ratio"],
      [
        row("first result, import included", ONNX_WEB.name, first),
        ...BATCHES.map((batch, i) => row(`a call, batch of ${batch}`, "trace", steady[i])),
      ],
    );
    const call = Math.max(...steady.map(([ours, theirs]) => ours / theirs));
    return { kilobytes, first: first[0] / first[1], call };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
