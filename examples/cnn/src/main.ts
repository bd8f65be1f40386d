/** Trains a convolutional network on all of Fashion-MNIST. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as tf from "tracefn";
import { fail, readFlags } from "../../shared/command.ts";
import { readIdx } from "../../shared/files.ts";
import { trainFor } from "../../shared/progress.ts";
import { ConvNet } from "./model.ts";

const BATCH_SIZE = 64;
const TEST_BATCH_SIZE = 250;

const flags = readFlags({
  data: "/usr/share/datasets/fashion-mnist",
  steps: 1500,
  accuracy: 88,
  device: "cpu",
});

function read(name: string): tf.Tensor {
  const path = join(flags.data, `${name}-ubyte.gz`);
  if (existsSync(path)) return readIdx(path);
  fail(
    `${path} is missing. Run "apt-get install dataset-fashion-mnist", or pass --data with a folder ` +
      "that holds the four .gz files of https://github.com/zalandoresearch/fashion-mnist.",
  );
}

function load(part: "train" | "t10k"): [images: tf.Tensor, labels: tf.Tensor] {
  return [read(`${part}-images-idx3`), read(`${part}-labels-idx1`).cast("int64")];
}

function train(model: ConvNet, images: tf.Tensor, labels: tf.Tensor): void {
  const learningRate = tf.linearWarmup(30, tf.cosineDecay(0.004, flags.steps));
  const optimizer = new tf.Adam({ learningRate });
  // Choosing the batch, both passes and the update are one compiled function.
  const step = tf.trace(() => {
    const rows = tf.randomUniform([BATCH_SIZE], { maxval: labels.size!, dtype: "int32" });
    const [x, y] = [images.gather(rows), labels.gather(rows)];
    const loss = () => tf.sparseSoftmaxCrossEntropyWithLogits(y, model.logits(x)).mean();
    return optimizer.minimize(loss, model);
  });
  console.log(`Training on ${labels.size} images`);
  trainFor(flags.steps, step);
}

function test(model: ConvNet, images: tf.Tensor, labels: tf.Tensor): void {
  const count = labels.size!;
  let correct = 0;
  for (let start = 0; start < count; start += TEST_BATCH_SIZE) {
    const rows = tf.range(start, Math.min(start + TEST_BATCH_SIZE, count));
    correct += model.countCorrect(images.gather(rows), labels.gather(rows)).item();
  }
  const percent = (100 * correct) / count;
  console.log(`Accuracy on ${count} unseen images: ${percent.toFixed(2)}%`);
  if (!(percent >= flags.accuracy)) fail(`That is below the ${flags.accuracy}% of --accuracy.`);
}

tf.withDevice(flags.device, () => {
  tf.setSeed(1);
  const [training, unseen] = [load("train"), load("t10k")];
  const model = new ConvNet();
  train(model, ...training);
  test(model, ...unseen);
});
