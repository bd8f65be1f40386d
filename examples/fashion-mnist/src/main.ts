/** Trains a classifier of clothes, tests it, and takes it through TensorFlow's format and back. */
import assert from "node:assert/strict";
import * as tf from "tracefn";
import { trainFor } from "../../shared/progress.ts";
import { type Examples, loadExamples } from "./data.ts";
import { Classifier, Trainer } from "./model.ts";

const STEPS = 1000;
const REQUIRED_ACCURACY = 0.8;

function trainerOf(model: Classifier): Trainer {
  const learningRate = tf.cosineDecay(0.05, STEPS);
  return new Trainer(model, new tf.SGD({ learningRate, momentum: 0.9 }));
}

function train(model: Classifier, examples: Examples): void {
  console.log(`Training on ${examples.labels.size} Fashion-MNIST images`);
  const trainer = trainerOf(model);
  trainFor(STEPS, () => trainer.step(examples));
}

function test(model: Classifier, examples: Examples): void {
  const accuracy = model.accuracy(examples);
  console.log(`Accuracy on ${examples.labels.size} unseen images: ${(100 * accuracy).toFixed(1)}%`);
  assert.ok(accuracy > REQUIRED_ACCURACY, "the accuracy is too low");
}

function medianMilliseconds(action: () => void): number {
  const times = Array.from({ length: 101 }, () => {
    const start = performance.now();
    action();
    return performance.now() - start;
  });
  return times.sort((a, b) => a - b)[times.length >> 1];
}

function timeSteps(examples: Examples): void {
  const trainer = trainerOf(new Classifier());
  const eager = medianMilliseconds(() => trainer.eagerStep(examples).item());
  const traced = medianMilliseconds(() => trainer.step(examples).item());
  console.log(`A step takes ${eager.toFixed(2)} ms eagerly and ${traced.toFixed(2)} ms traced`);
}

function exportAndImport(model: Classifier, { images }: Examples): void {
  // A decorator cannot change a method's type, so `trace` is how to reach `concrete`.
  const bytes = tf.exportFunction(tf.trace(model.predict).concrete());
  console.log(`Exported the predictor as a FunctionDef of ${Math.round(bytes.length / 1000)} kB`);

  const imported = tf.importFunction(bytes);
  const probabilities = imported(images) as tf.Tensor;
  const isEqual = probabilities.equal(model.predict(images)).all().item<boolean>();
  assert.ok(isEqual, "the imported predictor gives other results");
  console.log("Imported it again: the results are equal");
}

tf.setSeed(1);
const training = loadExamples("train");
const unseen = loadExamples("test");
const model = new Classifier();

train(model, training);
test(model, unseen);
timeSteps(training);
exportAndImport(model, unseen);
