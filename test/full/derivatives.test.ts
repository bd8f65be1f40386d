/** Each differentiable row of the case table against central differences, in float64 if it can. */
import { describe, expect, test } from "@jest/globals";
import { readdirSync } from "node:fs";
import * as tf from "../../src/index.js";
import { allOps } from "../../src/ops/core/op.js";
import { type Case, hasGradient, opsOf, resultsOf, signaturesOf } from "../support/case.js";
import { sample } from "../support/data.js";
import { expectClose } from "../support/expect.js";

const PRECISE = { dtype: "float64", step: 1e-6, tolerance: 1e-6 } as const;
const COARSE = { dtype: "float32", step: 2e-3, tolerance: 1e-2 } as const;

/** As in TensorFlow, these ops compute in float32. */
const isCoarse = (row: Case) =>
  row.inputs[0]?.dtype === "float32" &&
  row.noGradient !== undefined &&
  opsOf(row).some((op) => /^(FusedBatchNorm|ResizeBilinear)/.test(op));

type Many = (xs: tf.Tensor[]) => tf.Tensor[];

const isFloat = (x: tf.Tensor) => x.dtype === "float32" || x.dtype === "float64";
const dot = (xs: tf.Tensor[], ys: tf.Tensor[]) => tf.addN(xs.map((x, i) => x.mul(ys[i]).sum()));

/** A row as a function of its floats, a point and a direction, and a way to trace what uses it. */
function prepare(row: Case) {
  const { dtype, step, tolerance } = isCoarse(row) ? COARSE : PRECISE;
  const randomLike = (x: tf.Tensor) => sample([...x.shape] as number[], { dtype });
  const expectAll = (actual: tf.Tensor[], wanted: tf.Tensor[]) => {
    expect(actual).toHaveLength(wanted.length);
    actual.forEach((x, i) => expectClose(x, wanted[i], tolerance));
  };
  const inputs = row.inputs.map((x) => (isFloat(x) ? x.cast(dtype) : x));
  const point = inputs.filter(isFloat);
  const direction = point.map(randomLike);
  const bound =
    (all: tf.Tensor[]): Many =>
    (floats) => {
      const rest = [...floats];
      const results = resultsOf(row.fn(...all.map((x) => (isFloat(x) ? rest.shift()! : x))));
      return results.filter(isFloat).map((y) => y.cast(dtype));
    };
  /** Runs `derive` on the row's function and its floats, eagerly or knowing as little as may be. */
  const evaluate = (derive: (f: Many, xs: tf.Tensor[]) => tf.Tensor[], { traced = false } = {}) => {
    const run = (...all: tf.Tensor[]) => derive(bound(all), all.filter(isFloat));
    const signature = signaturesOf({ ...row, inputs }).at(-1);
    return (traced ? tf.trace(run, { signature }) : run)(...inputs);
  };
  const differences = (g: Many) => {
    const [ahead, behind] = [step, -step].map((by) =>
      g(point.map((x, i) => x.add(direction[i].mul(by)))),
    );
    return ahead.map((y, i) => y.sub(behind[i]).div(2 * step));
  };
  return { f: bound(inputs), point, direction, evaluate, differences, randomLike, expectAll };
}

function checkForward(row: Case) {
  const { f, direction, evaluate, differences, expectAll } = prepare(row);
  const wanted = differences(f);
  for (const traced of [false, true]) {
    expectAll(
      evaluate((g, xs) => tf.jvp(g, [xs], [direction])[1], { traced }),
      wanted,
    );
  }
}

function checkSecondOrder(row: Case) {
  const { f, point, direction, evaluate, differences, randomLike, expectAll } = prepare(row);
  const weights = f(point).map(randomLike);
  // Through the sine, the gradient that reaches even a linear op depends on the point.
  const lossOf = (g: Many) => (xs: tf.Tensor[]) =>
    dot(
      g(xs).map((y) => y.sin()),
      weights,
    );
  const wanted = differences(tf.grad(lossOf(f)));
  const forwardOverReverse = (g: Many, xs) => tf.hvp(lossOf(g), [xs], [direction])[0];
  const reverseOverReverse = (g: Many, xs) =>
    tf.grad((at: tf.Tensor[]) => dot(tf.grad(lossOf(g))(at), direction))(xs);
  const reverseOverForward = (g: Many, xs) =>
    tf.grad((at: tf.Tensor[]) => tf.jvp(lossOf(g), [at], [direction])[1])(xs);
  // Eager control flow is JavaScript's, so only a trace has the ops.
  const traced = opsOf(row).some((op) => /^(Stateless)?(If|Case|While)$/.test(op));
  for (const derive of [forwardOverReverse, reverseOverReverse, reverseOverForward]) {
    expectAll(evaluate(derive, { traced }), wanted);
  }
}

const groups: Record<string, Case[]> = {};
for (const file of readdirSync(new URL("../cases", import.meta.url))) {
  groups[file] = (await import(`../cases/${file}`)).cases.filter(
    (row) => hasGradient(row) || isCoarse(row),
  );
}

describe.each(Object.entries(groups).filter(([, rows]) => rows.length > 0))("%s", (_, rows) => {
  describe.each(rows.map((row) => [row.name, row] as const))("%s", (_, row) => {
    test("forward mode", () => checkForward(row));
    test("second order", () => checkSecondOrder(row));
  });
});

/** The ops with a gradient that differences cannot check here, and why. */
const EXCEPTIONS: Record<string, string[]> = {
  "A row has no state.": ["ReadVariableOp"],
  "They need replicas, which test/runtime/custom-devices.test.ts gives them.": [
    "_AllGather",
    "_AllReduce",
    "_BroadcastFrom",
  ],
};

test("every op with a gradient occurs in a row that is checked", () => {
  const covered = new Set(Object.values(groups).flat().flatMap(opsOf));
  const lacking = allOps().filter(({ name, gradient }) => gradient && !covered.has(name));
  expect(lacking.map(({ name }) => name).sort()).toEqual(Object.values(EXCEPTIONS).flat().sort());
});
