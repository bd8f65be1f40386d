import { afterEach, describe, expect, jest, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";

function captureLog() {
  const lines: string[] = [];
  jest.spyOn(console, "log").mockImplementation((line) => void lines.push(line));
  return lines;
}

afterEach(() => void jest.restoreAllMocks());

describe.each([
  ["eagerly", (fn) => fn],
  ["traced", (fn) => tf.trace(fn)],
])("%s", (_, prepare) => {
  test("print shows text, numbers and nested tensors on every call", () => {
    const lines = captureLog();
    const run = prepare((x) => tf.print("100%s of", 3, { x, more: [x.sum(), null] }));
    run(tf.tensor([1, 2.5]));
    run(tf.tensor([0, -0]));
    prepare((x) => tf.print("rows:", x))(tf.zeros([2, 1]));
    expect(lines).toEqual([
      "100%s of 3 {x: [1, 2.5], more: [3.5, null]}",
      "100%s of 3 {x: [0, -0], more: [0, null]}",
      "rows:\n[[0],\n [0]]",
    ]);
  });

  test("print keeps its place among assignments, branches and turns", () => {
    const lines = captureLog();
    const v = new tf.Variable(0);
    prepare((x) => {
      tf.print("before", v);
      tf.mapFn((row) => {
        v.assignAdd(row);
        tf.cond(
          row.greater(1),
          () => tf.print("large", v),
          () => tf.print("small", v),
        );
      }, x);
      tf.print("after", v);
    })(tf.tensor([1, 2]));
    expect(lines).toEqual(["before 0", "small 1", "large 3", "after 3"]);
  });

  test.each([
    ["assert", (x) => tf.assert(x.less(9), "too large:", x), "too large: [1, Inf"],
    [
      "checkNumerics",
      (x) => tf.checkNumerics(x, "the loss"),
      "the loss has Infinity at position 1",
    ],
  ])("a failed %s stops what follows it, and only that", (_, check, reason) => {
    const lines = captureLog();
    const v = new tf.Variable(0);
    const run = prepare((x) => {
      tf.print("before");
      v.assignAdd(1);
      check(x);
      v.assignAdd(10);
      tf.print("after");
    });
    expectError(() => run(tf.tensor([1, Infinity])), "INVALID_ARGUMENT", reason, "debug.test.ts");
    expect([lines, v.item()]).toEqual([["before"], 1]);
    run(tf.tensor([1, 2]));
    expect(v.item()).toBe(12);
  });

  test.each(["float16", "bfloat16", "float32", "float64"])("checkNumerics of %s", (dtype) => {
    const run = prepare((x) => tf.checkNumerics(x));
    expectClose(run(tf.tensor([-3, 0], { dtype })), [-3, 0]);
    expect(run(tf.zeros([0], { dtype })).shape).toEqual([0]);
    for (const bad of [NaN, -Infinity]) {
      expectError(() => run(tf.tensor([0, bad], { dtype })), "INVALID_ARGUMENT", `${bad} at`);
    }
  });

  test("checkNumerics checks the gradient too", () => {
    const run = prepare(tf.grad((x) => tf.checkNumerics(x, "x").sqrt()));
    expectError(() => run(tf.tensor(0)), "INVALID_ARGUMENT", "the gradient of x has Infinity");
  });

  test("assert takes only bools, and needs no message", () => {
    const run = prepare((x) => tf.assert(x));
    expectError(() => run(tf.tensor(1)), "INVALID_ARGUMENT", "must be bool");
    expectError(() => run(false), "INVALID_ARGUMENT", "the condition is false");
  });
});
