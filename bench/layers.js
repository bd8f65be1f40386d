/** Parts of networks. A layer is `{weights, apply(op, x, tensors)}`, and names its own weights. */
import { sizeOf, uniform } from "./data.js";

let layerCount = 0;

/** `apply(op, x, own)` gets the layer's weights under the keys of `weights`. */
export function layer(weights, apply) {
  const prefix = `layer${layerCount++}_`;
  const keys = Object.keys(weights);
  return {
    weights: Object.fromEntries(keys.map((key) => [prefix + key, weights[key]])),
    apply: (op, x, tensors) =>
      apply(op, x, Object.fromEntries(keys.map((key) => [key, tensors[prefix + key]]))),
  };
}

/** Weights that keep the size of the activations, so that a deep network's neither die nor blow up. */
const balanced = (shape, fanIn, activation) =>
  uniform(shape, Math.sqrt((activation ? 6 : 3) / fanIn));

const biasOf = (width) => uniform([width], 0.1);
const weightsOf = (layers) => Object.assign({}, ...layers.map(({ weights }) => weights));

export const dense = (inputs, outputs, activation) =>
  layer(
    { kernel: balanced([inputs, outputs], inputs, activation), bias: biasOf(outputs) },
    (op, x, { kernel, bias }) => op.dense(x, kernel, bias, { activation }),
  );

/** With TensorFlow's "same" padding, as is `depthwise`. */
export function conv(size, inputs, outputs, { stride = 1, activation } = {}) {
  const shape = [size, size, inputs, outputs];
  const filter = balanced(shape, sizeOf(shape) / outputs, activation);
  return layer(
    { filter: { ...filter, channelsFirst: [3, 2, 0, 1] }, bias: biasOf(outputs) },
    (op, x, { filter, bias }) => op.conv(x, filter, bias, { stride, activation }),
  );
}

export function depthwise(size, channels, { stride, activation }) {
  const filter = balanced([size, size, channels, 1], size * size, activation);
  return layer(
    { filter: { ...filter, channelsFirst: [2, 3, 0, 1] }, bias: biasOf(channels) },
    (op, x, { filter, bias }) => op.depthwise(x, filter, bias, { stride, activation }),
  );
}

export const layerNorm = (width) =>
  layer({ scale: uniform([width]), offset: uniform([width]) }, (op, x, { scale, offset }) =>
    op.layerNorm(x, scale, offset, { epsilon: 1e-5 }),
  );

export function selfAttention(width, heads) {
  const projections = ["query", "key", "value"].map(() => dense(width, width));
  return {
    weights: weightsOf(projections),
    apply: (op, x, tensors) =>
      op.attention(...projections.map(({ apply }) => apply(op, x, tensors)), { heads }),
  };
}

/** The operation of that name, which has no weights. */
export const plain = (name) => layer({}, (op, x) => op[name](x));

export const sequence = (...layers) => ({
  weights: weightsOf(layers),
  apply: (op, x, tensors) => layers.reduce((y, { apply }) => apply(op, y, tensors), x),
});

export function residual(...layers) {
  const { weights, apply } = sequence(...layers);
  return { weights, apply: (op, x, tensors) => op.add(apply(op, x, tensors), x) };
}
