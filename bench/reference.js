/** What every engine is checked against: the workloads, run in plain float64 JavaScript. */
import { image, mapValues, sizeOf, total, transpose, withValues } from "./data.js";
import { op } from "./reference-ops.js";

/** Of the largest result. float32 rounding stays well within it, and GELU's tanh form does not. */
const TOLERANCE = 2e-5;

const widen = ({ shape, data }) => ({ shape, data: Float64Array.from(data) });

/** The results of the first calls: one, or two in training, where the second shows the gradient. */
export function reference(workload) {
  const { inputs, weights, program, learningRate } = withValues(workload);
  const run = (held) => program(op, { ...mapValues(inputs, widen), ...held });
  if (!learningRate) return [run(mapValues(weights, widen))];

  const stepped = mapValues(weights, widen);
  const trainable = (weight, name) => ({
    ...widen(weight),
    pull: ({ data }) => data.forEach((slope, i) => (stepped[name].data[i] -= learningRate * slope)),
  });
  const loss = run(mapValues(weights, trainable));
  loss.pull();
  return [loss, run(stepped)];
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

/** The result, with the float32 bytes of the weights and of the most other values alive at once. */
export function footprint(workload) {
  const { inputs, weights, program } = withValues(workload);
  const given = mapValues(inputs, widen);
  const lives = new Map(Object.values(given).map((input) => [input, { from: 0, to: 0 }]));
  let now = 0;
  const watch =
    (operation) =>
    (...operands) => {
      now++;
      for (const operand of operands) if (lives.has(operand)) lives.get(operand).to = now;
      const result = operation(...operands);
      lives.set(result, { from: now, to: now });
      return result;
    };
  const result = program(mapValues(op, watch), { ...given, ...mapValues(weights, widen) });

  const bytes = (tensors) => 4 * total(tensors.map(({ shape }) => sizeOf(shape)));
  const aliveAt = (time) =>
    [...lives].flatMap(([value, { from, to }]) => (from <= time && time <= to ? [value] : []));
  const sets = Array.from({ length: now + 1 }, (_, time) => bytes(aliveAt(time)));
  return { weights: bytes(Object.values(weights)), live: Math.max(...sets), result };
}
