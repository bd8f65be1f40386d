/** Named tensors as plain `{shape, data}` records, which is how engines get them. */

export function mapValues(record, fn) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, fn(value, key)]));
}

export const total = (values) => values.reduce((sum, value) => sum + value, 0);
export const sizeOf = (shape) => shape.reduce((product, dim) => product * dim, 1);

/** Seeded values from `-bound` to `bound`. */
export const uniform = (shape, bound = 1) => ({ shape, bound });

/** Rows of zeros, each with a one at a seeded place. */
export const oneHot = (shape) => ({ ...uniform(shape), isOneHot: true });

/** `[batch, height, width, channels]`. `channelsFirst` orders the axes for engines that want that. */
export const image = (shape) => ({ ...uniform(shape), channelsFirst: [0, 3, 1, 2] });

export function transpose({ shape, data }, order) {
  const sizes = order.map((axis) => shape[axis]);
  const strides = order.map((axis) => sizeOf(shape.slice(axis + 1)));
  function valueAt(_, index) {
    let source = 0;
    for (let axis = sizes.length - 1; axis >= 0; axis--) {
      source += (index % sizes[axis]) * strides[axis];
      index = Math.floor(index / sizes[axis]);
    }
    return data[source];
  }
  return { shape: sizes, data: data.map(valueAt) };
}

/** The workload with values for its tensors. They are the same in every process. */
export function withValues({ inputs, weights = {}, ...workload }, engine = {}) {
  let state = 0x2545f491;
  const next = () => {
    // Marsaglia's xorshift, read as a signed fraction.
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state / 2 ** 31;
  };
  function draw({ shape, bound, isOneHot, channelsFirst }) {
    const [data, width] = [new Float32Array(sizeOf(shape)), shape.at(-1)];
    for (let at = 0; at < data.length; at += isOneHot ? width : 1) {
      if (isOneHot) data[at + Math.floor(((next() + 1) / 2) * width)] = 1;
      else data[at] = next() * bound;
    }
    const tensor = { shape, data };
    return engine.channelsFirst && channelsFirst ? transpose(tensor, channelsFirst) : tensor;
  }
  return { ...workload, inputs: mapValues(inputs, draw), weights: mapValues(weights, draw) };
}
