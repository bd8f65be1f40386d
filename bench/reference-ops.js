/**
 * The workloads' operations in plain float64 JavaScript. What a training step uses gives its result
 * a `pull(gradient)`, which passes the gradient on to the operands that have one.
 */
import { sizeOf, total, transpose } from "./data.js";

const zeros = (shape) => ({ shape, data: new Float64Array(sizeOf(shape)) });
const map = ({ shape, data }, fn) => ({ shape, data: data.map(fn) });
const flip = (matrix) => transpose(matrix, [1, 0]);

/** `b` repeats along the leading axes of `a`. */
const zip = (a, b, fn) => map(a, (value, i) => fn(value, b.data[i % b.data.length]));

/** Element `i` is the element `sourceOf(i)` of `x`, or zero where that is -1. */
function gather(x, shape, sourceOf) {
  const result = map(zeros(shape), (_, i) => {
    const source = sourceOf(i);
    return source < 0 ? 0 : x.data[source];
  });
  function pull({ data }) {
    const gradient = zeros(x.shape);
    data.forEach((value, i) => {
      const source = sourceOf(i);
      if (source >= 0) gradient.data[source] += value;
    });
    x.pull(gradient);
  }
  return { ...result, pull: x.pull && pull };
}

const reshape = (x, shape) => gather(x, shape, (i) => i);

function split(x, count) {
  const [rows, width] = [x.shape[0], x.shape[1] / count];
  const part = (_, n) =>
    gather(x, [rows, width], (i) => (Math.floor(i / width) * count + n) * width + (i % width));
  return Array.from({ length: count }, part);
}

function mapRows({ shape, data }, fn) {
  const [result, width] = [zeros(shape), shape.at(-1)];
  for (let at = 0; at < data.length; at += width) {
    result.data.set(fn(data.subarray(at, at + width)), at);
  }
  return result;
}

/** By the series of erf(x) exp(x²), whose terms have one sign. */
function erf(x) {
  let sum = 0;
  for (let term = x, n = 3; sum + term !== sum; n += 2) {
    sum += term;
    term *= (2 * x * x) / n;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

function product({ shape: [rows, depth], data: a }, { shape: [, columns], data: b }) {
  const { shape, data } = zeros([rows, columns]);
  for (let i = 0; i < rows; i++) {
    for (let k = 0; k < depth; k++) {
      const factor = a[i * depth + k];
      for (let j = 0; j < columns; j++) data[i * columns + j] += factor * b[k * columns + j];
    }
  }
  return { shape, data };
}

function matmul(a, b) {
  function pull(gradient) {
    a.pull?.(product(gradient, flip(b)));
    b.pull?.(product(flip(a), gradient));
  }
  return { ...product(a, b), pull };
}

function add(a, b) {
  const repeated = gather(b, a.shape, (i) => i % b.data.length);
  const pull = (gradient) => [a, repeated].forEach((operand) => operand.pull?.(gradient));
  return { ...zip(a, repeated, (x, y) => x + y), pull };
}

const ACTIVATIONS = {
  relu: (x) => gather(x, x.shape, (i) => (x.data[i] > 0 ? i : -1)),
  relu6: (x) => map(x, (value) => Math.min(Math.max(value, 0), 6)),
};
const activate = (x, activation) => (activation ? ACTIVATIONS[activation](x) : x);

/** The windows of an image under "same" padding: `[batch, height, width, size² × channels]`. */
function windows(x, size, stride) {
  const [batch, side, , channels] = x.shape;
  const steps = Math.ceil(side / stride);
  const before = Math.max((steps - 1) * stride + size - side, 0) >> 1;
  const corners = [];
  for (let n = 0; n < batch * steps * steps; n++) {
    for (let tap = 0; tap < size * size; tap++) {
      const row = (Math.floor(n / steps) % steps) * stride + Math.floor(tap / size) - before;
      const column = (n % steps) * stride + (tap % size) - before;
      const isInside = Math.min(row, column) >= 0 && Math.max(row, column) < side;
      const pixel = (Math.floor(n / steps ** 2) * side + row) * side + column;
      corners.push(isInside ? pixel * channels : -1);
    }
  }
  return gather(x, [batch, steps, steps, size * size * channels], (i) => {
    const corner = corners[Math.floor(i / channels)];
    return corner < 0 ? -1 : corner + (i % channels);
  });
}

/** Sums `[...outer, groups × channels]` over its groups. */
function sumGroups({ shape, data }, channels) {
  const [result, width] = [zeros([...shape.slice(0, -1), channels]), shape.at(-1)];
  data.forEach((value, i) => {
    result.data[Math.floor(i / width) * channels + (i % channels)] += value;
  });
  return result;
}

export const op = {
  add,
  matmul,
  reshape,
  split,
  zeros,
  mul: (a, b) => zip(a, b, (x, y) => x * y),
  tanh: (x) => map(x, Math.tanh),
  sigmoid: (x) => map(x, (value) => 1 / (1 + Math.exp(-value))),
  gelu: (x) => map(x, (value) => (value * (1 + erf(value * Math.SQRT1_2))) / 2),
  flatten: (x) => reshape(x, [x.shape[0], sizeOf(x.shape.slice(1))]),
  dense: (x, kernel, bias, { activation }) => activate(add(matmul(x, kernel), bias), activation),
  softmax: (x) =>
    mapRows(map(x, Math.exp), (row) => {
      const sum = total(row);
      return row.map((value) => value / sum);
    }),
  layerNorm(x, scale, offset, { epsilon }) {
    const normalized = mapRows(x, (row) => {
      const mean = total(row) / row.length;
      const variance = total(row.map((value) => (value - mean) ** 2)) / row.length;
      return row.map((value) => (value - mean) / Math.sqrt(variance + epsilon));
    });
    return add(op.mul(normalized, scale), offset);
  },
  conv(x, filter, bias, { stride, activation }) {
    const patches = windows(x, filter.shape[0], stride);
    const [pixels, depth, outputs] = [patches.shape.slice(0, 3), patches.shape[3], filter.shape[3]];
    const rows = reshape(patches, [sizeOf(pixels), depth]);
    const y = op.dense(rows, reshape(filter, [depth, outputs]), bias, { activation });
    return reshape(y, [...pixels, outputs]);
  },
  depthwise(x, filter, bias, { stride, activation }) {
    const terms = op.mul(windows(x, filter.shape[0], stride), filter);
    return activate(add(sumGroups(terms, x.shape[3]), bias), activation);
  },
  /** Over squares of two by two. */
  maxPool(x) {
    const [patches, channels] = [windows(x, 2, 2), x.shape[3]];
    return gather(patches, patches.shape.with(3, channels), (i) =>
      [0, 1, 2, 3]
        .map((tap) => (Math.floor(i / channels) * 4 + tap) * channels + (i % channels))
        .reduce((best, at) => (patches.data[at] > patches.data[best] ? at : best)),
    );
  },
  globalMean(x) {
    const [, height, width, channels] = x.shape;
    return map(sumGroups(op.flatten(x), channels), (sum) => sum / (height * width));
  },
  /** Within one sequence, of `[tokens, heads × depth]`. */
  attention(query, key, value, { heads }) {
    const [queries, keys, values] = [query, key, value].map((x) => split(x, heads));
    const [tokens, depth] = queries[0].shape;
    const results = queries.flatMap((rows, head) => {
      const scores = map(product(rows, flip(keys[head])), (score) => score / Math.sqrt(depth));
      return [...product(op.softmax(scores), values[head]).data];
    });
    const byHead = { shape: [heads, tokens, depth], data: Float64Array.from(results) };
    return reshape(transpose(byHead, [1, 0, 2]), query.shape);
  },
  /** The state that `step(state, row)` ends with, over the first axis of `rows`. */
  fold(step, rows, state) {
    const [count, ...shape] = rows.shape;
    const size = sizeOf(shape);
    for (let n = 0; n < count; n++)
      state = step(
        state,
        gather(rows, shape, (i) => n * size + i),
      );
    return state;
  },
  /** The mean over the batch. Its `pull` starts a gradient. */
  crossEntropy(labels, logits) {
    const [chances, [batch]] = [op.softmax(logits), logits.shape];
    const losses = zip(labels, chances, (label, chance) => -label * Math.log(chance));
    const pull = () => logits.pull(zip(chances, labels, (a, b) => (a - b) / batch));
    return { shape: [], data: Float64Array.of(total(losses.data) / batch), pull };
  },
};
