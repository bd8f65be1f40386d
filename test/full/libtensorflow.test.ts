/** The native device and clusters. Each script is a suite of its own, for `node:test`. */
import { expect, test } from "@jest/globals";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runLoopbackOnly } from "../../scripts/loopback-only.js";
import { libtensorflowVariables, RUNTIMES } from "../../scripts/toolchains.js";
import { ROOT } from "../support/command.js";

const optionsWith = (variables) => ({
  cwd: ROOT,
  env: { ...process.env, ...variables },
  encoding: "utf8" as const,
  timeout: 8 * 60_000,
  killSignal: "SIGKILL" as const,
});

function outputOf({ status, error, stdout, stderr }) {
  if (status === 0) return stdout;
  throw new Error(`it ended with ${error ?? status}\n${stdout}\n${stderr}`);
}

const node = (args, variables = libtensorflowVariables()) =>
  outputOf(spawnSync(process.execPath, args, optionsWith(variables)));

function doctor(variables) {
  const findings = JSON.parse(node(["dist/bundle/cli.js", "doctor", "--json"], variables));
  return Object.fromEntries(findings.map((finding) => [finding.name, finding]));
}

test("the native device", () => {
  expect(node(["--test-reporter=tap", "test/full/libtensorflow/device.js"])).toMatch(/^# fail 0$/m);
});

test("the native device in Deno", () => {
  const args = [
    ...RUNTIMES.Deno.with(1, "test"),
    "--no-check",
    "test/full/libtensorflow/device.js",
  ];
  // Else listDevices() loads Mesa's OpenGL, and `deno test` unloads that while the process exits.
  const variables = { ...libtensorflowVariables(), DENO_WEBGPU_BACKEND: "vulkan" };
  expect(node(args, variables)).toMatch(/ 0 failed/);
});

/** TensorFlow's log tells what it folds and compiles. */
function effectsOf(options) {
  const log = { TF_CPP_MIN_LOG_LEVEL: "0", TF_CPP_VMODULE: "constant_folding=1,device_compiler=2" };
  const args = ["test/full/libtensorflow/options.js", JSON.stringify(options)];
  const run = spawnSync(
    process.execPath,
    args,
    optionsWith({ ...libtensorflowVariables(), ...log }),
  );
  const { results, ...effects } = JSON.parse(outputOf(run));
  for (const value of results.flat()) expect(value).toBeCloseTo(Math.tanh(0.5), 6);
  const count = (words) => run.stderr.split(words).length - 1;
  return {
    ...effects,
    folded: count("Tanh :: 0 with a constant"),
    compiled: count("Compilation of XLA"),
  };
}

test("each option takes effect, and a reset drops what was folded and compiled", () => {
  const few = { intraOpThreads: 2, interOpThreads: 2 };
  const { threads, ...plain } = effectsOf(few);
  expect(plain).toEqual({ folded: 2, compiled: 0, isSoft: true });
  expect(
    effectsOf({ ...few, intraOpThreads: 7, autoClustering: true, softPlacement: false }),
  ).toEqual({ threads: threads + 5, folded: 2, compiled: 2, isSoft: false });
  const last = effectsOf({
    ...few,
    interOpThreads: 13,
    autoClustering: true,
    minClusterSize: 20,
    constantFolding: false,
  });
  expect(last).toMatchObject({ folded: 0, compiled: 0 });
  expect(last.threads).toBeGreaterThanOrEqual(threads + 11);
});

test("a process can exit in the middle of an endless call", () => {
  const program = `
    import * as tf from "tracefn";
    const endless = tf.trace((x) => tf.whileLoop((y) => y.greater(0), (y) => y.add(1), x));
    tf.withDevice("tensorflow", () => endless.async(tf.tensor(1)));
    setTimeout(() => process.exit(0), 500);`;
  expect(node(["--input-type=module", "--eval", program])).toBe("");
});

test("a cluster", () => {
  const args = ["--test-reporter=tap", "test/full/libtensorflow/cluster.js"];
  const run = runLoopbackOnly(args, optionsWith(libtensorflowVariables()));
  expect(outputOf(run)).toMatch(/^# fail 0$/m);
});

test("doctor says what works, and what to do about a missing, a damaged or a wrong library", () => {
  const { cpu, tensorflow } = doctor(libtensorflowVariables());
  expect(cpu).toMatchObject({ works: true, detail: expect.stringMatching(/\d+ thread/) });
  expect(tensorflow).toMatchObject({ works: true, detail: expect.stringContaining("2.19.1") });

  const folder = mkdtempSync(join(tmpdir(), "tracefn-"));
  const problem = () => doctor({ TRACEFN_LIBTENSORFLOW: folder }).tensorflow.detail;
  expect(problem()).toMatch(/no libtensorflow in .*micromamba create/);
  writeFileSync(join(folder, "libtensorflow.so.2"), "text");
  expect(problem()).toMatch(/does not load from .*micromamba create/);
  for (const [source, words] of [
    ["int unrelated;", /is not libtensorflow.*micromamba create/],
    ['const char *TF_Version() { return "2.9.1"; }', /is libtensorflow 2.9.1, but .* 2.15 or/],
    ['const char *TF_Version() { return "3.15.0"; }', /is libtensorflow 3.15.0, but/],
    ['const char *TF_Version() { return "2.19.0"; }', /lacks TF_NewStatus/],
  ] as const) {
    const args = ["-shared", "-fPIC", "-x", "c", "-", "-o", join(folder, "libtensorflow.so.2")];
    outputOf(spawnSync("cc", args, { input: source }));
    expect(problem()).toMatch(words);
  }
  rmSync(folder, { recursive: true });
});
