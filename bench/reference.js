/** What every engine is checked against: the workloads, run in plain float64 JavaScript. */
import { image, mapValues, sizeOf, total, transpose, withValues } from "./data.js";
import { op } from "./reference-ops.js";

/** Of the largest result. float32 rounding stays well within it, and GELU's tanh form does not. */
const TOLERANCE = 2e-5;

const widen = ({ shape, data }) => ({ shape, data: Float64Array.from(data) });

const bytesOf = (tensors) => 4 * total(tensors.map(({ shape }) => sizeOf(shape)));

function infer({ inputs, weights, program }) {
  const given = mapValues(inputs, widen);
  const lives = new Map(Object.values(given).map((input) => [input, { from: 0, to: 0 }]));
  let now = 0;
  const watch =
    (operation) =>
    (...operands) => {
      now++;
      for (const operand of operands) if (lives.has(operand)) lives.get(operand).to = now;
      const result = operation(...operands);
      for (const value of [result].flat()) lives.set(value, { from: now, to: now });
      return result;
    };
  const { shape, data } = program(mapValues(op, watch), { ...given, ...mapValues(weights, widen) });
  const aliveAt = (time) =>
    [...lives].flatMap(([value, { from, to }]) => (from <= time && time <= to ? [value] : []));
  return {
    results: [{ shape, data }],
    weightBytes: bytesOf(Object.values(weights)),
    liveBytes: Math.max(...Array.from({ length: now + 1 }, (_, time) => bytesOf(aliveAt(time)))),
  };
}

function train({ inputs, weights, program, learningRate }) {
  const run = (held) => program(op, { ...mapValues(inputs, widen), ...held });
  const stepped = mapValues(weights, widen);
  const trainable = (weight, name) => ({
    ...widen(weight),
    pull: ({ data }) => data.forEach((slope, i) => (stepped[name].data[i] -= learningRate * slope)),
  });
  const loss = run(mapValues(weights, trainable));
  loss.pull();
  return { results: [loss, run(stepped)].map(widen) };
}

/** A network takes seconds, and several sections ask for it. */
const known = new Map();

/**
 * The `results` of the first calls: one, or two in training, where the second shows the gradient.
 * Inference also gives the float32 size of the weights, and of the most other values alive at once.
 */
export function reference(workload) {
  const run = workload.learningRate ? train : infer;
  if (!known.has(workload)) known.set(workload, run(withValues(workload)));
  return known.get(workload);
}

/** Says how the elements `got` are wrong, if they are. */
export function mismatch(got, tensor, { channelsFirst } = {}) {
  const isReordered = channelsFirst && tensor.shape.length === 4;
  const want = (isReordered ? transpose(tensor, image().channelsFirst) : tensor).data;
  if (got.length !== want.length) return `${got.length} values instead of ${want.length}`;
  const slack = TOLERANCE * want.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  const index = want.findIndex((value, i) => !(Math.abs(got[i] - value) <= slack));
  return index < 0 ? undefined : `value ${index} is ${got[index]} instead of ${want[index]}`;
}
