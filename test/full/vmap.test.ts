/** Every row of the case table, and its gradient, under `vmap` against a loop. */
import { describe, expect, test } from "@jest/globals";
import { readdirSync } from "node:fs";
import * as tf from "../../src/index.js";
import { type Case, hasGradient, resultsOf, weightedGradient } from "../support/case.js";
import { expectClose } from "../support/expect.js";

type Fn = Case["fn"];

const reversed = (x: tf.Tensor) => x.reshape([-1]).reverse(0).reshape(tf.shape(x));
const smaller = (x: tf.Tensor) => x.cast("float64").mul(0.75).cast(x.dtype);
const other = (x: tf.Tensor) => (x.dtype === "bool" ? x.logicalNot() : smaller(x));

/** Ways to make two more examples of an input. The first that the row takes is used. */
const VARIATIONS: ((x: tf.Tensor) => tf.Tensor[])[] = [
  (x) => [x, other(x), reversed(x)],
  (x) => [x, other(x), x],
  (x) => [x, x, reversed(x)],
];

/** The results for each example, stacked. Throws if one is refused, or their shapes differ. */
function loop(fn: Fn, examples: tf.Tensor[][], isMapped: boolean[]) {
  const results = [0, 1, 2].map((n) =>
    resultsOf(fn(...examples.map((xs, i) => xs[isMapped[i] ? n : 0]))),
  );
  return results[0].map((_, i) => tf.stack(results.map((result) => result[i])));
}

function succeeds(action: () => unknown) {
  try {
    action();
    return true;
  } catch (error) {
    if (error instanceof tf.TraceFnError && error.code === "INVALID_ARGUMENT") return false;
    throw error;
  }
}

/** Three examples of each input, which differ as far as the row allows. */
function examplesOf(fn: Fn, inputs: tf.Tensor[], choices: boolean[][]) {
  let examples = inputs.map((x) => [x, x, x]);
  inputs.forEach((x, i) => {
    const relevant = choices.filter((isMapped) => isMapped[i]);
    const fits = (tried) => relevant.every((isMapped) => succeeds(() => loop(fn, tried, isMapped)));
    examples = VARIATIONS.map((vary) => examples.with(i, vary(x))).find(fits) ?? examples;
  });
  return examples;
}

function check(row: Case, fn: Fn) {
  const alone = row.inputs.length > 1 ? row.inputs.map((_, i) => i) : [];
  const choices = [-1, ...alone].map((only) => row.inputs.map((_, i) => only < 0 || i === only));
  const examples = examplesOf(row.fn, row.inputs, choices);
  for (const isMapped of choices) {
    const args = examples.map((xs, i) => (isMapped[i] ? tf.stack(xs) : xs[0]));
    const signature = args.map(({ shape, dtype }, i) =>
      tf.spec(isMapped[i] ? shape.with(0, null) : shape, dtype),
    );
    const mapped = tf.vmap(fn, { inAxes: isMapped.map((is) => (is ? 0 : null)) });
    const expected = loop(fn, examples, isMapped);
    for (const run of [mapped, tf.trace(mapped, { signature })]) {
      const results = resultsOf(run(...args));
      expect(results).toHaveLength(expected.length);
      results.forEach((result, i) => expectClose(result, expected[i], row.tolerance ?? 1e-4));
    }
  }
}

for (const file of readdirSync(new URL("../cases", import.meta.url))) {
  const { cases }: { cases: Case[] } = await import(`../cases/${file}`);
  // A row without inputs has nothing to map over, so it is given something.
  const rows = cases.map((row) =>
    row.inputs.length > 0 ? row : { ...row, fn: () => row.fn(), inputs: [tf.tensor(true)] },
  );
  describe.each(rows.map((row) => [`${file} ${row.name}`, row] as const))("%s", (_, row) => {
    test("values", () => check(row, row.fn));
    if (hasGradient(row)) test("gradient", () => check(row, weightedGradient(row)));
  });
}
