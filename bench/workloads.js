/**
 * What is timed. A workload's `program` is written once, in the few operations that every file in
 * engines/ defines, and gets them as `op`, with its tensors by name. `inputs` are passed on every
 * call; `weights` stay in the engine, which may prepare them as it likes.
 */

/** Seeded values from `-bound` to `bound`. */
const uniform = (shape, bound = 1) => ({ shape, bound });

const mlp = (batch) => ({
  name: `MLP 784-256-128-10, batch ${batch}`,
  inputs: { x: uniform([batch, 784]) },
  weights: {
    w1: uniform([784, 256], 0.1),
    b1: uniform([256]),
    w2: uniform([256, 128], 0.1),
    b2: uniform([128]),
    w3: uniform([128, 10], 0.1),
    b3: uniform([10]),
  },
  program(op, { x, w1, b1, w2, b2, w3, b3 }) {
    const first = op.dense(x, w1, b1, { relu: true });
    const second = op.dense(first, w2, b2, { relu: true });
    return op.dense(second, w3, b3, { relu: false });
  },
});

export const WORKLOADS = [
  {
    name: "matmul 1024³",
    inputs: { a: uniform([1024, 1024]), b: uniform([1024, 1024]) },
    program: (op, { a, b }) => op.matmul(a, b),
  },
  {
    name: "GELU, 4M values",
    inputs: { x: uniform([4096, 1024], 4) },
    program: (op, { x }) => op.gelu(x),
  },
  {
    name: "softmax 1024×1024",
    inputs: { x: uniform([1024, 1024], 4) },
    program: (op, { x }) => op.softmax(x),
  },
  {
    name: "layer norm 1024×1024",
    inputs: { x: uniform([1024, 1024], 4) },
    weights: { scale: uniform([1024]), offset: uniform([1024]) },
    program: (op, { x, scale, offset }) => op.layerNorm(x, scale, offset, { epsilon: 1e-5 }),
  },
  mlp(1),
  mlp(256),
  {
    name: "40 ops on 8 numbers",
    inputs: { x: uniform([8]) },
    weights: { a: uniform([8]), b: uniform([8]) },
    program(op, { x, a, b }) {
      let y = x;
      for (let i = 0; i < 10; i++) y = op.add(op.tanh(op.add(op.mul(y, a), b)), x);
      return y;
    },
  },
];
