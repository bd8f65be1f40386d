/**
 * What is timed. A workload's `program` is written once, in the few operations that every file in
 * engines/ defines, and gets them as `op`, with its tensors by name. `inputs` are passed on every
 * call; `weights` stay in the engine, which may prepare them as it likes.
 *
 * - `learningRate`: the program gives a loss, and a call also takes a step of gradient descent.
 * - `eager`: nothing is traced. Only TensorFlow.js is compared, and apart from the other workloads.
 * - `computeBound`: tracefn is also timed on one thread.
 */
import { image, oneHot, uniform } from "./data.js";
import { layerNorm, plain } from "./layers.js";
import { cnn, convolutions, encoderBlock, lstm, mlp, mobileNetV2 } from "./networks.js";

export const inference = (name, x, { weights, apply }, traits) => ({
  name,
  inputs: { x },
  weights,
  program: (op, tensors) => apply(op, tensors.x, tensors),
  ...traits,
});

export const training = (name, x, { weights, apply }) => ({
  name,
  inputs: { x, labels: oneHot([x.shape[0], 10]) },
  weights,
  program: (op, tensors) => op.crossEntropy(tensors.labels, apply(op, tensors.x, tensors)),
  learningRate: 0.01,
});

const byWeights = (name, rows, depth, columns) => ({
  name: `${name} ${rows}×${depth} by ${depth}×${columns}`,
  inputs: { a: uniform([rows, depth]) },
  weights: { b: uniform([depth, columns]) },
  program: (op, { a, b }) => op.matmul(a, b),
});

const computeBound = { computeBound: true };

export const SQUARE_MATMUL = {
  name: "matmul 1024³",
  inputs: { a: uniform([1024, 1024]), b: uniform([1024, 1024]) },
  program: (op, { a, b }) => op.matmul(a, b),
  ...computeBound,
};

export const MOBILENET = inference("MobileNetV2, 224×224", image([1, 224, 224, 3]), mobileNetV2());

export const NETWORKS = [
  inference(
    "encoder block, 256 tokens of 256",
    uniform([256, 256]),
    encoderBlock(256, 4),
    computeBound,
  ),
  MOBILENET,
  inference(
    "four 3×3 convolutions, 56×56×64",
    image([1, 56, 56, 64]),
    convolutions(4, 64),
    computeBound,
  ),
];

export const TINY_OPS = {
  name: "40 ops on 8 numbers",
  inputs: { x: uniform([8]) },
  weights: { a: uniform([8]), b: uniform([8]) },
  program(op, { x, a, b }) {
    let y = x;
    for (let i = 0; i < 10; i++) y = op.add(op.tanh(op.add(op.mul(y, a), b)), x);
    return y;
  },
};

export const EAGER_TINY_OPS = { ...TINY_OPS, name: `${TINY_OPS.name}, eagerly`, eager: true };

export const WORKLOADS = [
  SQUARE_MATMUL,
  byWeights("skinny matmul", 16, 1024, 4096),
  byWeights("vector-matrix", 1, 2048, 2048),
  {
    name: "matrix-vector 2048×2048 by 2048×1",
    inputs: { b: uniform([2048, 1]) },
    weights: { a: uniform([2048, 2048]) },
    program: (op, { a, b }) => op.matmul(a, b),
  },
  inference("GELU, 4M values", uniform([4096, 1024], 4), plain("gelu")),
  {
    name: "GELU with bias and residual, 1M values",
    inputs: { x: uniform([1024, 1024], 4) },
    weights: { bias: uniform([1024]) },
    program: (op, { x, bias }) => op.add(op.gelu(op.add(x, bias)), x),
  },
  inference("softmax 1024×1024", uniform([1024, 1024], 4), plain("softmax")),
  inference("layer norm 1024×1024", uniform([1024, 1024], 4), layerNorm(1024)),
  inference("MLP 784-256-128-10, batch 1", uniform([1, 784]), mlp()),
  inference("MLP 784-256-128-10, batch 256", uniform([256, 784]), mlp()),
  ...NETWORKS,
  inference("LSTM of 128, 64 steps, batch 16", uniform([64, 16, 128]), lstm(128)),
  training("training step of the MLP, batch 128", uniform([128, 784]), mlp()),
  training("training step of a CNN, batch 32", image([32, 28, 28, 1]), cnn()),
  TINY_OPS,
  EAGER_TINY_OPS,
];
