/** Converts source text and runs it in this process. */
import { expect } from "@jest/globals";
import { compile } from "../../src/autograph/convert/index.js";
import runtime from "../../src/autograph/runtime/index.js";
import * as tf from "../../src/index.js";

/** The value of the last line of `source`, which sees `tf`. */
export function evaluate(source: string, { converts = true } = {}) {
  const lines = source.trimEnd().split("\n");
  const module = [...lines.slice(0, -1), `export default ${lines.at(-1)}`].join("\n");
  const job = { source: module, path: "program.ts", name: "program.ts" };
  const { code } = compile(converts ? { ...job, runtime: "runtime" } : job);
  const body = code.replace(/^import \$tf from .*/, "").replace(/^export default/m, "return");
  return new Function("$tf", "tf", `"use strict";${body}`)(runtime, tf);
}

/** `value` with plain data for each tensor, or the message of what `action` throws. */
export function outcomeOf(action: () => unknown) {
  const plain = (value) => {
    if (value instanceof tf.Tensor) return { dtype: value.dtype, values: value.toArray() };
    if (Array.isArray(value)) return value.map(plain);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
  };
  try {
    return plain(action());
  } catch (error) {
    const thrown = /planned \d+/.exec(String(error));
    if (!thrown) throw error;
    return { thrown: thrown[0] };
  }
}

/** Converted, the function that `source` ends with does what it did: eagerly, and from one trace. */
export function expectSame(source: string, inputs: unknown[][], options?: tf.TraceOptions) {
  const [original, converted] = [evaluate(source, { converts: false }), evaluate(source)];
  const traced = tf.trace(converted, options);
  for (const values of inputs) {
    const args = values.map((value) =>
      value instanceof tf.Tensor ? value : tf.tensor(value as number),
    );
    const expected = { values, outcome: outcomeOf(() => original(...args)) };
    expect({ values, outcome: outcomeOf(() => converted(...args)) }).toEqual(expected);
    expect({ values, outcome: outcomeOf(() => traced(...args)) }).toEqual(expected);
  }
  expect(traced.traceCount).toBe(1);
  return traced;
}
