/** The case table and the hard cases on the GPU, against the CPU. */
import { describe, expect, test } from "@jest/globals";
import { readdirSync } from "node:fs";
import * as tf from "../../src/index.js";
import { type Case, hasGradient, resultsOf, weightedGradient } from "../support/case.js";
import { expectClose } from "../support/expect.js";
import { drawsOfBranchesAndTurns, EXACT_VALUES } from "../support/hard-cases.js";

const onGpu = (action) => tf.withDevice("gpu", action);

/** The only reasons for an op to leave the GPU. Anything else is a shader that is missing. */
const EXCUSES = /float64|suppression|counts the turns/;

function check({ inputs, tolerance }: Case, fn: Case["fn"]) {
  let results;
  const { ops } = tf.reportPlacement(() => (results = resultsOf(onGpu(() => fn(...inputs)))));
  expect(ops.filter(({ reason }) => reason && !EXCUSES.test(reason))).toEqual([]);
  const wanted = resultsOf(fn(...inputs));
  expect(results).toHaveLength(wanted.length);
  results.forEach((result, i) => expectClose(result, wanted[i], tolerance));
}

for (const file of readdirSync(new URL("../cases", import.meta.url))) {
  const { cases }: { cases: Case[] } = await import(`../cases/${file}`);
  describe.each(cases.map((row) => [`${file} ${row.name}`, row] as const))("%s", (_, row) => {
    test("values", () => check(row, tf.trace(row.fn)));
    // Op by op, so that the rows share their shaders: lavapipe is slow to compile them.
    if (hasGradient(row)) test("gradient", () => check(row, weightedGradient(row)));
  });
}

describe.each([
  ["eager", (fn) => fn],
  ["traced", tf.trace],
])("%s", (_, mode) => {
  test.each(EXACT_VALUES)("%s has its exact value", (_, fn, inputs, want) => {
    expect(onGpu(() => mode(fn)(...inputs)).toArray()).toEqual(want);
  });

  test("each branch, each turn and each call draws what the CPU draws", () => {
    const draw = () => drawsOfBranchesAndTurns(mode);
    expect(onGpu(draw)).toEqual(draw());
  });
});
