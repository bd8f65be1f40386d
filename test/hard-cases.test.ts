/** Small programs that tracing compilers are prone to get wrong, each eager and traced. */
import { describe, expect, test } from "@jest/globals";
import * as tf from "../src/index.js";
import { expectError } from "./support/expect.js";
import { drawsOfBranchesAndTurns, EXACT_VALUES } from "./support/hard-cases.js";

const one = tf.tensor(1);

describe.each([
  ["eager", (fn) => fn],
  ["traced", tf.trace],
])("%s", (_, mode) => {
  test.each(EXACT_VALUES)(
    "%s has its exact value, from arguments and from constants",
    (_, fn, inputs, want) => {
      expect(mode(fn)(...inputs).toArray()).toEqual(want);
      expect(mode(() => fn(...inputs))().toArray()).toEqual(want);
    },
  );

  test("a method follows a field that changes", () => {
    const model = {
      scale: 2,
      apply: mode(function (x) {
        return x.mul(this.scale);
      }),
    };
    const before = model.apply(one).item();
    model.scale = 5;
    expect([before, model.apply(one).item()]).toEqual([2, 5]);
  });

  test("each branch, each turn and each call draws anew", () => {
    expect(new Set(drawsOfBranchesAndTurns(mode)).size).toBe(9);
  });
});

test('1, true and "1" are three traces', () => {
  const f = tf.trace((x, k) => x.mul(Number(k)));
  expect([[1, true, "1"].map((k) => f(one, k).item()), f.traceCount]).toEqual([[1, 1, 1], 3]);
});

test("a trace may make a variable on its first call only", () => {
  let kept;
  const once = tf.trace((x) => (kept ??= new tf.Variable(0)).assignAdd(x).read());
  expect([once(one).item(), once(one).item()]).toEqual([1, 2]);
  const always = tf.trace((x) => x.add(new tf.Variable(0)));
  expectError(() => always(one), "FAILED_PRECONDITION", "every call", /hard-cases\.test\.ts:\d+/);
});

test("a tensor that was kept from a trace says where it was made", () => {
  const kept = [];
  tf.trace((x) => void kept.push(x.neg()))(one);
  for (const use of [() => kept[0].add(1), tf.trace(() => kept[0].add(1))]) {
    expectError(use, "FAILED_PRECONDITION", /made at \S*hard-cases\.test\.ts:\d+/);
  }
});
