/** The case table and the hard cases on the GPU, against the CPU. */
import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectAsOnCpu, namedRows, onGpu } from "../support/gpu.js";
import { drawsOfBranchesAndTurns, EXACT_VALUES } from "../support/hard-cases.js";

test.each(await namedRows())("%s", (_, row) => expectAsOnCpu(row, tf.trace(row.fn)));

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
