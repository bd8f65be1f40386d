import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, positive, sample } from "../support/data.js";

const execute =
  (op, attrs) =>
  (...inputs) =>
    tf.currentContext().execute(op, inputs, attrs);

/** Their softmax is `[[0.25, 0.75], [0.5, 0.5]]`. */
const logits = tf.tensor([
  [0, Math.log(3)],
  [100, 100],
]);
const heads = () => [sample([2, 3, 4]), sample([2, 5, 4]), sample([5, 2])];
const [zeros, values] = [tf.zeros([2, 1]), tf.tensor([[2], [4]])];

const images = tf.tensor([1, 10, 3, 30], { shape: [2, 1, 1, 2] });
const channels = () => [sample([2]), sample([2]), sample([2]), positive([2])];
const noGradient = "the op takes no float64; test/ops/nn.test.ts checks its gradients";
/** The others are TensorFlow's scratch space. */
const firstThree =
  (fn) =>
  (...inputs) =>
    fn(...inputs).slice(0, 3);
const fused = (attrs) => firstThree(execute("FusedBatchNormV3", attrs));
const fusedGradient = (attrs) => firstThree(execute("FusedBatchNormGradV3", attrs));
const gradientInputs = (shape) => [
  sample(shape),
  sample(shape),
  ...channels().slice(1),
  tf.tensor(0),
];

export const cases: Case[] = [
  {
    name: "biasAdd",
    fn: tf.biasAdd,
    inputs: [tf.tensor([[1, 2]]), tf.tensor([10, 20])],
    want: [[11, 22]],
  },
  {
    name: "BiasAdd, channels first",
    fn: execute("BiasAdd", { data_format: "NCHW" }),
    inputs: [sample([2, 3, 1, 2]), sample([3])],
  },
  { name: "BiasAddGrad", fn: execute("BiasAddGrad", {}), inputs: [images], want: [4, 40] },
  {
    name: "softmax",
    fn: (x) => x.softmax(),
    inputs: [logits],
    want: [
      [0.25, 0.75],
      [0.5, 0.5],
    ],
  },
  { name: "softmax of columns", fn: (x) => x.softmax({ axis: 0 }), inputs: [sample([3, 2])] },
  { name: "logSoftmax", fn: (x) => x.logSoftmax(), inputs: [tf.tensor([0, 200])], want: [-200, 0] },
  {
    name: "cross entropy",
    fn: tf.softmaxCrossEntropyWithLogits,
    inputs: [tf.tensor([[1, 0]]), logits],
    want: [Math.log(4), Math.LN2],
  },
  {
    name: "sparse cross entropy",
    fn: tf.sparseSoftmaxCrossEntropyWithLogits,
    inputs: [ints([0, 1]), logits],
    want: [Math.log(4), Math.LN2],
  },
  {
    name: "sparse cross entropy of sequences",
    fn: tf.sparseSoftmaxCrossEntropyWithLogits,
    inputs: [ints([[0, 2]]), sample([1, 2, 3])],
  },
  {
    name: "moments",
    fn: (x) => Object.values(tf.moments(x, { axis: 0 })).reverse(),
    inputs: [images],
    want: [[[1, 100]]],
  },
  {
    name: "layerNorm",
    fn: (x, scale) => tf.layerNorm(x, { scale, offset: 1, epsilon: 0 }),
    inputs: [tf.tensor([1, 5]), tf.tensor([2, 3])],
    want: [-1, 4],
  },
  {
    name: "batchNorm",
    fn: (x, mean, variance) => tf.batchNorm(x, mean, variance, { epsilon: 1 }),
    inputs: [7, 1, 3].map((x) => tf.tensor([x])),
    want: [3],
  },
  { name: "attention", fn: (q, k, v) => tf.attention(q, k, v), inputs: heads() },
  {
    name: "causal attention",
    fn: (q, k, v) => tf.attention(q, k, v, { causal: true }),
    inputs: [zeros, zeros, values],
    want: [[2], [3]],
  },
  {
    name: "attention where a query sees no key",
    fn: (q, k, v, mask) => tf.attention(q, k, v, { mask }),
    inputs: [
      zeros,
      zeros,
      values,
      tf.tensor([
        [false, true],
        [false, false],
      ]),
    ],
    want: [[4], [0]],
  },
  {
    name: "attention with a bias",
    fn: (q, k, v, mask) => tf.attention(q, k, v, { mask, scale: 2 }),
    inputs: [zeros, zeros, values, logits],
    want: [[3.5], [3]],
  },
  {
    name: "FusedBatchNormV3 in training",
    fn: fused({ epsilon: 1e-4 }),
    inputs: [images, tf.tensor([1, 2]), tf.tensor([0, 5]), tf.zeros([0]), tf.zeros([0])],
    want: [[[[-1, 3]]], [[[1, 7]]]],
    tolerance: 1e-4,
    noGradient,
  },
  {
    name: "FusedBatchNormV3 with running averages",
    fn: fused({ exponential_avg_factor: 0.25, data_format: "NCDHW" }),
    inputs: [sample([2, 2, 1, 3, 2]), ...channels()],
    noGradient,
  },
  {
    name: "FusedBatchNormV3 in inference",
    fn: fused({ is_training: false }),
    inputs: [images, ...channels()],
    noGradient,
  },
  {
    name: "FusedBatchNormGradV3 in training",
    fn: fusedGradient({ data_format: "NCHW" }),
    inputs: gradientInputs([2, 2, 3, 1]),
    noGradient,
  },
  {
    name: "FusedBatchNormGradV3 in inference",
    fn: fusedGradient({ is_training: false }),
    inputs: gradientInputs([2, 3, 1, 2]),
    noGradient,
  },
];
