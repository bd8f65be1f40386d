import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";

const three = tf.tensor(3);
const same = (fn) => fn;

describe.each([
  ["eager", same, same],
  ["a tape around a traced call", same, tf.trace],
  ["a tape inside a trace", tf.trace, same],
  ["a tape around a call inside a trace", tf.trace, tf.trace],
])("%s", (_, outer, inner) => {
  test("valueAndGrad follows the structure of the first argument", () => {
    const f = inner(({ w, b: [bias] }, x) => w.mul(x).add(bias).sum());
    const parameters = { w: tf.tensor([1, 2]), b: [three], unused: tf.tensor([7]) };
    const [value, { w, b, unused }] = outer(tf.valueAndGrad(f))(parameters, tf.tensor([4, 5]));
    expect([value, w, b[0], unused].map((x) => x.toArray())).toEqual([20, [4, 5], 2, [0]]);
  });

  test("derivatives of any order", () => {
    const f = inner((x) => x.square().square());
    const derivatives = [tf.grad(f), tf.grad(tf.grad(f)), tf.grad(tf.grad(tf.grad(f)))];
    expect(derivatives.map((derivative) => outer(derivative)(three).item())).toEqual([
      108, 108, 72,
    ]);
  });

  test("variables are watched by themselves, at the value that was read", () => {
    const [v, frozen] = [new tf.Variable(2), new tf.Variable(5, { trainable: false })];
    const f = inner(() => {
      const y = v.mul(v).mul(frozen);
      v.assign(100);
      return y;
    });
    const gradients = outer(() => {
      const tape = new tf.GradientTape();
      return tape.gradient(tape.record(f), [v, frozen]);
    })();
    expect([gradients[0].item(), gradients[1], v.item()]).toEqual([20, null, 100]);
  });

  test("a captured tensor has a gradient", () => {
    const w = tf.tensor(2);
    const f = inner((x) => x.mul(w).mul(w));
    const gradient = outer((x) => {
      const tape = new tf.GradientTape().watch(w);
      return tape.gradient(
        tape.record(() => f(x)),
        w,
      );
    });
    expect(gradient(three).item()).toBe(12);
  });

  test("an argument is told apart from the same tensor captured", () => {
    expect(outer(tf.grad(inner((x) => x.mul(three))))(three).item()).toBe(3);
  });

  test("an unused result sends back nothing, not zero times infinity", () => {
    const f = inner((x) => [x.mul(2), x.sqrt()]);
    expect(outer(tf.grad((x) => f(x)[0]))(tf.tensor(0)).item()).toBe(2);
  });

  test("results that repeat each other or an argument all count", () => {
    const f = inner((x) => ((y) => [x, y, y])(x.square()));
    expect(outer(tf.grad((x) => tf.addN(f(x))))(three).item()).toBe(13);
  });

  test("the backward pass repeats no effect and no draw", () => {
    const calls = new tf.Variable(0);
    const f = inner((x) => (calls.assignAdd(1), x.mul(tf.randomUniform([]))));
    const [value, gradient] = outer(tf.valueAndGrad(f))(tf.tensor(1));
    expect([gradient.item(), calls.item()]).toEqual([value.item(), 1]);
  });

  test("a broadcast operand sums its gradient", () => {
    const f = inner((x) =>
      x
        .mul([
          [1, 10],
          [100, 1000],
        ])
        .sum(),
    );
    expectClose(outer(tf.grad(f))(tf.ones([2, 1])), [[11], [1100]]);
  });

  test("stopGradient and integer results end the flow", () => {
    const f = inner((x) => x.mul(tf.stopGradient(x)).add(x.cast("int32").cast("float32")));
    expect(outer(tf.grad(f))(three).item()).toBe(3);
  });
});

describe("the tape", () => {
  const recordSquare = (options?) => {
    const tape = new tf.GradientTape(options).watch(three);
    return [tape, tape.record(() => three.square())] as const;
  };

  test("it answers once, unless it is persistent", () => {
    const [tape, y] = recordSquare();
    expect(tape.gradient(y, three).item()).toBe(6);
    expectError(() => tape.gradient(y, three), "FAILED_PRECONDITION", "persistent");
    const [persistent, z] = recordSquare({ persistent: true });
    expect([1, 10].map((seed) => persistent.gradient(z, three, { seed }).item())).toEqual([6, 60]);
  });

  test("an unconnected source gives null, or zeros on request", () => {
    const [tape, y] = recordSquare({ persistent: true });
    const other = tf.tensor([1, 2]);
    expect(tape.gradient(y, { other })).toEqual({ other: null });
    expect(tape.gradient(y, other, { unconnected: "zeros" }).toArray()).toEqual([0, 0]);
  });

  test("an intermediate value is a source too, and nested or paused recording counts each op once", () => {
    const tape = new tf.GradientTape().watch(three);
    const y = tape.record(() => tape.record(() => three.square()));
    const z = tape.record(() => y.mul(tape.pause(() => three.mul(2))));
    expect(tape.gradient(z, [y, three]).map((g) => g.item())).toEqual([6, 36]);
  });

  test("mistakes are refused", () => {
    const [tape, y] = recordSquare();
    expectError(() => tape.watch(tf.tensor(1n)), "INVALID_ARGUMENT", "int64", "floats");
    expectError(() => tape.gradient(y, [three, 2]), "INVALID_ARGUMENT", "the source[1]");
    expectError(() => tape.gradient(y, three, { seed: [1, 2] }), "INVALID_ARGUMENT", "float32[2]");
    expectError(() => tape.record(async () => y), "INVALID_ARGUMENT", "await");
    expectError(() => tf.grad((x) => x)(tf.ones([2])), "INVALID_ARGUMENT", "scalar", "[2]");
  });
});
