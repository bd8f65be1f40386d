import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { mergeCommonSubexpressions } from "../../src/lowering/common-subexpressions.js";
import { inline } from "../../src/lowering/inline.js";
import { cases } from "../cases/transforms.js";
import { testCases } from "../support/case.js";
import { expectClose, expectError } from "../support/expect.js";
import { forward, MODES, reverse, thisLine } from "../support/modes.js";
import { planOf } from "../support/plans.js";

const three = tf.tensor(3);

/** Its true slope is 2x. The rule says x³, from a value that it closed over. */
const oddSquare = tf.customGradient((x: tf.Tensor) => {
  const square = x.square();
  return [square, (dy) => dy.mul(square).mul(x)];
});

/** `exp`, whose own ops pass no gradient on, and whose rule reads its output. */
const opaqueExp = tf.registerOp({
  name: "OpaqueExp",
  compute: (x: tf.Tensor) => tf.stopGradient(x).exp(),
  gradient: (dy, { output }) => dy.mul(output),
});

describe.each(MODES)("a custom gradient %s", (_, inner, outer) => {
  const slopes = (f) => [forward, reverse].map((mode) => outer(mode(inner(f)))(three).item());

  test("is used in both modes and at second order", () => {
    expect(slopes(oddSquare)).toEqual([27, 27]);
    for (const mode of [forward, reverse]) expect(slopes(mode(inner(oddSquare)))).toEqual([27, 27]);
  });

  test("is used inside branches and loops", () => {
    const turn = ([i, y]) => [
      i.add(1),
      tf.cond(
        i.less(1),
        () => oddSquare(y),
        () => y.mul(2),
      ),
    ];
    expect(slopes((x) => tf.whileLoop(([i]) => i.less(2), turn, [0, x])[1])).toEqual([54, 54]);
  });

  test("is used under and over vmap", () => {
    const xs = tf.tensor([1, 2, 3]);
    const clipped = tf.customGradient((a: tf.Tensor, b: tf.Tensor) => [
      a.mul(b),
      (dy) => [dy.mul(b), dy.mul(a).minimum(2)],
    ]);
    expect(slopes((x) => tf.vmap(inner(oddSquare))(xs.mul(x)).sum())).toEqual([2646, 2646]);
    expectClose(outer(tf.vmap(reverse(inner(oddSquare))))(xs), [1, 8, 27]);
    const total = (b) =>
      tf
        .vmap(inner(clipped), { inAxes: [0, null] })(xs, b)
        .sum();
    expect(outer(reverse(total))(three).item()).toBe(1 + 2 + 2);
  });

  test("serves several arguments and results", () => {
    const f = tf.customGradient((p: { a: tf.Tensor }, k: number, b: tf.Tensor, c: tf.Tensor) => [
      { sum: p.a.add(b), whole: b.cast("int32"), unused: c },
      ({ sum, unused }) => [{ a: sum.mul(k) }, null, sum.mul(100).add(unused), null],
    ]);
    expect(slopes((x) => f({ a: x }, 7, x, x).sum)).toEqual([107, 107]);
  });

  test("passes through a value that has no gradient of its own", () => {
    const round = tf.customGradient((x: tf.Tensor) => [
      x.cast("int32").cast("float32"),
      (dy) => dy,
    ]);
    expect(slopes((x) => round(x).square())).toEqual([6, 6]);
  });

  test("never leaves out a variable or a tensor that it closed over", () => {
    const w = new tf.Variable(2, { name: "weight" });
    const scale = (by) => tf.customGradient((x: tf.Tensor) => [x.mul(by()), (dy) => dy.mul(5)]);
    expect(slopes(scale(() => w))).toEqual([5, 5]);
    for (const mode of [forward, reverse]) {
      const f = inner(() => scale(() => w)(three));
      expectError(
        outer(() => mode(f)(w)),
        "UNIMPLEMENTED",
        'variable "weight"',
        "argument",
      );
    }
    expectError(() => slopes((x) => scale(() => x)(x)), "UNIMPLEMENTED", "a tensor (float32[])");
    expect(slopes((x) => scale(() => tf.stopGradient(x))(x))).toEqual([5, 5]);
    expect(outer(() => reverse(inner(oddSquare))(w))().item()).toBe(8);
  });

  test("of the wrong kind is refused at the line of the call", () => {
    const rules = {
      "float32[2], but must be float32[]": () => tf.ones([2]),
      "is undefined": () => undefined,
      "2 gradients for 1": (dy) => [dy, dy],
      "in its gradient, Reshape": (dy) => dy.reshape([2]),
    };
    for (const [message, rule] of Object.entries(rules)) {
      const bad = tf.customGradient((x: tf.Tensor) => [x, rule], { name: "bad" });
      const [f, line] = [(x) => bad(x), thisLine()];
      expectError(
        () => outer(reverse(inner(f)))(three),
        "INVALID_ARGUMENT",
        /^bad: /,
        message,
        line,
      );
    }
  });

  test("of a registered op holds at every order", () => {
    const [byForward, byReverse] = slopes(forward(reverse(opaqueExp)));
    expectClose(tf.tensor([byForward, byReverse]), [Math.exp(3), Math.exp(3)]);
  });
});

describe("a custom gradient", () => {
  test("may look at values in eager code", () => {
    const f = tf.customGradient((x: tf.Tensor) => [x.add(x.item()), (dy) => dy.mul(x.item())]);
    expect([forward(f)(three).item(), reverse(f)(three).item()]).toEqual([3, 3]);
  });

  test("has its shape checked by the call where a trace cannot", () => {
    const f = tf.customGradient((x: tf.Tensor) => [x.sum(), (dy) => dy.reshape([1])]);
    const slope = tf.trace(reverse(f), { signature: [tf.spec([null])] });
    expectClose(slope(tf.ones([1])), [1]);
    expectError(() => slope(tf.ones([2])), "INVALID_ARGUMENT", "[1]", "[2]");
  });

  test("needs the function to return a pair", () => {
    expectError(() => tf.customGradient(tf.neg as never)(three), "INVALID_ARGUMENT", "[value, ");
  });
});

describe("a registered op", () => {
  test("is called by its name, which is taken once", () => {
    expectClose(reverse((x) => tf.currentContext().call("OpaqueExp", [x])[0])(three), Math.exp(3));
    for (const name of ["OpaqueExp", "Exp"]) {
      expectError(() => tf.registerOp({ name, compute: tf.exp }), "ALREADY_EXISTS", name);
    }
  });

  test("may give its own output as the gradient", () => {
    const op = tf.registerOp({
      name: "Echo",
      compute: tf.neg,
      gradient: (_, { output }) => output,
    });
    expect(reverse(op)(three).item()).toBe(-3);
  });

  test("without a gradient refuses one", () => {
    const plain = tf.registerOp({ name: "Plain", compute: tf.exp });
    for (const mode of [forward, reverse]) {
      expectError(() => mode(tf.trace(plain))(three), "UNIMPLEMENTED", /^Plain: .*no gradient/);
    }
  });
});

describe.each(MODES)("recompute %s", (_, inner, outer) => {
  test("gives the same gradients, with the variables and the draws of the forward pass", () => {
    const [w, calls] = [new tf.Variable([1, 2, 3, 4]), new tf.Variable(0)];
    const layer = tf.trace((x) => tf.dropout(x.mul(w).sin(), 0.5).mul(x));
    const block = (x) => (calls.assignAdd(1), layer(layer(x).add(1)));
    const gradients = [block, tf.recompute(block)].map((f) => {
      tf.setSeed(3);
      w.assign([1, 2, 3, 4]);
      const loss = inner(([x]) => ((y) => (w.assign(tf.zeros([4])), y))(f(x).sum()));
      return outer(tf.grad(loss))([tf.tensor([1, 2, 3, 4]), w]);
    });
    expect(calls.item()).toBe(2);
    expect(gradients[0][1].abs().sum().item()).toBeGreaterThan(0);
    gradients[1].forEach((gradient, i) => expectClose(gradient, gradients[0][i]));
  });

  test("nests, keeps custom rules, and has higher derivatives", () => {
    const f = inner(tf.recompute((x) => tf.recompute(oddSquare)(x).add(x.pow(3))));
    expect(outer(reverse(f))(three).item()).toBe(54);
    for (const mode of [forward, reverse]) expect(outer(mode(reverse(f)))(three).item()).toBe(45);
  });
});

test("recompute sees what its function closes over now", () => {
  let scale = 2;
  const slope = reverse(tf.recompute((x: tf.Tensor) => x.mul(scale)));
  expect(slope(three).item()).toBe(2);
  scale = 5;
  expect(slope(three).item()).toBe(5);
});

test("recompute shrinks the memory of a traced gradient", () => {
  const block = (x, w) => [1, 2, 3, 4].reduce((y) => y.matmul(w).tanh(), x);
  const [plain, checkpointed] = [block, tf.recompute(block)].map((f) => {
    const loss = (w, x) => [1, 2, 3, 4].reduce((y) => f(y, w), x).sum();
    return planOf(tf.valueAndGrad(loss), tf.ones([8, 8]), tf.ones([512, 8])).arenaBytes;
  });
  expect(checkpointed).toBeLessThan(0.6 * plain);
});

test("recompute is not undone by merging equal nodes", () => {
  const block = (x) => x.tanh().tanh();
  const counts = [block, tf.recompute(block)].map((f) => {
    const { graph } = tf.trace(tf.valueAndGrad(f)).concrete(three).closure;
    return mergeCommonSubexpressions(inline(graph)).nodes.filter(({ op }) => op.name === "Tanh")
      .length;
  });
  expect(counts).toEqual([2, 4]);
});

testCases(cases);
