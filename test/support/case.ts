import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { type Graph, graphsOf } from "../../src/tracing/graph.js";
import { sample } from "./data.js";
import { expectClose } from "./expect.js";

/** One row of the case table. */
export interface Case {
  name: string;
  fn: (...inputs: tf.Tensor[]) => tf.Tensor | tf.Tensor[];
  inputs: tf.Tensor[];
  /** The first result, worked out by other means. TensorFlow checks every row in `test:full`. */
  want?: unknown;
  /** Relative to `1 + |want|`. */
  tolerance?: number;
  /** Why central differences cannot check this row, if it has float inputs and results. */
  noGradient?: string;
  /** Why `fn` cannot be traced without ranks, or without sizes either. */
  needs?: "ranks" | "sizes";
}

export const resultsOf = (result: tf.Tensor | tf.Tensor[]) => [result].flat();

const isFloat = (x: tf.Tensor) => x.dtype === "float32" || x.dtype === "float64";

/** The signatures that a row is traced with, from the most to the least known. */
export function signaturesOf({ inputs, needs }: Case) {
  const specs = (shapeOf) => inputs.map((x) => tf.spec(shapeOf(x), x.dtype));
  const all = [specs((x) => x.shape), specs((x) => x.shape.map(() => null)), specs(() => null)];
  return all.slice(0, { sizes: 1, ranks: 2, nothing: 3 }[needs ?? "nothing"]);
}

function checkValues(row: Case) {
  const eager = resultsOf(row.fn(...row.inputs));
  if (row.want !== undefined) expectClose(eager[0], row.want, row.tolerance);
  for (const signature of signaturesOf(row)) {
    const concrete = tf.trace(row.fn, { signature }).concrete();
    const imported = tf.importFunction(tf.exportFunction(concrete));
    for (const run of [concrete, imported]) {
      const results = resultsOf(run(...row.inputs));
      expect(results).toHaveLength(eager.length);
      results.forEach((result, i) => expectClose(result, eager[i], row.tolerance));
    }
    concrete.outputs.forEach(({ shape }, i) => {
      const inferred = shape?.map((size, axis) => size ?? eager[i].shape[axis]);
      expect(inferred ?? eager[i].shape).toEqual(eager[i].shape);
    });
  }
}

export function hasGradient({ fn, inputs, noGradient }: Case) {
  return !noGradient && inputs.some(isFloat) && resultsOf(fn(...inputs)).some(isFloat);
}

/** The gradient by each float input of a weighted sum of the row's results. */
export function weightedGradient({ fn, inputs }: Case) {
  const floatResults = (xs) => resultsOf(fn(...xs)).filter(isFloat);
  const weights = floatResults(inputs).map((y) => sample([...y.shape], { dtype: y.dtype }));
  const loss = (xs) =>
    tf.addN(floatResults(xs).map((y, i) => y.mul(weights[i]).sum().cast("float64")));
  return (...xs: tf.Tensor[]) =>
    xs.flatMap((x, i) => (isFloat(x) ? tf.grad((moved) => loss(xs.with(i, moved)))(x) : []));
}

function opsIn(graph: Graph): string[] {
  return graph.nodes.flatMap((node) => [node.op.name, ...graphsOf(node).flatMap(opsIn)]);
}

/** The ops that a row is traced into, with those of its gradient if the table checks that. */
export function opsOf(row: Case): string[] {
  const signatures = signaturesOf(row);
  const traces = signatures.map((signature) => tf.trace(row.fn, { signature }));
  if (hasGradient(row)) traces.push(tf.trace(weightedGradient(row), { signature: signatures[0] }));
  return traces.flatMap((traced) => opsIn(traced.concrete().closure.graph));
}

/** In float64, compares the gradient along a random direction with central differences. */
function checkGradient(row: Case) {
  const inputs = row.inputs.map((x) => (isFloat(x) ? x.cast("float64") : x));
  const randomLike = (x) => sample([...x.shape], { dtype: "float64" });
  const floatResults = (xs) => resultsOf(row.fn(...xs)).filter(isFloat);
  const weights = floatResults(inputs).map(randomLike);
  const loss = (xs) =>
    tf.addN(floatResults(xs).map((y, i) => y.cast("float64").mul(weights[i]).sum()));
  const gradientOf = (index, xs) => tf.grad((x) => loss(xs.with(index, x)))(xs[index]);
  const signature = signaturesOf({ ...row, inputs }).at(-1);

  inputs.forEach((x, index) => {
    if (!isFloat(x)) return;
    const [direction, step] = [randomLike(x), 1e-6];
    const moved = (by) => loss(inputs.with(index, x.add(direction.mul(by)))).item();
    const gradient = gradientOf(index, inputs);
    expect(gradient.shape).toEqual(x.shape);
    expectClose(gradient.mul(direction).sum(), (moved(step) - moved(-step)) / (2 * step), 1e-6);
    const traced = tf.trace((...xs) => gradientOf(index, xs), { signature });
    expectClose(traced(...inputs), gradient, 1e-10);
  });
}

/** Runs each row eagerly, traced, with unknown sizes and ranks, exported, and differentiated. */
export function testCases(cases: Case[]) {
  describe.each(cases.map((row) => [row.name, row] as const))("%s", (_, row) => {
    test("values", () => checkValues(row));
    if (hasGradient(row)) test("gradient", () => checkGradient(row));
  });
}
