import "@tensorflow/tfjs-backend-wasm";
import tf from "@tensorflow/tfjs-core";
import { mapValues } from "../data.js";

const convolution =
  (convolve) =>
  (x, filter, bias, { stride, activation }) =>
    convolve({ x, filter, bias, activation, strides: stride, pad: "same" });

const op = {
  add: tf.add,
  mul: tf.mul,
  tanh: tf.tanh,
  matmul: tf.matMul,
  softmax: tf.softmax,
  sigmoid: tf.sigmoid,
  reshape: tf.reshape,
  zeros: tf.zeros,
  split: (x, count) => tf.split(x, count, 1),
  flatten: (x) => tf.reshape(x, [x.shape[0], -1]),
  // It has no fused GELU or layer norm. These forms make the fewest passes over the data.
  gelu(x) {
    const half = tf.mul(x, 0.5);
    return tf.mul(half, tf.add(tf.erf(tf.mul(x, Math.SQRT1_2)), 1));
  },
  layerNorm(x, scale, offset, { epsilon }) {
    const centered = tf.sub(x, tf.mean(x, -1, true));
    const variance = tf.mean(tf.square(centered), -1, true);
    return tf.add(tf.mul(tf.mul(centered, tf.rsqrt(tf.add(variance, epsilon))), scale), offset);
  },
  dense: (a, b, bias, { activation }) => tf.fused.matMul({ a, b, bias, activation }),
  conv: convolution(tf.fused.conv2d),
  depthwise: convolution(tf.fused.depthwiseConv2d),
  maxPool: (x) => tf.maxPool(x, 2, 2, "valid"),
  globalMean: (x) => tf.mean(x, [1, 2]),
  attention(query, key, value, { heads }) {
    // Its fast product takes one matrix at a time, untransposed.
    const scaled = tf.mul(query, Math.sqrt(heads / query.shape[1]));
    const [keys, values] = [tf.split(tf.transpose(key), heads), tf.split(value, heads, 1)];
    const attend = (rows, i) => tf.matMul(tf.softmax(tf.matMul(rows, keys[i])), values[i]);
    return tf.concat(tf.split(scaled, heads, 1).map(attend), 1);
  },
  fold: (step, rows, state) => tf.unstack(rows).reduce(step, state),
  crossEntropy: (labels, logits) => tf.losses.softmaxCrossEntropy(labels, logits),
};

const toTensor = ({ shape, data }) => tf.tensor(data, shape);

/** It has threads only in a browser. */
export async function start({ device }) {
  const backend = device === "gpu" ? "webgpu" : "wasm";
  tf.enableProdMode();
  if (!(await tf.setBackend(backend))) throw new Error(`the ${backend} backend did not start`);
}

export async function prepare(workload, { device }) {
  if (device === "gpu") await import("@tensorflow/tfjs-backend-webgpu");
  // In Node, the core package leaves it to this one to register the gradients.
  if (workload.learningRate) await import("@tensorflow/tfjs-layers");
  return workload;
}

function functionOf({ weights, program, learningRate }) {
  const held = mapValues(weights, toTensor);
  if (!learningRate) return (given) => program(op, { ...given, ...held });
  const variables = mapValues(held, (initial) => tf.variable(initial));
  const optimizer = tf.train.sgd(learningRate);
  return (given) => optimizer.minimize(() => program(op, { ...given, ...variables }), true);
}

export function compile(workload) {
  const run = functionOf(workload);
  return () => {
    // Read outside `tidy`, which would search an array for tensors, element by element.
    const result = tf.tidy(() => run(mapValues(workload.inputs, toTensor)));
    const data = result.dataSync();
    result.dispose();
    return data;
  };
}

export function compileResident(workload) {
  const [run, given] = [functionOf(workload), mapValues(workload.inputs, toTensor)];
  const firstOf = (x) => tf.slice(tf.reshape(x, [-1]), 0, 1);
  return ({ isWhole }) => {
    const result = tf.tidy(() => (isWhole ? run(given) : firstOf(run(given))));
    return result.data().finally(() => result.dispose());
  };
}
