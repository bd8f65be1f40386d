import { defaultDevice, init, jit, nn, numpy as np } from "@jax-js/jax";
import { mapValues } from "../data.js";

// An operation consumes its operands, and a program may use one twice: hence `ref`.
const op = {
  add: (a, b) => np.add(a.ref, b.ref),
  mul: (a, b) => np.multiply(a.ref, b.ref),
  tanh: (x) => np.tanh(x.ref),
  matmul: (a, b) => np.matmul(a.ref, b.ref),
  gelu: (x) => nn.gelu(x.ref, { approximate: false }),
  softmax: (x) => nn.softmax(x.ref),
  layerNorm: (x, scale, offset, { epsilon }) =>
    nn.standardize(x.ref, -1, { epsilon }).mul(scale.ref).add(offset.ref),
  dense(x, weights, bias, { relu }) {
    const y = op.matmul(x, weights).add(bias.ref);
    return relu ? nn.relu(y) : y;
  },
};

const toArray = ({ shape, data }) => np.array(data, { shape });

/** It has threads only under Deno, and chooses their number itself. */
export async function start() {
  await init("wasm");
  defaultDevice("wasm");
}

export function compile({ inputs, weights, program }) {
  const held = mapValues(weights, toArray);
  const jitted = jit((given) => program(op, { ...given, ...held }));
  return () => jitted(mapValues(inputs, toArray)).data();
}
