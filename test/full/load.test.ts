/** Models that real TensorFlow and Keras write give their results and gradients here. */
import { afterAll, expect, test } from "@jest/globals";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { tensorflowEnvironment } from "../../scripts/toolchains.js";
import * as tf from "../../src/index.js";
import { expectClose } from "../support/expect.js";
import { readTensor } from "../support/tensorflow.js";

const TOLERANCE = 2e-5;
const folder = mkdtempSync(join(tmpdir(), "tracefn-load-"));
afterAll(() => rmSync(folder, { recursive: true }));

const script = fileURLToPath(new URL("load/write_models.py", import.meta.url));
execFileSync(join(tensorflowEnvironment(), "bin", "python"), ["-B", script, folder], {
  env: { ...process.env, TF_ENABLE_ONEDNN_OPTS: "0", TF_CPP_MIN_LOG_LEVEL: "2" },
  stdio: "pipe",
  maxBuffer: Infinity,
});
const lines = readFileSync(join(folder, "cases.jsonl"), "utf8").trim().split("\n");

const tensorsOf = (encoded = {}) =>
  Object.fromEntries(Object.entries<string>(encoded).map(([key, text]) => [key, readTensor(text)]));

/** As in write_models.py. */
const probe = (y: tf.Tensor) =>
  y
    .reshape([-1])
    .mul(tf.range(y.size, undefined, { dtype: y.dtype }).sin())
    .sum();

test.each(lines.map((line) => JSON.parse(line)))(
  "$name",
  async ({ name, options, calls, gradientNorms }) => {
    const model = await tf.load(join(folder, name), options);
    const run = model.signatures.serving_default;
    for (const call of calls) {
      const [inputs, outputs, gradients] = [call.inputs, call.outputs, call.gradients].map(
        tensorsOf,
      );
      const results = run(inputs);
      expect(Object.keys(results)).toEqual(Object.keys(outputs));
      for (const key in outputs) expectClose(results[key], outputs[key], TOLERANCE);
      if (gradients.x0) {
        const slope = tf.grad((x0) => probe(run({ ...inputs, x0 }).y0))(inputs.x0);
        expectClose(slope, gradients.x0, TOLERANCE);
      }
      if (gradientNorms) {
        const slopes = tf.grad(() => probe(run(inputs).output_0))(model.trainableVariables);
        expectClose(tf.sort(tf.stack(slopes.map((slope) => slope.norm()))), gradientNorms, 1e-4);
      }
    }
  },
);
