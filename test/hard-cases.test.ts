/** Small programs that tracing compilers are prone to get wrong, each eager and traced. */
import { describe, expect, test } from "@jest/globals";
import * as tf from "../src/index.js";
import { expectError } from "./support/expect.js";

const one = tf.tensor(1);

describe.each([
  ["eager", (fn) => fn],
  ["traced", tf.trace],
])("%s", (_, mode) => {
  test.each([
    ["x * 0", (x) => x.mul(0), [tf.tensor([5, Infinity, NaN])], [0, NaN, NaN]],
    ["(1 - x) + 1e-10", (x) => tf.sub(1, x).add(1e-10), [one], Math.fround(1e-10)],
    ["an int32 sum", (x) => x.sum(), [tf.tensor(Int32Array.of(16777216, 1))], 16777217],
    ["float64 exp", (x) => x.exp(), [tf.tensor(1, { dtype: "float64" })], Math.E],
    [
      "a stride that is longer than the image",
      (x, filter) => tf.conv2d(x, filter, { strides: 3 }),
      [tf.tensor([[[[2]]]]), tf.tensor([[[[2]]]])],
      [[[[4]]]],
    ],
    [
      "prelu with an alpha for each row",
      (x, alpha) => tf.prelu(x, alpha),
      [tf.tensor([-1, -2, 3, -4], { shape: [2, 2] }), tf.tensor([[0.5], [0.25]])],
      [
        [-0.5, -1],
        [3, -1],
      ],
    ],
  ])("%s has its exact value, from arguments and from constants", (_, fn, inputs, want) => {
    expect(mode(fn)(...inputs).toArray()).toEqual(want);
    expect(mode(() => fn(...inputs))().toArray()).toEqual(want);
  });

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
    const draw = () => tf.randomUniform([]);
    const turn = ([i, last]) => [i.add(1), draw(), last];
    const f = mode((flag) => [
      tf.cond(flag, draw, draw),
      ...tf.whileLoop(([i]) => i.less(2), turn, [0, 0, 0]).slice(1),
    ]);
    tf.setSeed(1);
    const draws = [true, false, true].flatMap((flag) => f(tf.tensor(flag)).map((x) => x.item()));
    expect(new Set(draws).size).toBe(9);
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
