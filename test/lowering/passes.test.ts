import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { partition } from "../../src/lowering/partition.js";
import { machine } from "../../src/wasm-kernels/device.js";
import { ints, sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";
import { optimizedGraph, planOf } from "../support/plans.js";

const x = sample([16, 32]);
const opsOf = (fn, ...args) =>
  optimizedGraph(fn, ...args)
    .nodes.map(({ op }) => op.name)
    .filter((name) => name !== "Const");
const stepsOf = (fn, ...args) =>
  planOf(fn, ...args).steps.map((step) => step.kernel?.kind ?? step.kind);

describe("graph passes", () => {
  test("constants are folded, captured ones too", () => {
    const scale = tf.tensor([1, 4]);
    expect(opsOf((t) => t.mul(scale.sqrt().sum()), x)).toEqual(["Mul"]);
  });

  test("a large fill is left to fusion", () => {
    expect(opsOf((t) => t.add(tf.ones([16, 32])), x)).toEqual(["Fill", "AddV2"]);
  });

  test("common subexpressions are merged, across calls too", () => {
    const inner = tf.trace((t) => t.mul(2).exp());
    expect(opsOf((t) => inner(t).add(t.mul(2).exp()), x)).toEqual(["Mul", "Exp", "AddV2"]);
  });

  test("zeros of either sign, and reads around a write, are not merged", () => {
    const f = tf.trace((t) => [t.div(0), t.div(-0)]);
    expect(f(tf.tensor(1)).map((y) => y.item())).toEqual([Infinity, -Infinity]);
    const v = new tf.Variable(0);
    const ops = opsOf(() => v.read().add(v.assignAdd(1).read()));
    expect(ops.filter((name) => name === "ReadVariableOp")).toHaveLength(2);
  });

  test("dead code goes, so it cannot fail; a constant that fails does so when it is called", () => {
    const inner = tf.trace((t) => [t.neg(), tf.gather(t, 99)]);
    expect(opsOf((t) => inner(t)[0], x)).toEqual(["Neg"]);
    const failing = tf.trace((t) => t.add(tf.gather([1], 1))).concrete(x);
    expectError(() => failing(x), "INVALID_ARGUMENT", "GatherV2", "index 1");
  });

  test("a size that depends on data ends a segment, and one that depends on shapes does not", () => {
    const stagesOf = (fn, ...args) => partition(optimizedGraph(fn, ...args)).stages.length;
    const rows = tf.spec([null, 32]);
    expect(
      stagesOf(
        (t) =>
          t
            .exp()
            .reshape([t.dim(0), -1, 2])
            .neg(),
        rows,
      ),
    ).toBe(1);
    expect(stagesOf((t, n) => t.exp().reshape([n, -1]).neg(), rows, ints(4))).toBe(3);
  });
});

describe("fusion", () => {
  test.each([
    ["an elementwise chain", (t) => tf.gelu(t).add(t), ["map"]],
    [
      "broadcasts and transposes",
      (t) =>
        t
          .transpose()
          .mul(t.reshape([32, 16]))
          .tanh(),
      ["map"],
    ],
    ["a chain into a reduction", (t) => t.exp().mul(t).sum({ axis: 1 }), ["reduce"]],
    ["a transposed factor", (t) => t.matmul(t, { transposeB: true }), ["routine"]],
    ["a reshape", (t) => t.reshape([-1]), []],
  ])("%s", (_, fn, steps) => {
    expect(stepsOf(fn, x)).toEqual(steps);
  });

  test("what is costly and read twice, or broadcast, is computed once", () => {
    expect(stepsOf((t) => ((e) => [e.sum({ axis: 0 }), e.max({ axis: 1 })])(t.exp()), x)).toEqual([
      "map",
      "reduce",
      "reduce",
    ]);
    expect(stepsOf((t, row) => t.mul(row.exp()), x, sample([32]))).toEqual(["map", "map"]);
  });

  test("a step knows the nodes that it computes", () => {
    const f = (t) => t.exp().transpose().reverse(0).matmul(t).add(1).sum();
    const ops = opsOf(f, x);
    expect(planOf(f, x).steps.map(({ nodes }) => nodes.map((place) => ops[place]))).toEqual([
      ["Exp", "Transpose", "ReverseV2"],
      ["MatMul"],
      ["AddV2", "Sum"],
    ]);
  });

  test("a long chain of costly functions is cut into kernels of bounded size", () => {
    const chain = (t) => Array.from({ length: 150 }).reduce((y) => y.sin(), t);
    const start = tf.tensor([0.5], { dtype: "float64" });
    expect(stepsOf(chain, start).length).toBeGreaterThan(5);
    expectClose(tf.trace(chain)(start), [Array.from({ length: 150 }).reduce(Math.sin, 0.5)], 1e-14);
  });

  test("a chain far deeper than the call stack runs", () => {
    const f = tf.trace((t) => {
      for (let i = 0; i < 20_000; i++) t = t.add(1);
      return t;
    });
    expect(f(tf.zeros([3])).toArray()).toEqual([20_000, 20_000, 20_000]);
  });
});

describe("memory", () => {
  test("a deep network needs room for two layers", () => {
    const w = sample([32, 32]);
    const network = (t, weights) =>
      Array.from({ length: 10 }).reduce((h) => h.matmul(weights).relu(), t);
    expect(planOf(network, x, w).arenaBytes).toBe(2 * 16 * 32 * 4);
  });

  test("softmax keeps its exponentials in its result", () => {
    expect(planOf((t) => t.softmax(), x).arenaBytes).toBeLessThan(16 * 32 * 4);
  });

  test("a value that is read transposed is not overwritten", () => {
    const f = (t) =>
      ((square) => square.add(square.transpose()))(
        t
          .matmul(t, { transposeA: true })
          .add(t.sum({ axis: 0 }))
          .exp(),
      );
    const small = x.mul(0.1);
    expectClose(tf.trace(f)(small), f(small));
  });
});

test("200 batch sizes share one trace, and compile no kernel after the first few", () => {
  const [w, b] = [sample([784, 10]), sample([10])];
  const predict = tf.trace((t) => tf.layerNorm(t).matmul(w).add(b).softmax(), {
    signature: [tf.spec([null, 784])],
  });
  const call = (batch) =>
    expect(
      predict(tf.tensor(new Float32Array(batch * 784), { shape: [batch, 784] })).shape,
    ).toEqual([batch, 10]);
  for (let batch = 1; batch <= 5; batch++) call(batch);
  const { compilations } = machine().compiler;
  for (let batch = 6; batch <= 200; batch++) call(batch);
  expect([predict.traceCount, machine().compiler.compilations]).toEqual([1, compilations]);
});

test("long sums stay accurate along any axis", () => {
  const tenths = (shape) => tf.tensor(new Float32Array(4_000_004).fill(0.1), { shape });
  expectClose(tenths([4_000_004]).sum(), 400_000.4, 2e-6);
  expectClose(tenths([1_000_001, 4]).sum({ axis: 0 }), tf.fill([4], 100_000.1), 5e-6);
});

test.each([128, 131])(
  "a transpose with rows of %d is walked in strips, and loses nothing",
  (rows) => {
    const source = tf.range(2 * rows * 64).reshape([2, rows, 64]);
    const swap = (t) => t.transpose([0, 2, 1]);
    expect(planOf(swap, source).steps[0].sizes).toEqual([2, 4, 64, 32]);
    const transposed = (matrix) => matrix[0].map((_, column) => matrix.map((row) => row[column]));
    expect(swap(source).toArray()).toEqual(source.toArray().map(transposed));
  },
);

test("a long kernel, which has no code of its own for the end of a row, gives eager's values", () => {
  const long = (x, y) => Array.from({ length: 12 }).reduce((z) => z.add(y).tanh(), x);
  const numbers = (...shape) =>
    tf
      .range(shape[0] * shape[1])
      .cast("float32")
      .sin()
      .reshape(shape);
  for (const width of [1, 3, 4, 7, 9]) {
    const [x, row] = [numbers(3, width), numbers(1, width)];
    expect(tf.trace(long)(x, row).toArray()).toEqual(long(x, row).toArray());
  }
});
