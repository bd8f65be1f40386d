/** The case table in libtensorflow, against the CPU: eager, traced, and differentiated. */
import { describe, test } from "@jest/globals";
import { libtensorflowVariables } from "../../scripts/toolchains.js";
import * as tf from "../../src/index.js";
import { type Case, hasGradient, resultsOf, weightedGradient } from "../support/case.js";
import { expectClose } from "../support/expect.js";
import { namedRows } from "../support/gpu.js";

Object.assign(process.env, libtensorflowVariables());

function expectAsOnCpu({ inputs, tolerance = 1e-4 }: Case, fn: Case["fn"]) {
  const wanted = resultsOf(fn(...inputs));
  for (const mode of [fn, tf.trace(fn)]) {
    const results = resultsOf(tf.withDevice("tensorflow", () => mode(...inputs)));
    wanted.forEach((want, i) => expectClose(results[i], want, tolerance));
  }
}

describe.each(await namedRows())("%s", (_, row) => {
  test("values", () => expectAsOnCpu(row, row.fn));
  if (hasGradient(row)) test("gradient", () => expectAsOnCpu(row, weightedGradient(row)));
});
