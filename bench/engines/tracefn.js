import * as tf from "tracefn";
import { mapValues } from "../data.js";

const activate = (x, activation) => (activation ? tf[activation](x) : x);

const convolution =
  (convolve) =>
  (x, filter, bias, { stride, activation }) =>
    activate(convolve(x, filter, { strides: stride, padding: "same" }).add(bias), activation);

export const op = {
  add: tf.add,
  mul: tf.mul,
  tanh: tf.tanh,
  sigmoid: tf.sigmoid,
  matmul: tf.matmul,
  gelu: tf.gelu,
  softmax: tf.softmax,
  reshape: tf.reshape,
  zeros: tf.zeros,
  split: (x, count) => tf.split(x, count, { axis: 1 }),
  flatten: (x) => x.reshape([x.dim(0), -1]),
  layerNorm: (x, scale, offset, { epsilon }) => tf.layerNorm(x, { scale, offset, epsilon }),
  dense: (x, kernel, bias, { activation }) => activate(x.matmul(kernel).add(bias), activation),
  conv: convolution(tf.conv2d),
  depthwise: convolution(tf.depthwiseConv2d),
  maxPool: (x) => tf.maxPool(x, 2),
  globalMean: (x) => x.mean({ axis: [1, 2] }),
  attention(query, key, value, { heads }) {
    const byHead = (x) => x.reshape([x.shape[0], heads, -1]).transpose([1, 0, 2]);
    const result = tf.attention(byHead(query), byHead(key), byHead(value));
    return result.transpose([1, 0, 2]).reshape(query.shape);
  },
  fold: (step, rows, state) =>
    tf.whileLoop(
      ({ i }) => i.less(rows.shape[0]),
      ({ i, state }) => ({ i: i.add(1), state: step(state, rows.gather(i)) }),
      { i: tf.tensor(0, { dtype: "int32" }), state },
    ).state,
  crossEntropy: (labels, logits) => tf.softmaxCrossEntropyWithLogits(labels, logits).mean(),
};

const toTensor = ({ shape, data }) => tf.tensor(data, { shape });

export function start({ wideSimd, threads }) {
  tf.configure({ wideSimd, threads });
}

function functionOf({ weights, program, learningRate }) {
  const held = mapValues(weights, toTensor);
  if (!learningRate) return (given) => program(op, { ...given, ...held });
  const variables = mapValues(held, (initial) => new tf.Variable(initial));
  const optimizer = new tf.SGD({ learningRate });
  return (given) => optimizer.minimize(() => program(op, { ...given, ...variables }), variables);
}

export function compile(workload, { disposes = true }) {
  const run = workload.eager ? functionOf(workload) : tf.trace(functionOf(workload));
  return () => {
    const given = mapValues(workload.inputs, toTensor);
    const result = run(given);
    const data = result.dataSync();
    if (disposes) for (const tensor of [result, ...Object.values(given)]) tensor.dispose();
    return data;
  };
}

export function compileResident(workload, { device }) {
  const [run, given] = tf.withDevice(device, () => [
    tf.trace(functionOf(workload)),
    mapValues(workload.inputs, toTensor),
  ]);
  return ({ isWhole }) =>
    tf.withDevice(device, () => {
      const result = run(given);
      const wanted =
        isWhole || result.rank === 0 ? result : result.at(...result.shape.map(() => 0));
      const data = wanted.data();
      for (const tensor of [result, wanted]) tensor.dispose();
      return data;
    });
}
