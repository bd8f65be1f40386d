/** Classifiers that TensorFlow trained and wrote give its logits. They lie beside the repository. */
import { expect, test } from "@jest/globals";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as tf from "../../src/index.js";

const MODELS = new URL("../../../shared/models/", import.meta.url);
const isPresent = existsSync(MODELS);
if (!isPresent) console.warn(`THE MODELS ARE NOT TESTED: ${fileURLToPath(MODELS)} is absent.`);

const read = (file: string) => readFileSync(new URL(file, MODELS));

/** The elements of a version 1 .npy file, whose header's length is at byte 8. */
function readArray(file: string) {
  const bytes = read(file);
  return new Uint8Array(bytes.subarray(10 + bytes.readUInt16LE(8)));
}

(isPresent ? test : test.skip).each([
  ["fashion_mlp", [784]],
  ["fashion_cnn", [28, 28, 1]],
])("%s gives TensorFlow's logits for batches of 1 and 256", (name, imageShape) => {
  const model = tf.importFunction(read(`${name}.pb`), { name });
  const pixels = Float32Array.from(readArray("images.npy"), (pixel) => pixel / 255);
  const wanted = new Float32Array(readArray(`${name}.logits.npy`).buffer);
  for (const batch of [1, 256]) {
    const images = tf.tensor(pixels.subarray(0, batch * 784), { shape: [batch, ...imageShape] });
    const logits = model(images) as tf.Tensor;
    expect(logits.shape).toEqual([batch, 10]);
    const errors = logits.dataSync().map((logit, i) => Math.abs(logit - wanted[i]));
    expect(Math.max(...errors)).toBeLessThanOrEqual(1e-4);
  }
});
