import { defaultDevice, init, jit, lax, nn, numpy as np, tree, valueAndGrad } from "@jax-js/jax";
import { mapValues } from "../data.js";

const activate = (x, activation) => (activation ? nn[activation](x) : x);

function convolve(x, filter, bias, { stride, activation }) {
  const options = { featureGroupCount: x.shape[1] / filter.shape[1] };
  const y = lax.convGeneralDilated(x.ref, filter.ref, [stride, stride], "SAME", options);
  return activate(y.add(bias.ref.reshape([-1, 1, 1])), activation);
}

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
  sigmoid: (x) => nn.sigmoid(x.ref),
  reshape: (x, shape) => x.ref.reshape(shape),
  zeros: (shape) => np.zeros(shape),
  split: (x, count) => np.split(x.ref, count, 1),
  flatten: (x) => x.ref.transpose([0, 2, 3, 1]).reshape([x.shape[0], -1]),
  dense: (x, kernel, bias, { activation }) =>
    activate(op.matmul(x, kernel).add(bias.ref), activation),
  conv: convolve,
  depthwise: convolve,
  maxPool: (x) => lax.reduceWindow(x.ref, np.max, [2, 2], [2, 2]),
  globalMean: (x) => x.ref.mean([2, 3]),
  attention(query, key, value, { heads }) {
    // Its `dotProductAttention` needs iterator helpers, which Node 20 lacks.
    const byHead = (x, order = [1, 0, 2]) =>
      x.ref.reshape([x.shape[0], heads, -1]).transpose(order);
    const scores = np.matmul(byHead(query), byHead(key, [1, 2, 0]));
    const shares = nn.softmax(scores.mul(Math.sqrt(heads / query.shape[1])));
    return np.matmul(shares, byHead(value)).transpose([1, 0, 2]).reshape(query.shape);
  },
  // It has no loop, so `jit` unrolls this one.
  fold(step, rows, state) {
    for (let i = 0; i < rows.shape[0]; i++) state = step(state, rows.ref.slice(i));
    return state;
  },
  crossEntropy: (labels, logits) => nn.logSoftmax(logits.ref).mul(labels.ref).sum(1).mean().neg(),
};

const toArray = ({ shape, data }) => np.array(data, { shape });

/** On the CPU it has threads only under Deno, and chooses their number itself. */
export async function start({ device }) {
  const backend = device === "gpu" ? "webgpu" : "wasm";
  await init(backend);
  defaultDevice(backend);
}

function trainingStepOf({ weights, program, learningRate }) {
  const step = jit((held, given) => {
    const [loss, slopes] = valueAndGrad((at) => program(op, { ...given, ...at }))(tree.ref(held));
    return [loss, mapValues(held, (weight, name) => weight.sub(slopes[name].mul(learningRate)))];
  });
  let held = mapValues(weights, toArray);
  return (given) => {
    const [loss, next] = step(held, given);
    held = next;
    return loss;
  };
}

function functionOf(workload) {
  if (workload.learningRate) return trainingStepOf(workload);
  const held = mapValues(workload.weights, toArray);
  return jit((given) => workload.program(op, { ...given, ...held }));
}

export function compile(workload) {
  const run = functionOf(workload);
  return () => run(mapValues(workload.inputs, toArray)).data();
}

export function compileResident(workload) {
  const [run, given] = [functionOf(workload), mapValues(workload.inputs, toArray)];
  return ({ isWhole }) => {
    const result = run(tree.ref(given));
    return (isWhole ? result : result.slice(...result.shape.map(() => 0))).data();
  };
}
