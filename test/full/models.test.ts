/**
 * Classifiers that TensorFlow trained and wrote give its logits and its gradients. They lie
 * beside the repository.
 */
import { expect, test } from "@jest/globals";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as tf from "../../src/index.js";
import { sample } from "../support/data.js";
import { expectClose } from "../support/expect.js";
import {
  askTensorFlow,
  readTensor,
  TIMEOUT_MS,
  toBase64,
  writeTensor,
} from "../support/tensorflow.js";

const MODELS = new URL("../../../shared/models/", import.meta.url);
const isPresent = existsSync(MODELS);
if (!isPresent) console.warn(`THE MODELS ARE NOT TESTED: ${fileURLToPath(MODELS)} is absent.`);

const read = (file: string) => readFileSync(new URL(file, MODELS));

/** The elements of a version 1 .npy file, whose header's length is at byte 8. */
function readArray(file: string) {
  const bytes = read(file);
  return new Uint8Array(bytes.subarray(10 + bytes.readUInt16LE(8)));
}

const IMAGE_SHAPES = { fashion_mlp: [784], fashion_cnn: [28, 28, 1] };

function firstImages(batch: number, imageShape: number[]) {
  const pixels = Float32Array.from(
    readArray("images.npy").subarray(0, batch * 784),
    (pixel) => pixel / 255,
  );
  return tf.tensor(pixels, { shape: [batch, ...imageShape] });
}

const testIfPresent = isPresent ? test : test.skip;

testIfPresent.each(Object.entries(IMAGE_SHAPES))(
  "%s gives TensorFlow's logits for batches of 1 and 256",
  (name, imageShape) => {
    const model = tf.importFunction(read(`${name}.pb`), { name });
    const wanted = new Float32Array(readArray(`${name}.logits.npy`).buffer);
    for (const batch of [1, 256]) {
      const logits = model(firstImages(batch, imageShape)) as tf.Tensor;
      expect(logits.shape).toEqual([batch, 10]);
      const errors = logits.dataSync().map((logit, i) => Math.abs(logit - wanted[i]));
      expect(Math.max(...errors)).toBeLessThanOrEqual(1e-4);
    }
  },
);

testIfPresent(
  "their gradients by the images are TensorFlow's, in both modes",
  () => {
    const jobs = Object.entries(IMAGE_SHAPES).map(([name, imageShape]) => {
      return {
        name,
        bytes: read(`${name}.pb`),
        images: firstImages(8, imageShape),
        seed: sample([8, 10]),
      };
    });
    const answers = askTensorFlow(
      jobs.map(({ bytes, images, seed }) => {
        const inputs = [images, seed].map(writeTensor);
        return { library: toBase64(bytes), inputs, resources: [], calls: 1, ways: ["gradient"] };
      }),
    );
    jobs.forEach(({ name, bytes, images, seed }, i) => {
      expect(answers[i].gradient.error).toBeUndefined();
      const wanted = readTensor(answers[i].gradient.outputs[0]);
      expect(wanted.abs().max().item()).toBeGreaterThan(0.1);
      const model = tf.importFunction(bytes, { name });
      const loss = (x: tf.Tensor) => (model(x) as tf.Tensor).mul(seed).sum();
      expectClose(tf.grad(loss)(images), wanted);
      expectClose(tf.trace(tf.grad(loss))(images), wanted);
      const direction = sample([...images.shape] as number[]);
      expectClose(tf.jvp(loss, images, direction)[1], wanted.mul(direction).sum(), 1e-4);
    });
  },
  TIMEOUT_MS,
);
