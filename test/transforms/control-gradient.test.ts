import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { ints } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";
import { MODES } from "../support/modes.js";

const repeat = (count, body, initial) =>
  tf.whileLoop(
    ([i]) => i.less(count),
    ([i, value]) => [i.add(1), body(value, i)],
    [0, initial],
  )[1];

/** x² above 0, and x³ elsewhere. */
const bend = (x) =>
  tf.cond(
    x.greater(0),
    () => x.mul(x),
    () => x.mul(x).mul(x),
  );
const fourthPower = (x) => repeat(3, (y) => y.mul(x), x);

test.each(MODES)("%s, a persistent tape gives the gradient of cond twice", (_, inner, outer) => {
  const askTwice = outer((x) => {
    const tape = new tf.GradientTape({ persistent: true }).watch(x);
    const y = tape.record(() => inner(bend)(x));
    return [tape.gradient(y, x), tape.gradient(y, x)];
  });
  expect(askTwice(tf.tensor(3)).map((dx) => dx.item())).toEqual([6, 6]);
  expect(askTwice(tf.tensor(-3)).map((dx) => dx.item())).toEqual([27, 27]);
});

describe.each([
  ["eagerly", (f) => f],
  ["of a traced call", (f) => tf.trace(f)],
])("the gradient %s", (_, prepare) => {
  test("repeats no effect, and sees each variable as it was read", () => {
    const [w, count] = [new tf.Variable(2), new tf.Variable(0)];
    const scale = (y) => {
      const product = y.mul(w);
      w.assignAdd(1);
      count.assignAdd(1);
      return product;
    };
    const f = prepare((x) => repeat(3, (y, i) => tf.switchCase(i, [() => y, () => scale(y)]), x));
    // x * 2 * 3, where both factors are w.
    const gradients = tf.grad(([x]) => f(x))([tf.tensor(5), w]);
    expect([...gradients, count].map((x) => x.item())).toEqual([6, 25, 2]);
  });

  test("uses the random numbers that the value did", () => {
    const noisy = (y) => y.mul(tf.randomUniform([]).add(1));
    const turn = (y, i) =>
      tf.cond(
        i.less(2),
        () => noisy(y),
        () => y,
      );
    const [value, gradient] = tf.valueAndGrad(prepare((x) => repeat(3, turn, x)))(tf.tensor(1));
    expectClose(gradient, value);
  });

  test("is not spoilt by the branch that is not taken", () => {
    const f = (x) =>
      tf.cond(
        x.greater(0),
        () => x.log(),
        () => x.neg(),
      );
    expectClose(tf.grad(prepare(f))(tf.tensor(0)), -1);
  });

  test("follows a value that takes several turns to arrive", () => {
    const f = (x) => repeat(3, ([a, b, c]) => [b.mul(2), c.mul(3), a.add(c)], [1, 1, x])[0];
    expectClose(tf.grad(prepare(f))(tf.tensor(7)), 6);
  });

  test("refuses an op that has none, only where one arrives", () => {
    const opaque = (x) => tf.currentContext().execute("Range", [x, x.add(1), tf.tensor(1)])[0];
    const f = (y) => repeat(2, (z, i) => z.mul(opaque(i.add(2)).sum()), y);
    expectClose(tf.grad(prepare(f))(tf.tensor(1)), 6);
    const g = (x) => repeat(2, (z) => opaque(z).sum(), x);
    expectError(() => tf.grad(prepare(g))(tf.tensor(1)), "UNIMPLEMENTED", "Range");
  });
});

test.each([
  ["cond", bend, -2, [12, -12, 6]],
  ["whileLoop", fourthPower, 2, [32, 48, 48]],
  ["cond in a loop", (x) => repeat(2, bend, x), -1, [9, -72]],
  ["a loop in a loop", (x) => repeat(2, fourthPower, x), 1, [16, 240]],
  ["scan", (x) => tf.scan((p, y) => p.mul(y), tf.fill([3], x), 1).sum(), 2, [17, 14]],
])("the higher derivatives of %s, traced and exported", (_, f, at, want) => {
  let derivative = f;
  const all = want.map(() => (derivative = tf.grad(derivative)));
  const concrete = tf.trace((x) => tf.stack(all.map((g) => g(x)))).concrete(tf.spec([]));
  expectClose(concrete(tf.tensor(at)), want);
  expectClose(tf.importFunction(tf.exportFunction(concrete))(at) as tf.Tensor, want);
});

test("an imported loop has a gradient, by its variables too", () => {
  const w = new tf.Variable(2);
  const scale = (y) => {
    const product = y.mul(w);
    w.assignAdd(1);
    return product;
  };
  const turn = (y, i) => tf.switchCase(i, [() => y, () => repeat(1, scale, y)]);
  const bytes = tf.exportFunction(tf.trace((x) => repeat(3, turn, x)).concrete(tf.spec([])));
  const imported = tf.importFunction(bytes, { resources: [w] });
  const gradients = tf.grad(([x]) => imported(x) as tf.Tensor)([tf.tensor(5), w]);
  expect(gradients.map((x) => x.item())).toEqual([6, 25]);
});

test.each([
  ["split", (x) => tf.split(x, 2)],
  ["a loop", (x) => repeat(2, ([a, b]) => [b, a], tf.split(x, 2))],
  [
    "cond",
    (x) => {
      const [a, b] = tf.split(x, 2);
      return tf.cond(
        ints(1).greater(0),
        () => [a, b],
        () => [b, a],
      );
    },
  ],
])("a gradient may reach only one result of %s, with unknown sizes", (_, halves) => {
  const negated = (x) => halves(x.neg()).map((half) => half.neg());
  const inner = tf.trace(negated, { signature: [tf.spec([null])] });
  const f = tf.trace((x) => inner(x).map((half) => half.neg()), { signature: [tf.spec([null])] });
  expectClose(tf.grad((x: tf.Tensor) => f(x)[1].sum())(tf.zeros([2])), [0, -1]);
});

test("the gradient of branches whose shapes differ may have the shape of just one", () => {
  const either = (p, x) =>
    tf.cond(
      p,
      () => tf.concat([x, x], 0),
      () => x,
      { shapesMayDiffer: true },
    );
  const f = tf.trace((p, x) => tf.grad((y) => tf.ensureShape(either(p, y), [4]).sum())(x));
  expectClose(f(tf.tensor(true), tf.zeros([2])), [2, 2]);
});
