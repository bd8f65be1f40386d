import { expect } from "@jest/globals";
import * as tf from "../../src/index.js";
import { type Case, hasGradient, resultsOf, signaturesOf, weightedGradient } from "./case.js";
import { expectClose } from "./expect.js";

export const BUILT_IN_PASSES = Object.keys(tf.configure().passes);

export function without<T>(passes: string[], action: () => T) {
  const turn = (on) => tf.configure({ passes: Object.fromEntries(passes.map((x) => [x, on])) });
  turn(false);
  try {
    return action();
  } finally {
    turn(true);
  }
}

/** Puts in the place of each op without a graph the same op, made anew from what the view shows. */
const again: tf.GraphPass = {
  name: "again",
  rewrite: ({ op, attributes, graphs }, inputs) =>
    graphs.length > 0 ? undefined : tf.currentContext().execute(op, inputs, attributes as never),
};

/** With each pass off, with all off, and with a pass that rewrites every node. */
export function expectSameWhateverThePasses(row: Case, { withGradient = false } = {}) {
  const functions = [row.fn, ...(withGradient && hasGradient(row) ? [weightedGradient(row)] : [])];
  for (const fn of functions) {
    const wanted = resultsOf(fn(...row.inputs));
    const signatures = signaturesOf(row);
    for (const signature of new Set([signatures[0], signatures.at(-1)])) {
      const traced = tf.trace((...xs) => tf.trace(fn)(...xs), { signature });
      const check = () => {
        const results = resultsOf(traced(...row.inputs));
        expect(results).toHaveLength(wanted.length);
        results.forEach((result, i) => expectClose(result, wanted[i], row.tolerance));
        // A branch that is not taken may have no plan for these shapes.
        const plans = traced.explain().plans.filter(({ path }) => path.length === 1);
        const problems = plans.flatMap(({ problem }) => problem ?? []);
        expect(problems.filter((problem) => !problem.includes("not run yet"))).toEqual([]);
      };
      for (const pass of BUILT_IN_PASSES) without([pass], check);
      without(BUILT_IN_PASSES, check);
      const registered = tf.registerPass(again);
      try {
        check();
      } finally {
        registered.remove();
      }
    }
  }
}
