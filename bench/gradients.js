/** What a gradient costs: a traced loss alone, and with its gradient by every weight. */
import assert from "node:assert/strict";
import * as tf from "tracefn";
import { inRounds, median, timeRepeatedly } from "./timing.js";

const layer = (...shape) => ({ kernel: tf.heUniform(shape), bias: tf.zeros(shape.slice(-1)) });
const norm = (width) => ({ scale: tf.ones([width]), offset: tf.zeros([width]) });
const classes = (count) => tf.randomUniform([count], { maxval: 10, dtype: "int32" });

const dense = (x, { kernel, bias }) => x.matmul(kernel).add(bias);
const convolve = (x, { kernel, bias }) =>
  tf.maxPool(tf.conv2d(x, kernel, { padding: "same" }).add(bias).relu(), 2);
const crossEntropy = (labels, logits) =>
  tf.sparseSoftmaxCrossEntropyWithLogits(labels, logits).mean();

const mlp = () => ({
  label: "MLP 784-256-128-10, batch 256",
  weights: [layer(784, 256), layer(256, 128), layer(128, 10)],
  batch: [tf.randomNormal([256, 784]), classes(256)],
  loss: ([first, second, last], x, labels) =>
    crossEntropy(labels, dense(dense(dense(x, first).relu(), second).relu(), last)),
});

const cnn = () => ({
  label: "CNN of 32 and 64 channels, 28×28, batch 64",
  weights: [layer(3, 3, 1, 32), layer(3, 3, 32, 64), layer(7 * 7 * 64, 128), layer(128, 10)],
  batch: [tf.randomNormal([64, 28, 28, 1]), classes(64)],
  loss([first, second, hidden, last], x, labels) {
    const features = convolve(convolve(x, first), second).reshape([x.dim(0), -1]);
    return crossEntropy(labels, dense(dense(features, hidden).relu(), last));
  },
});

const transformerBlock = () => ({
  label: "Transformer block of width 256, 8×128 tokens",
  weights: {
    norms: [norm(256), norm(256)],
    projections: ["query", "key", "value"].map(() => layer(256, 256)),
    merge: layer(256, 256),
    widen: layer(256, 1024),
    narrow: layer(1024, 256),
  },
  batch: [tf.randomNormal([8, 128, 256]), tf.randomNormal([8, 128, 256])],
  loss({ norms, projections, merge, widen, narrow }, x, target) {
    const normalized = tf.layerNorm(x, norms[0]);
    const [query, key, value] = projections.map((weights) =>
      dense(normalized, weights).reshape([8, 128, 4, 64]).transpose([0, 2, 1, 3]),
    );
    const heads = tf.attention(query, key, value, { causal: true }).transpose([0, 2, 1, 3]);
    const y = x.add(dense(heads.reshape(x.shape), merge));
    const z = y.add(dense(dense(tf.layerNorm(y, norms[1]), widen).gelu(), narrow));
    return tf.meanSquaredError(target, z);
  },
});

/** `weights + distance * direction`, nested as they are. */
function moved(weights, direction, distance) {
  if (weights instanceof tf.Tensor) return weights.add(direction.mul(distance));
  const result = Array.isArray(weights) ? [] : {};
  for (const key of Object.keys(weights))
    result[key] = moved(weights[key], direction[key], distance);
  return result;
}

/** Along the gradient, the loss must rise as steeply as the gradient is long. */
function checkGradient(valueAt, weights, gradient) {
  const [length, distance] = [tf.globalNorm(gradient).item(), 1e-3];
  const [ahead, behind] = [distance, -distance].map((signed) =>
    valueAt(moved(weights, gradient, signed / length)).item(),
  );
  const slope = (ahead - behind) / (2 * distance);
  assert.ok(Math.abs(slope / length - 1) < 0.01, `the gradient is ${length} long, not ${slope}`);
}

function gradientStudy(name, model) {
  async function rows(rounds) {
    tf.setSeed(1);
    const { label, weights, batch, loss } = model();
    const [value, both] = [tf.trace(loss), tf.trace(tf.valueAndGrad(loss))];
    checkGradient((at) => value(at, ...batch), weights, both(weights, ...batch)[1]);
    const [alone, together] = await inRounds(rounds, [
      () => timeRepeatedly(() => value(weights, ...batch).item()),
      () => timeRepeatedly(() => both(weights, ...batch)[0].item()),
    ]);
    return [[`${label}: value, with gradient`, median(alone), median(together)]];
  }
  return { name: `gradient of ${name}`, rows };
}

export const GRADIENT_STUDIES = [
  gradientStudy("an MLP", mlp),
  gradientStudy("a CNN", cnn),
  gradientStudy("a transformer block", transformerBlock),
];
