/**
 * `node scripts/tensorflow-conformance.js RUNNER` runs the conformance cases in libtensorflow: all
 * of them in Node, and in Deno those of control flow.
 */
import { spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { libtensorflowVariables, RUNTIMES } from "./toolchains.js";

if (process.argv.length !== 3)
  throw new Error("Usage: node scripts/tensorflow-conformance.js RUNNER");
const runner = [resolve(process.argv[2]), "--device", "tensorflow"];
const options = {
  cwd: fileURLToPath(new URL("..", import.meta.url)),
  env: { ...process.env, ...libtensorflowVariables() },
  stdio: "inherit",
};

for (const args of [runner, [...RUNTIMES.Deno, ...runner, "--only", "^control/"]]) {
  if (spawnSync(process.execPath, args, options).status !== 0) process.exitCode = 1;
}
