/** The workloads' operations in plain float64 JavaScript, which every engine is checked against. */
import { mapValues } from "./data.js";

/** Of the largest result. float32 rounding stays well within it, and GELU's tanh form does not. */
const TOLERANCE = 2e-5;

const map = ({ shape, data }, fn) => ({ shape, data: data.map(fn) });
const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** `b` repeats along the leading axes of `a`. */
const zip = (a, b, fn) => map(a, (value, i) => fn(value, b.data[i % b.data.length]));

function mapRows({ shape, data }, fn) {
  const width = shape.at(-1);
  const result = new Float64Array(data.length);
  for (let at = 0; at < data.length; at += width) result.set(fn(data.subarray(at, at + width)), at);
  return { shape, data: result };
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

const op = {
  add: (a, b) => zip(a, b, (x, y) => x + y),
  mul: (a, b) => zip(a, b, (x, y) => x * y),
  tanh: (x) => map(x, Math.tanh),
  gelu: (x) => map(x, (value) => (value * (1 + erf(value * Math.SQRT1_2))) / 2),
  matmul({ shape: [rows, depth], data: a }, { shape: [, columns], data: b }) {
    const data = new Float64Array(rows * columns);
    for (let i = 0; i < rows; i++) {
      for (let k = 0; k < depth; k++) {
        const factor = a[i * depth + k];
        for (let j = 0; j < columns; j++) data[i * columns + j] += factor * b[k * columns + j];
      }
    }
    return { shape: [rows, columns], data };
  },
  dense(x, weights, bias, { relu }) {
    const y = op.add(op.matmul(x, weights), bias);
    return relu ? map(y, (value) => Math.max(value, 0)) : y;
  },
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
    return op.add(op.mul(normalized, scale), offset);
  },
};

/** The elements of a workload's result. */
export function reference({ inputs, weights, program }) {
  const widen = ({ shape, data }) => ({ shape, data: Float64Array.from(data) });
  return program(op, mapValues({ ...inputs, ...weights }, widen)).data;
}

/** Says how `got` is wrong, if it is. */
export function mismatch(got, want) {
  if (got.length !== want.length) return `${got.length} values instead of ${want.length}`;
  const slack = TOLERANCE * want.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  const index = want.findIndex((value, i) => !(Math.abs(got[i] - value) <= slack));
  return index < 0 ? undefined : `value ${index} is ${got[index]} instead of ${want[index]}`;
}
