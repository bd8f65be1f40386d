/**
 * `node scripts/gpu-conformance.js RUNNER [STRIDE]` runs every STRIDE-th conformance case on lavapipe,
 * in Node and in Deno, and checks that the GPU takes the float32 ops of the `models` family.
 */
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import * as tf from "tracefn";
import { lavapipeVariables, RUNTIMES } from "./toolchains.js";

const MIN_SHARE_ON_GPU = 0.95;

const [, , given, every = "24"] = process.argv;
if (given === undefined) throw new Error("Usage: node scripts/gpu-conformance.js RUNNER [STRIDE]");
const [runner, stride] = [resolve(given), Number(every)];
process.chdir(fileURLToPath(new URL("..", import.meta.url)));
Object.assign(process.env, lavapipeVariables());

const folder = join(dirname(runner), "cases");
const cases = readdirSync(folder).flatMap((file) =>
  readFileSync(join(folder, file), "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => ({ ...JSON.parse(line), family: file.replace(".jsonl", "") })),
);

/** Each runtime starts at another place, so that together they cover more. */
Object.entries(RUNTIMES).forEach(([runtime, launcher], i) => {
  const sample = cases.filter((_, place) => place % stride === Math.floor((i * stride) / 2));
  const only = `^(${sample.map(({ family, name }) => `${family}/${name.replace(/\W/g, "\\$&")}`).join("|")})$`;
  console.log(`${sample.length} of ${cases.length} cases on the GPU, in ${runtime}`);
  const flags = [runner, "--device", "gpu", "--only", only];
  const { status } = spawnSync(process.execPath, [...launcher, ...flags], { stdio: "inherit" });
  if (status !== 0) process.exitCode = 1;
});

const bytesOf = (base64) => new Uint8Array(Buffer.from(base64, "base64"));
const models = cases.filter(({ family }) => family === "models");
const { ops } = tf.reportPlacement(() => {
  for (const { library, function: name, inputs } of models) {
    const tensors = inputs.map((input) => tf.tensorFromProto(bytesOf(input)));
    tf.withDevice("gpu", () => tf.importFunction(bytesOf(library), { name })(...tensors));
  }
});
const countOf = (some) => some.reduce((sum, { count }) => sum + count, 0);
const floats = ops.filter(({ dtype }) => dtype === "float32");
const [onGpu, all] = [countOf(floats.filter(({ device }) => device === "gpu")), countOf(floats)];
console.log(`In ${models.length} models, ${onGpu} of ${all} float32 ops ran on the GPU`);
if (!(onGpu >= MIN_SHARE_ON_GPU * all && all > 0)) process.exitCode = 1;
