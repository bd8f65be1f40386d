import { describe, expect, jest, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { LoopBody } from "../../src/lowering/loop-body.js";
import { expectError } from "../support/expect.js";
import { Lines } from "../support/lines.js";

const lines = new Lines();
const { mark } = lines;
const x = tf.tensor([1, 2, 3]);

function expectDifference(report, expected) {
  expect(report.ok).toBe(false);
  expect(report.difference).toMatchObject(expected);
  expect(report.difference.location).toContain(lines.marked);
  expect(String(report)).toContain(lines.marked);
}

/** What the device "faulty" does to the first result of each op. */
let corrupt;
tf.registerDevice("faulty", {
  copyIn: (tensor) => tensor,
  copyOut: (tensor) => tensor,
  execute: (op, inputs) => op.run(inputs).map((y, i) => (i === 0 && corrupt(op.name, y)) || y),
});

function onFaulty(fault, f, args, options) {
  corrupt = fault;
  return tf.verify(tf.trace(f), args, { device: "faulty", ...options });
}

test("a training step agrees, and leaves variables and the random state as they were", () => {
  const [weights, optimizer] = [new tf.Variable([1, 2, 3]), new tf.Adam({ learningRate: 0.1 })];
  const step = tf.trace((t) => {
    const noisy = t.add(tf.randomNormal([3]));
    const sums = (w) => tf.scan((total, item) => total.add(item), noisy.mul(w), tf.tensor(0));
    const [loss, gradient] = tf.valueAndGrad((w) => sums(w).square().sum())(weights);
    optimizer.applyGradients([gradient], [weights]);
    return { loss, weights, name: "step" };
  });
  const run = (before) => {
    tf.setSeed(3);
    before();
    return tf.randomNormal([2]).toArray();
  };
  let report;
  expect(run(() => (report = tf.verify(step, [x])))).toEqual(run(() => {}));
  expect(report).toEqual({ ok: true, device: "cpu", difference: undefined });
  expect(weights.toArray()).toEqual([1, 2, 3]);
  expect(step(x).weights.toArray()).not.toEqual([1, 2, 3]);
});

test("a plain function that causes the first trace keeps its initial values and its first call", () => {
  const run = (before) => {
    let w;
    const f = tf.trace((t) => {
      if (!w) (w = new tf.Variable(tf.randomNormal([3]))).assignAdd(t);
      return w.add(tf.randomNormal([3]));
    });
    tf.setSeed(3);
    before(f);
    return f(x).toArray();
  };
  const check = (f) => expect(tf.verify(() => f(x), []).ok).toBe(true);
  expect(run(check)).toEqual(run(() => {}));
});

test("an argument outlives a function that disposes of it", () => {
  const f = tf.trace((t) => [t.neg(), t.dispose()][0]);
  expect([tf.verify(f, [x]).ok, x.isDisposed]).toEqual([true, false]);
});

test("a function may dispose of a constant that it has used", () => {
  const f = tf.trace((t) => {
    const two = tf.tensor(2);
    return [t.mul(two), two.dispose()][0];
  });
  expect(tf.verify(f, [x]).ok).toBe(true);
});

test("what it could not take back is refused", () => {
  const w = new tf.Variable([0, 0, 0]);
  const f = tf.trace((t) => void w.assignAdd(t));
  expect(() => tf.verify(f.async, [x])).toThrow(/cannot take back/);
  expect(() => tf.verify(async () => f(await x), [])).toThrow(/cannot take back/);
  expect(w.toArray()).toEqual([0, 0, 0]);
});

test("it looks into lists and replicas, and follows a withDevice", () => {
  let floor = 2;
  const lifted = (t) => mark(t).maximum(floor);
  const replicas = new tf.ParallelDevice(["cpu", "cpu"]);
  const shares = replicas.pack([x.add(4), x]);
  const listed = tf.trace((t) => tf.TensorList.from(lifted(t)));
  const summed = tf.trace((t) => tf.allReduce(lifted(t)));
  expect([tf.verify(listed, [x]).ok, tf.verify(summed, [shares]).ok]).toEqual([true, true]);
  corrupt = () => false;
  expect(tf.verify(() => tf.withDevice("faulty", () => listed(x)), []).device).toBe("faulty");
  floor = 3;
  expectDifference(tf.verify(listed, [x]), { op: "Maximum", index: [0] });
  expectDifference(tf.verify(summed, [shares]), { op: "Maximum", index: [1, 0], count: 2 });
});

test("a fault in the fuser is found at the op that it reaches first", () => {
  const { element } = LoopBody.prototype;
  // A slice of a fused expression forgets where it starts. Eager code slices only what is stored.
  const fault = jest.spyOn(LoopBody.prototype, "element");
  fault.mockImplementation(function (value, layout) {
    return element.call(
      this,
      value,
      layout && value.kind === "map" ? { ...layout, offset: 0 } : layout,
    );
  });
  const f = tf.trace((t) => {
    const squares = t.square().add(1);
    return mark(squares).slice([1], [2]).sqrt().sum();
  });
  const report = tf.verify(f, [x]);
  fault.mockRestore();
  expectDifference(report, { cause: "compilation", op: "Slice", eager: 5, compiled: 2 });
});

describe("a device that corrupts one op", () => {
  const offAtOne = (by) => (name, y) => name === "Exp" && y.add([0, by, 0]);

  test("is found inside a call, a branch and a loop", () => {
    const inner = tf.trace((t) => mark(t.mul(0)).exp());
    const body = ([i, y]) => [
      i.add(1),
      tf.cond(
        i.equal(2),
        () => inner(y),
        () => y.neg(),
      ),
    ];
    const f = (t) => tf.whileLoop(([i]) => i.less(3), body, [0, t])[1].sum();
    const report = onFaulty(offAtOne(0.5), f, [x]);
    expectDifference(report, {
      cause: "device",
      op: "Exp",
      index: [1],
      eager: 1,
      compiled: 1.5,
      maxError: 0.5,
      count: 1,
    });
    expect(String(report)).toContain(
      'Exp differs on "faulty": its result is 1 eagerly and 1.5 compiled at [1]',
    );
  });

  test("is held to the tolerance of the dtype, or to one that is given", () => {
    const passes = (by, t, options) => onFaulty(offAtOne(by), (u) => u.exp(), [t], options).ok;
    expect([passes(1e-5, x), passes(1e-2, x), passes(1e-5, x.cast("float64"))]).toEqual([
      true,
      false,
      false,
    ]);
    expect([passes(1e-2, x, { rtol: 0.1 }), passes(1e-5, x, { rtol: 0, atol: 0 })]).toEqual([
      true,
      false,
    ]);
  });

  test.each([
    [0, -0, "float32"],
    [Infinity, 3e38, "float32"],
    [1, Infinity, "float32"],
    [NaN, 1, "float32"],
    [1, NaN, "float32"],
    [2n ** 60n, 2n ** 60n + 1n, "int64"],
  ])("may not give for %p %p, whatever the tolerance", (eager, compiled, dtype) => {
    const fault = (name) => name === "Max" && tf.tensor(compiled, { dtype });
    const check = (f) =>
      onFaulty(f, (t) => t.max(), [tf.tensor([eager], { dtype })], { rtol: 10, atol: Infinity });
    expect(check(fault).difference).toMatchObject({ op: "Max", eager, compiled });
    expect(check(() => false).ok).toBe(true);
  });
});

describe("a graph pass that is wrong", () => {
  function withPass(action) {
    const rewrite = ({ op }, [t]) => (op === "Sin" ? t.cos() : undefined);
    const pass = tf.registerPass({ name: "wrong", rewrite });
    try {
      action();
    } finally {
      pass.remove();
    }
  }

  test("is found at the op that it changes", () => {
    const f = tf.trace((t) => {
      const before = t.exp().add(1).sqrt();
      const wave = mark(before).sin();
      return wave.mul(before).cumsum().sum();
    });
    withPass(() =>
      expectDifference(tf.verify(f, [x]), { cause: "compilation", op: "Sin", index: [0] }),
    );
  });

  test("is found where it makes an op fail", () => {
    const rewrite = ({ op }, [t, i]) => (op === "GatherV2" ? t.gather(i.add(9)) : undefined);
    const pass = tf.registerPass({ name: "beyond", rewrite });
    const f = tf.trace((t, i) => mark(t.neg()).gather(i).sum());
    const report = tf.verify(f, [x, tf.range(1)]);
    pass.remove();
    expectDifference(report, { op: "GatherV2", note: expect.stringContaining("index 9") });
  });

  test("is found though it needs two ops together, as a fault of fusion does", () => {
    const rewrite = ({ op, inputs }, _, tensorOf) => {
      const { producer } = inputs[0] ?? {};
      return op === "Sqrt" && producer?.op === "Square" ? tensorOf(producer.inputs[0]) : undefined;
    };
    const pass = tf.registerPass({ name: "hasty", rewrite });
    const f = tf.trace((t) => {
      const squares = t.sub(2).square();
      return mark(squares).sqrt().exp().sum();
    });
    const report = tf.verify(f, [x]);
    pass.remove();
    expectDifference(report, { cause: "compilation", op: "Sqrt", eager: 1, compiled: -1 });
  });

  test("is found in a later turn of a loop, and by a variable alone", () => {
    const total = new tf.Variable([0, 0, 0], { name: "total" });
    const turn = (i) => {
      total.assignAdd(
        tf.cond(
          i.equal(2),
          () => mark(total).sin(),
          () => x,
        ),
      );
      return i.add(1);
    };
    const f = tf.trace(() => void tf.whileLoop((i) => i.less(4), turn, 0));
    withPass(() => expectDifference(tf.verify(f, []), { cause: "compilation", op: "Sin" }));
    expect(total.toArray()).toEqual([0, 0, 0]);
  });
});

describe("a trace that is out of date", () => {
  function afterChange(f, change, args = [x]) {
    const traced = tf.trace(f);
    expect(tf.verify(traced, args).ok).toBe(true);
    change();
    return tf.verify(traced, args);
  }

  test("has a stale value, which may be in a function that it calls", () => {
    let scale = 2;
    const inner = tf.trace((t) => mark(t).mul(scale));
    const report = afterChange(
      (t) => inner(t.add(1)).sum(),
      () => (scale = 3),
    );
    expectDifference(report, {
      cause: "trace",
      op: "Mul",
      index: [0],
      eager: 6,
      compiled: 4,
      count: 3,
      maxError: 4,
    });
    expect(report.difference.note).toBe("Its input 1 is 3 eagerly and 2 compiled.");
  });

  test("has one after the gradient of a loop", () => {
    let rate = 0.5;
    const loss = (t) => tf.scan((total, item) => total.mul(item), t, tf.tensor(1)).sum();
    const report = afterChange(
      (t) => mark(tf.grad(loss)(t)).mul(rate),
      () => (rate = 0.25),
    );
    expectDifference(report, { op: "Mul", note: "Its input 1 is 0.25 eagerly and 0.5 compiled." });
  });

  test("took another branch", () => {
    let isTraining = true;
    const f = (t) => {
      if (!isTraining) return t.cos().sum();
      return mark(t).sin().sum();
    };
    const report = afterChange(f, () => (isTraining = false));
    expectDifference(report, {
      cause: "trace",
      op: "Sin",
      eager: "not run",
      note: expect.stringContaining("Cos"),
    });
  });

  test.each([
    [3, "run"],
    [1, "not run"],
  ])("has another number of turns than %i", (count, eager) => {
    let turns = 2;
    const f = (t) => Array.from({ length: turns }).reduce((y) => mark(y).square(), t);
    expectDifference(
      afterChange(f, () => (turns = count)),
      { op: "Square", eager },
    );
  });

  test("only returns something else", () => {
    let label = "a";
    const report = afterChange(
      (t) => ({ t, label }),
      () => (label = "b"),
    );
    expect(report.difference).toMatchObject({
      op: undefined,
      subject: "result.label",
      eager: '"b"',
      compiled: '"a"',
    });
  });
});

test("mistakes are refused, and a failure leaves the variables as they were", () => {
  const count = new tf.Variable(0);
  const f = tf.trace((t) => (count.assignAdd(1), t.gather(count.add(7).cast("int32"))));
  expectError(() => tf.verify(f, [x]), "INVALID_ARGUMENT", "GatherV2");
  expect(count.item()).toBe(0);
  expectError(() => tf.verify((t) => t.neg(), [x]), "INVALID_ARGUMENT", "not traced");
  expectError(() => tf.verify(f, x), "INVALID_ARGUMENT", "in an array");
  expectError(() => tf.verify(f, [x], { rtol: -1 }), "INVALID_ARGUMENT", "rtol");
  expectError(() => tf.verify(f, [x], { device: "none" }), "NOT_FOUND");
  expectError(() => tf.trace(() => tf.verify(f, [x]))(), "FAILED_PRECONDITION");
  expect(tf.configure().runEagerly).toBe(false);
});
