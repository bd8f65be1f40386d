import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { call } from "../../src/ops/core/call.js";
import { expectClose, expectError } from "../support/expect.js";
import { doubles, forward, MODES, reverse, thisLine } from "../support/modes.js";

const three = tf.tensor(3);
const opsOf = (traced, ...args) =>
  traced.concrete(...args).closure.graph.nodes.map((n) => n.op.name);

describe.each(MODES)("forward mode %s", (_, inner, outer) => {
  test("follows nested arguments and results", () => {
    const f = inner(({ a, b }, c) => ({ y: a.mul(b).add(c), rest: [tf.ones([]), a.greater(0)] }));
    const primals = [{ a: three, b: tf.tensor([1, 2]) }, three] as const;
    const [value, tangent] = outer(() => tf.jvp(f, primals, [{ a: 1, b: [10, 20] }, 100]))();
    expectClose(value.y, [6, 9]);
    expectClose(tangent.y, [131, 162]);
    expect([tangent.rest[0].item(), tangent.rest[1]]).toEqual([0, null]);
  });

  test("nests with itself and with tapes in any order", () => {
    const f = inner((x) => x.mul(x).mul(x).mul(x));
    for (const first of [forward, reverse]) {
      for (const second of [forward, reverse]) {
        expect(outer(second(first(f)))(three).item()).toBe(108);
      }
    }
    expect(outer(forward(reverse(forward(f))))(three).item()).toBe(72);
  });

  test("does not confuse perturbations", () => {
    for (const within of [forward, reverse]) {
      const f = inner((x) => x.mul(within((y) => x.add(y))(x)));
      expect(outer(forward(f))(three).item()).toBe(1);
      expect(outer(reverse(f))(three).item()).toBe(1);
    }
  });

  test("takes variables as primals", () => {
    const [w, other] = [new tf.Variable(3), new tf.Variable(5)];
    const f = inner(() => w.square().mul(other));
    expect(outer(() => tf.jvp(f, w, 2)[1])().item()).toBe(60);
  });

  test("repeats no effect and no draw", () => {
    const calls = new tf.Variable(0);
    const f = inner((x) => (calls.assignAdd(1), x.mul(tf.randomUniform([]))));
    const [value, tangent] = outer(() => tf.jvp(f, tf.tensor(1), 1))();
    expect([tangent.item(), calls.item()]).toEqual([value.item(), 1]);
  });

  test("goes through branches and loops", () => {
    const power = inner((x, n) => {
      const turn = ([i, y]) => [
        i.add(1),
        tf.cond(
          i.greater(0),
          () => y.mul(x),
          () => x,
        ),
        y,
      ];
      return tf.whileLoop(([i]) => i.less(n), turn, [0, 1, 1])[2];
    });
    const slope = outer((x, n) => forward((moved) => power(moved, n))(x));
    expect([0, 2, 5].map((n) => slope(three, tf.tensor(n)).item())).toEqual([0, 1, 108]);
  });

  test("goes through lists, under and over reverse mode", () => {
    const f = inner((x) => tf.mapFn((row) => row.mul(x).square(), tf.stack([x, x.mul(2)])).sum());
    expect(outer(forward(f))(three).item()).toBe(540);
    expect(outer(forward(reverse(f)))(three).item()).toBe(540);
    expect(outer(reverse(forward(f)))(three).item()).toBe(540);
  });
});

describe.each(MODES)("both modes %s", (_, inner, outer) => {
  const refused = (f, ...parts) => {
    for (const mode of [forward, reverse]) {
      expectError(() => outer(mode(inner(f)))(three), "UNIMPLEMENTED", ...parts);
    }
  };
  const slopes = (f) => [forward, reverse].map((mode) => outer(mode(inner(f)))(three).item());

  test("name an op without a gradient and its line, but only if one is wanted", () => {
    const [range, line] = [(x) => call("Range", [x, tf.tensor(5), tf.tensor(1)]).sum(), thisLine()];
    refused(range, "Range", "no gradient", line);
    const both = inner((x) => [x.square(), range(x)]);
    expect(slopes((x) => both(x)[0])).toEqual([6, 6]);
  });

  test("refuse a value that is assigned and read again", () => {
    const v = new tf.Variable(0, { trainable: false });
    const [store, line] = [(x) => void v.assign(x.mul(2)), thisLine()];
    refused((x) => (store(x), v.mul(x)), "AssignVariableOp", "stopGradient", line);
    refused((x) => (tf.trace(store)(x), tf.trace(() => v.square())()), "assignment");
    const turn =
      (x) =>
      ([i, sum]) => [i.add(1), sum.add(v), void v.assignAdd(x)];
    refused((x) => tf.whileLoop(([i]) => i.less(2), turn(x), [0, 0, undefined])[1], "assignment");
  });

  test("allow an assignment that no derivative passes through", () => {
    const v = new tf.Variable(0);
    const stopped = tf.trace(tf.stopGradient);
    expect(slopes((x) => (v.assign(v.add(x)), v.assign(v.add(x)), x.square()))).toEqual([6, 6]);
    expect(slopes((x) => v.assign(x).assign(4).mul(x))).toEqual([4, 4]);
    expect(slopes((x) => v.assign(stopped(x)).mul(x))).toEqual([3, 3]);
  });
});

test.each([forward, reverse])("a variable's initial value counts as assigned", (mode) => {
  const [copy, line] = [(x) => new tf.Variable(x.mul(2)), thisLine()];
  expectError(() => mode((x) => copy(x).mul(x))(three), "UNIMPLEMENTED", "stopGradient", line);
  expect(mode((x) => copy(tf.stopGradient(x)).mul(x))(three).item()).toBe(6);
  expect(mode((x) => (copy(x), x.square()))(three).item()).toBe(6);
});

test("a variable that is made from another under a tape has its own gradient", () => {
  const [tape, source] = [new tf.GradientTape(), new tf.Variable(3)];
  const copy = tape.record(() => new tf.Variable(source));
  expect(
    tape
      .gradient(
        tape.record(() => copy.square()),
        copy,
      )
      .item(),
  ).toBe(6);
});

test("a tape or an accumulator that never recorded says so", () => {
  const parts = ["FAILED_PRECONDITION", "recorded nothing", "record("] as const;
  const tape = new tf.GradientTape().watch(three);
  expectError(() => tape.gradient(three.square(), three), ...parts);
  expectError(() => new tf.ForwardAccumulator(three, 1).jvp(three.square()), ...parts);
});

test("a tape does not watch inside a traced function that it records as a whole", () => {
  const tape = new tf.GradientTape();
  const f = tf.trace((x) => (tape.watch(x), x.square()));
  expectError(() => tape.record(() => f(three)), "FAILED_PRECONDITION", "cannot watch inside");
});

test("a variable's gradient by itself is 1", () => {
  const [tape, v] = [new tf.GradientTape(), new tf.Variable(3)];
  expect(
    tape
      .gradient(
        tape.record(() => v),
        v,
      )
      .item(),
  ).toBe(1);
});

test("a plain object of primals is the only argument", () => {
  const [f, primals] = [({ a, b }) => a.mul(b), { a: three, b: tf.tensor(5) }];
  expect(tf.jvp(f, primals, { a: 1, b: 10 })[1].item()).toBe(35);
  expect(tf.vjp(f, primals)[1](2).a.item()).toBe(10);
  expect(tf.hvp(f, primals, { a: 1, b: 10 }).a.item()).toBe(10);
  expect(tf.checkGradients(f, primals).ok).toBe(true);
});

test("a wrong tangent is named, with the function that was given it", () => {
  const f = (a, b) => a.mul(b);
  const bad = "INVALID_ARGUMENT";
  expectError(() => tf.jvp(f, [three, three], [1, null]), bad, "jvp: tangents[1] is null");
  expectError(() => tf.jvp(tf.neg, three, [three]), bad, "jvp: tangents is an array of tensors");
});

test("sizes that a trace does not know are checked on each call, and do not broadcast", () => {
  const signature = [tf.spec([null]), tf.spec([null])];
  const [one, two] = [tf.ones([1]), tf.ones([2])];
  for (const f of [
    (x, dx) => tf.jvp(tf.square, x, dx)[1],
    (x, dy) => tf.vjp(tf.square, x)[1](dy),
    (x, labels) => tf.meanSquaredError(labels, x.mul(3)).div(2).broadcastTo([2]),
  ]) {
    const traced = tf.trace(f, { signature });
    expect(traced(two, two).toArray()).toEqual([2, 2]);
    expectError(() => traced(two, one), "INVALID_ARGUMENT", "[1]", "[2]");
  }
  const slope = tf.trace(tf.grad(tf.square), { signature: [signature[0]] });
  expect(slope(one).toArray()).toEqual([2]);
  expectError(() => slope(two), "INVALID_ARGUMENT", "[2]");
});

describe("forward mode", () => {
  test("keeps a traced call one call, and a loop one loop without lists", () => {
    const loop = (x) =>
      tf.whileLoop(
        (y) => y.less(100),
        (y) => y.mul(x),
        x,
      );
    const inner = tf.trace(loop);
    const calls = [0, 1].map(() => {
      const { nodes } = tf.trace(forward(inner)).concrete(three).closure.graph;
      return nodes.filter(({ attrs }) => attrs.f).map(({ attrs }) => attrs.f);
    });
    expect(calls[0]).toHaveLength(1);
    expect(calls[1][0]).toBe(calls[0][0]);
    const ops = opsOf(tf.trace(forward(loop)), three);
    expect(ops.filter((op) => /While|List/.test(op))).toEqual(["StatelessWhile"]);
  });

  test("spends one product on each moving operand of a product", () => {
    const w = tf.ones([2, 2]);
    const ops = opsOf(
      tf.trace((at) => tf.jvp((x) => x.matmul(w), at, at)),
      w,
    );
    expect(ops.filter((op) => op === "MatMul")).toHaveLength(2);
  });

  test("goes through an imported function and its variables", () => {
    const w = new tf.Variable(2);
    const f = tf.trace((x) => x.mul(w.assignAdd(1)).square());
    const bytes = tf.exportFunction(f.concrete(tf.spec([])));
    const imported = tf.importFunction(bytes, { resources: [w] });
    const [value, tangent] = tf.jvp((x) => imported(x) as tf.Tensor, [three, w], [1, 10]);
    expect([value.item(), tangent.item()]).toEqual([81, 54 + 540]);
  });

  test("an accumulator pauses, and gives null for what does not move", () => {
    const accumulator = new tf.ForwardAccumulator({ x: three }, { x: 2 });
    const [y, paused] = accumulator.record(() => [
      three.square(),
      accumulator.pause(() => three.neg()),
    ]);
    accumulator.jvp(y)!.dispose();
    expect(accumulator.jvp([y, paused]).map((t) => t?.item())).toEqual([12, undefined]);
    expect(accumulator.jvp(paused, { unconnected: "zeros" }).item()).toBe(0);
  });

  test("mistakes are refused", () => {
    const bad = "INVALID_ARGUMENT";
    expectError(() => tf.jvp(tf.neg, tf.tensor(1n), 1), bad, "jvp", "int64", "floats");
    expectError(() => tf.jvp(tf.neg, [three], [[1, 2]]), bad, "tangents[0]", "float32[2]");
    expectError(() => tf.jvp(tf.neg, [three], [] as never), bad, "length 1");
    expectError(() => tf.vjp(tf.mul, three, three), bad, "(f, primals)");
    expectError(() => new tf.GradientTape({ presistent: true } as never), bad, "presistent");
    expectError(() => new tf.ForwardAccumulator([three, three], [1, 2]), bad, "twice");
  });
});

test("vjp gives a pullback that can be called again", () => {
  const [value, pullback] = tf.vjp((a, b) => [a.mul(b), a.less(b)], [three, tf.tensor([1, 2])]);
  expectClose(value[0], [3, 6]);
  expect(pullback([[1, 10], 0]).map((g) => g.toArray())).toEqual([21, [3, 30]]);
  expect(pullback([[0, 1], 0])[0].item()).toBe(2);
});

test("hvp multiplies by the Hessian", () => {
  const f = (x, y) => x.square().mul(y).sum();
  const product = tf.hvp(f, [tf.tensor([1, 2]), three], [[1, 10], 100]);
  expect(product.map((x) => x.toArray())).toEqual([[206, 460], 42]);
});

describe("checkGradients", () => {
  test("passes a right gradient, with variables and random draws", () => {
    const w = new tf.Variable(doubles([0.5, -2]));
    const f = ({ x }) => tf.dropout(x.mul(w).tanh(), 0.25);
    expect(tf.checkGradients(f, [{ x: doubles([1, 0.3]) }, w])).toMatchObject({ ok: true });
    expect(w.toArray()).toEqual([0.5, -2]);
    expect(tf.checkGradients(tf.exp, tf.tensor([1, 2])).ok).toBe(true);
  });

  test("reports the worst element of a wrong one", () => {
    const wrong = tf.customGradient((x: tf.Tensor) => [x.mul(2), (dy) => dy.mul([[2, 5, 2.5]])]);
    expect(tf.checkGradients(({ x }) => wrong(x), [{ x: doubles([[1, 2, 3]]) }])).toEqual({
      ok: false,
      mode: "reverse",
      input: "primals[0].x at [0, 1]",
      output: "result at [0, 1]",
      analytic: 5,
      numeric: 2,
      error: 1,
    });
    expect(tf.checkGradients(tf.sqrt, doubles(0))).toMatchObject({ ok: false, error: Infinity });
    expectError(() => tf.checkGradients(tf.exp, three, { step: 0 }), "INVALID_ARGUMENT", "step");
  });
});
