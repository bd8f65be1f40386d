import { describe, expect, test } from "@jest/globals";
import type { EagerTensor } from "../../src/abstract/eager-tensor.js";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";
import { forward, MODES, reverse, thisLine } from "../support/modes.js";

const three = tf.tensor(3);

describe.each(MODES)("%s", (_, inner, outer) => {
  test("jacobian has the target's axes and then the source's", () => {
    const f = inner((x, w) => ({ y: x.matmul(w), total: x.sum() }));
    const { y, total } = outer((x, w) => {
      const tape = new tf.GradientTape().watch([x, w]);
      return tape.jacobian(
        tape.record(() => f(x, w)),
        [x, w],
      );
    })(
      tf.tensor([[1, 2]]),
      tf.tensor([
        [3, 4, 5],
        [6, 7, 8],
      ]),
    );
    expectClose(y[0], [[[[3, 6]], [[4, 7]], [[5, 8]]]]);
    expect(y[1].shape).toEqual([1, 3, 2, 3]);
    expect([total[0].toArray(), total[1]]).toEqual([[[1, 1]], null]);
  });

  test("hessian has a block for each pair of sources", () => {
    const f = inner(({ x, s }) => x.square().sum().mul(s));
    const { x, s } = outer(tf.hessian(f))({ x: tf.tensor([1, 2]), s: three });
    expect([x.x, x.s, s.x, s.s].map((block) => block.toArray())).toEqual([
      [
        [6, 0],
        [0, 6],
      ],
      [2, 4],
      [2, 4],
      0,
    ]);
  });

  test("disposing of what was used breaks no derivative", () => {
    const step = inner((x) => x.exp().mul(x));
    const f = (x) => {
      using square = x.square();
      using product = step(square);
      return product.mul(square);
    };
    const one = tf.tensor(1);
    expectClose(outer(reverse(f))(one), 6 * Math.E);
    for (const mode of [forward, reverse]) expectClose(outer(mode(reverse(f)))(one), 34 * Math.E);
  });

  test("a variable that is handed to a function is watched", () => {
    const [w, f] = [new tf.Variable(3), inner(({ v }) => v.square())];
    const gradient = outer(() => {
      const tape = new tf.GradientTape();
      return tape.gradient(
        tape.record(() => f({ v: w })),
        w,
      );
    })();
    expect(gradient.item()).toBe(6);
  });

  test("an error in a rule names the op and the line of the forward call", () => {
    const [f, line] = [inner((x) => tf.checkNumerics(x, "the input").sqrt()), thisLine()];
    const slope = () => outer(reverse(f))(tf.tensor(0));
    expectError(slope, "INVALID_ARGUMENT", "CheckNumerics", "gradient of the input", line);
  });

  test.each([
    ["clipByNorm at zero", (x) => tf.clipByNorm(x, 1).sum(), [0, 0], [1, 1]],
    ["xlogy at zero", (x) => tf.xlogy(x, [Math.E, 0]).sum(), [0, 0], [1, 0]],
    ["xdivy at zero", (x) => tf.xdivy(x, [4, 0]).sum(), [0, 0], [0.25, 0]],
    [
      "cross entropy with labels that do not sum to 1",
      (x) => tf.softmaxCrossEntropyWithLogits([[2, 0]], x.expandDims(0)).sum(),
      [0, 0],
      [-1, 1],
    ],
    ["norm at zero", (x) => tf.norm(x), [0, 0], [0, 0]],
    [
      "pow of a negative base",
      (p) => tf.pow(...(tf.unstack(p) as [never, never])),
      [-3, 2],
      [-6, 0],
    ],
    ["a row gathered twice", (x) => tf.gather(x, [0, 2, 0]).sum(), [1, 2, 3], [2, 0, 1]],
    [
      "conv2d by its filter",
      (w) => {
        const image = tf.range(1, 10, { dtype: "float32" }).reshape([1, 3, 3, 1]);
        return tf.conv2d(image, w.reshape([2, 2, 1, 1]), { padding: "valid" }).sum();
      },
      [1, 1, 1, 1],
      [12, 16, 24, 28],
    ],
    [
      "a broadcast column",
      (x) =>
        x
          .reshape([2, 1])
          .mul([
            [1, 10],
            [100, 1000],
          ])
          .sum(),
      [1, 1],
      [11, 1100],
    ],
  ])("both modes are right for %s", (_, f, at, want) => {
    const [g, x] = [inner(f), tf.tensor(at)];
    expectClose(outer(reverse(g))(x), want);
    const along = outer((direction) => tf.jvp(g, x, direction)[1]);
    expectClose(tf.stack(tf.unstack(tf.eye(at.length)).map((unit) => along(unit))), want);
  });
});

test("jacobian works for sizes that only the call decides", () => {
  const f = tf.trace(
    tf.hessian((x: tf.Tensor) => x.pow(3).sum()),
    { signature: [tf.spec([null])] },
  );
  expectClose(f(tf.tensor([1, 2])), [
    [6, 0],
    [0, 12],
  ]);
  expect(f(tf.zeros([0])).shape).toEqual([0, 0]);
});

test("each gradient can be disposed of on its own", () => {
  const seed = tf.tensor(5);
  const [first, second] = tf.vjp(tf.add, [three, three])[1](seed);
  first.dispose();
  expect([second.item(), seed.item()]).toEqual([5, 5]);
});

describe("a tape keeps", () => {
  /** Disposes of `x`, and gives a way to ask whether anything still holds its values. */
  const drop = (x: tf.Tensor) => {
    const { payload } = x as EagerTensor;
    x.dispose();
    return () => payload.references > 0;
  };

  test("only what a rule may read", () => {
    const x = tf.tensor([1, 2]);
    const tape = new tf.GradientTape().watch(x);
    const [y, ...inner] = tape.record(() => {
      const doubled = x.mul(2);
      const shifted = doubled.add(1);
      const grown = shifted.exp();
      return [grown.neg(), doubled, shifted, grown];
    });
    const areHeld = inner.map(drop);
    expect(areHeld.map((isHeld) => isHeld())).toEqual([false, false, true]);
    expectClose(tape.gradient(y, x)!, [-2 * Math.exp(3), -2 * Math.exp(5)]);
  });

  test.each([true, false])("what it is past only if it is persistent: %s", (persistent) => {
    let isHeld: () => boolean;
    const seen: boolean[] = [];
    const probe = tf.customGradient((x: tf.Tensor) => [x, (dy) => (seen.push(isHeld()), dy)]);
    const tape = new tf.GradientTape({ persistent }).watch(three);
    const y = tape.record(() => {
      const grown = probe(three).exp();
      const result = grown.neg();
      isHeld = drop(grown);
      return result;
    });
    seen.push(isHeld!());
    tape.gradient(y, three);
    expect(seen).toEqual([true, persistent]);
  });
});

describe("a tape refuses", () => {
  const failed = "FAILED_PRECONDITION";

  test("a second use, with the line that recorded", () => {
    const tape = new tf.GradientTape().watch(three);
    const [y, line] = [tape.record(() => three.square()), thisLine()];
    tape.jacobian(y, three);
    expectError(() => tape.gradient(y, three), failed, "persistent", line);
  });

  test("a target from the other side of a trace", () => {
    const tape = new tf.GradientTape({ persistent: true }).watch(three);
    const asks = tf.trace(() => tape.gradient(three.square(), three));
    expectError(() => tape.record(asks), failed, "computed inside");
    const other = new tf.GradientTape().watch(three);
    const y = tf.trace(() => other.record(() => three.square()))();
    expectError(() => other.gradient(y, three), failed, "record() was called inside");
  });

  test("a source from inside a traced call", () => {
    const tape = new tf.GradientTape().watch(three);
    let inner: tf.Tensor;
    const y = tape.record(() => tf.trace((x: tf.Tensor) => (inner = x.neg()).square())(three));
    expectError(() => tape.gradient(y, inner), failed, "escaped");
  });

  test("to pause inside a traced call", () => {
    const tape = new tf.GradientTape();
    expectError(() => tape.record(tf.trace(() => tape.pause(() => three))), failed, "stopGradient");
  });
});
