/** Teaches a small transformer to guess a text's next character, and lets it write. */
import { readFileSync, statSync } from "node:fs";
import * as tf from "tracefn";
import { fail, readFlags } from "../../shared/command.ts";
import { inRepository } from "../../shared/files.ts";
import { trainFor } from "../../shared/progress.ts";
import { CONTEXT, Transformer } from "./model.ts";

const BATCH_SIZE = 16;
const TEMPERATURE = 0.6;

const flags = readFlags({
  text: inRepository("docs/control-flow.md"),
  steps: 1000,
  length: 400,
  device: "cpu",
});
if (!statSync(flags.text, { throwIfNoEntry: false })?.isFile()) fail(`${flags.text} is no file.`);
const text = [...readFileSync(flags.text, "utf8").replace(/ +/g, " ")];
if (text.length <= CONTEXT) fail(`The text must have more than ${CONTEXT} characters.`);

const alphabet = [...new Set(text)];
const ids = tf.tensor(Int32Array.from(text, (character) => alphabet.indexOf(character)));
const decode = (some: tf.Tensor) => Array.from(some.dataSync(), (id) => alphabet[id]).join("");

function randomWindows(count: number): tf.Tensor {
  const starts = tf.randomUniform([count, 1], { maxval: text.length - CONTEXT, dtype: "int32" });
  return ids.gather(starts.add(tf.range(CONTEXT + 1)));
}

function train(model: Transformer): void {
  const optimizer = new tf.AdamW({
    learningRate: tf.linearWarmup(20, tf.cosineDecay(0.005, flags.steps)),
    weightDecay: 0.1,
    globalClipNorm: 1,
  });
  const step = tf.trace(() =>
    optimizer.minimize(() => model.loss(randomWindows(BATCH_SIZE)), model),
  );
  console.log(`Training on ${text.length} characters of ${alphabet.length} kinds`);
  trainFor(flags.steps, step);
}

/** To beat the entropy of single characters, a model must use those that came before. */
function test(model: Transformer): void {
  const shares = tf
    .unsortedSegmentSum(tf.ones([text.length]), ids, alphabet.length)
    .div(text.length);
  const entropy = -shares.mul(shares.log()).sum().item();
  const loss = model.loss(randomWindows(256)).item();
  console.log(`Loss on the text: ${loss.toFixed(2)}; by frequencies alone: ${entropy.toFixed(2)}`);
  if (!(loss < entropy)) fail("The model has not learnt. Give it more --steps.");
}

function write(model: Transformer): void {
  const prompt = ids.at([0, CONTEXT]);
  const length = tf.tensor(flags.length, { dtype: "int32" });
  const written = model.sample(prompt, length, tf.tensor(TEMPERATURE));
  console.log(`It goes on for ${written.size} characters:\n\n${decode(prompt)}${decode(written)}`);
}

tf.withDevice(flags.device, () => {
  tf.setSeed(1);
  const model = new Transformer(alphabet.length);
  train(model);
  test(model);
  write(model);
});
