import "@tensorflow/tfjs-backend-wasm";
import tf from "@tensorflow/tfjs-core";
import { mapValues } from "../data.js";

const op = {
  add: tf.add,
  mul: tf.mul,
  tanh: tf.tanh,
  matmul: tf.matMul,
  softmax: tf.softmax,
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
  dense: (a, b, bias, { relu }) =>
    tf.fused.matMul({ a, b, bias, activation: relu ? "relu" : "linear" }),
};

const toTensor = ({ shape, data }) => tf.tensor(data, shape);

/** It has threads only in a browser. */
export async function start() {
  tf.enableProdMode();
  if (!(await tf.setBackend("wasm"))) throw new Error("the WASM backend did not start");
}

export function compile({ inputs, weights, program }) {
  const held = mapValues(weights, toTensor);
  return () => {
    // Read outside `tidy`, which would search an array for tensors, element by element.
    const result = tf.tidy(() => program(op, { ...mapValues(inputs, toTensor), ...held }));
    const data = result.dataSync();
    result.dispose();
    return data;
  };
}
