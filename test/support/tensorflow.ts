/** Puts questions to real TensorFlow. See test/full/tensorflow_runner.py. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { tensorflowEnvironment } from "../../scripts/toolchains.js";
import * as tf from "../../src/index.js";

const RUNNER = fileURLToPath(new URL("../full/tensorflow_runner.py", import.meta.url));
/** The first run installs TensorFlow. */
export const TIMEOUT_MS = 30 * 60_000;

export const toBase64 = (bytes: Uint8Array) => Buffer.from(bytes).toString("base64");
export const writeTensor = (x: tf.Tensor) => toBase64(tf.tensorToProto(x));
export const readTensor = (text: string) => tf.tensorFromProto(Buffer.from(text, "base64"));

export function askTensorFlow(questions: object[]) {
  const folder = mkdtempSync(join(tmpdir(), "tracefn-tensorflow-"));
  const [jobs, answers] = [join(folder, "jobs.json"), join(folder, "answers.json")];
  try {
    writeFileSync(jobs, JSON.stringify(questions));
    execFileSync(join(tensorflowEnvironment(), "bin", "python"), [RUNNER, jobs, answers], {
      env: { ...process.env, TF_ENABLE_ONEDNN_OPTS: "0", TF_CPP_MIN_LOG_LEVEL: "2" },
      stdio: "pipe",
      maxBuffer: Infinity,
    });
    return JSON.parse(readFileSync(answers, "utf8"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
