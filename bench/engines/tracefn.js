import * as tf from "../../dist/index.js";
import { mapValues } from "../data.js";

const op = {
  add: tf.add,
  mul: tf.mul,
  tanh: tf.tanh,
  matmul: tf.matmul,
  gelu: tf.gelu,
  softmax: tf.softmax,
  layerNorm: (x, scale, offset, { epsilon }) => tf.layerNorm(x, { scale, offset, epsilon }),
  dense(x, weights, bias, { relu }) {
    const y = x.matmul(weights).add(bias);
    return relu ? y.relu() : y;
  },
};

const toTensor = ({ shape, data }) => tf.tensor(data, { shape });

export function start({ threads }) {
  tf.configure({ threads });
}

export function compile({ inputs, weights, program }) {
  const held = mapValues(weights, toTensor);
  const traced = tf.trace((given) => program(op, { ...given, ...held }));
  return () => {
    const given = mapValues(inputs, toTensor);
    const result = traced(given);
    const data = result.dataSync();
    for (const tensor of [result, ...Object.values(given)]) tensor.dispose();
    return data;
  };
}
