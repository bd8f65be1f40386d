import * as tf from "../../src/index.js";

/** A seeded stream of numbers in [0, 1). */
export function randomStream(seed: number) {
  let state = (seed * 2654435761 + 1) >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 2246822507) >>> 0) / 2 ** 32;
  };
}

let nextSeed = 1;

/** A tensor of seeded values from `low` up to `high`. Each call gives other ones. */
export function sample(
  shape: number[],
  { low = -2, high = 2, dtype = "float32" as tf.DType } = {},
) {
  const next = randomStream(nextSeed++);
  const draw = () => {
    if (dtype === "bool") return next() < 0.5;
    const value = low + (high - low) * next();
    return dtype.includes("int") ? Math.floor(value) : value;
  };
  const length = shape.reduce((size, dim) => size * dim, 1);
  return tf.tensor(Array.from({ length }, draw), { shape, dtype });
}

export const positive = (shape: number[]) => sample(shape, { low: 0.25, high: 3 });
export const ints = (values) => tf.tensor(values, { dtype: "int32" });
