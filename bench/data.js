/** Named tensors as plain `{shape, data}` records, which is how engines get them. */

export function mapValues(record, fn) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, fn(value, key)]));
}

/** The workload with values for its tensors. They are the same in every process. */
export function withValues({ inputs, weights = {}, program }) {
  let state = 0x2545f491;
  const next = () => {
    // Marsaglia's xorshift, read as a signed fraction.
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state / 2 ** 31;
  };
  const draw = ({ shape, bound }) => {
    const size = shape.reduce((product, dim) => product * dim, 1);
    return { shape, data: new Float32Array(size).map(() => next() * bound) };
  };
  return { inputs: mapValues(inputs, draw), weights: mapValues(weights, draw), program };
}
