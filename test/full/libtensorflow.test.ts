/** The native device and clusters. Each script is a suite of its own, for `node:test`. */
import { expect, test } from "@jest/globals";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runLoopbackOnly } from "../../scripts/loopback-only.js";
import { libtensorflowVariables } from "../../scripts/toolchains.js";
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

test("a cluster", () => {
  const args = ["--test-reporter=tap", "test/full/libtensorflow/cluster.js"];
  const run = runLoopbackOnly(args, optionsWith(libtensorflowVariables()));
  expect(outputOf(run)).toMatch(/^# fail 0$/m);
});

test("doctor says what works, and what to do about a missing or a damaged library", () => {
  const { cpu, tensorflow } = doctor(libtensorflowVariables());
  expect(cpu).toMatchObject({ works: true, detail: expect.stringMatching(/\d+ thread/) });
  expect(tensorflow).toMatchObject({ works: true, detail: expect.stringContaining("2.19.1") });

  const folder = mkdtempSync(join(tmpdir(), "tracefn-"));
  const problem = () => doctor({ TRACEFN_LIBTENSORFLOW: folder }).tensorflow.detail;
  expect(problem()).toMatch(/no libtensorflow in .*micromamba create/);
  writeFileSync(join(folder, "libtensorflow.so.2"), "text");
  expect(problem()).toMatch(/does not load from .*micromamba create/);
  rmSync(folder, { recursive: true });
});
