/** Neither tool raises a false alarm on any row of the case table, or on its gradient. */
import { afterEach, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { hasGradient, resultsOf, weightedGradient } from "../support/case.js";
import { namedRows } from "../support/gpu.js";

const hasNaN = (x) => x.dtype.includes("float") && x.dataSync().some(Number.isNaN);

afterEach(() => void tf.configure({ stopAtNaN: false }));

test.each(await namedRows())("%s", (_, row) => {
  const { inputs } = row;
  for (const fn of hasGradient(row) ? [row.fn, weightedGradient(row)] : [row.fn]) {
    const traced = tf.trace(fn);
    expect(String(tf.verify(traced, inputs))).toContain("gives the same");
    if ([...inputs, ...resultsOf(fn(...inputs))].some(hasNaN)) return;
    tf.configure({ stopAtNaN: true });
    for (const run of [fn, traced]) expect(() => run(...inputs)).not.toThrow();
    tf.configure({ stopAtNaN: false });
  }
});
