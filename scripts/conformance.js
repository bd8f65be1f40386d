/**
 * `node scripts/conformance.js RUNNER` runs a suite of functions that TensorFlow traced, in Node
 * and in Deno. A case may fail only for an op that tracefn lacks, and at least as many must pass as
 * .ci/conformance-count says, which may only rise.
 */
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import "../dist/index.js";
import { hasOp } from "../dist/ops/core/op.js";
import { RUNTIMES } from "./toolchains.js";

const COUNT_FILE = ".ci/conformance-count";

if (process.argv.length !== 3) throw new Error("Usage: node scripts/conformance.js RUNNER");
const runner = resolve(process.argv[2]);
process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const required = Number(readFileSync(COUNT_FILE, "utf8"));

function fail(reason) {
  console.error(`Conformance failed: ${reason}`);
  process.exitCode = 1;
}

/** The runner lists failures one by one, but groups those that are UNIMPLEMENTED by their op. */
function isFault(line) {
  const op = /^UNIMPLEMENTED (.*): \d+, such as /.exec(line)?.[1];
  return op === undefined ? line.startsWith("FAIL ") : !/^\w+$/.test(op) || hasOp(op);
}

function check(runtime, launcher) {
  console.log(`Conformance on ${runtime}`);
  const { stdout, status, signal } = spawnSync(process.execPath, [...launcher, runner], {
    env: { ...process.env, TRACEFN_CACHE_DIR: "off" },
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
    maxBuffer: Infinity,
  });
  console.log(stdout);
  const passed = Number(/^(\d+) passed, \d+ failed$/m.exec(stdout)?.[1]);
  if (Number.isNaN(passed)) return fail(`the runner ended early (${signal ?? status}).`);

  if (stdout.split("\n").some(isFault)) fail(`on ${runtime}, cases fail whose ops all exist.`);
  if (!(passed >= required)) fail(`${passed} pass on ${runtime}, but ${required} must.`);
  if (passed > required) console.log(`More pass than before: raise ${COUNT_FILE} to ${passed}.`);
}

const history = execFileSync("git", [
  "log",
  "--patch",
  "--format=",
  "--no-color",
  "--",
  COUNT_FILE,
]);
const highest = Math.max(0, ...(String(history).match(/^\+\d+$/gm) ?? []).map(Number));
if (required < highest) fail(`${COUNT_FILE} was ${highest} once, and may not fall.`);

for (const [runtime, launcher] of Object.entries(RUNTIMES)) check(runtime, launcher);
