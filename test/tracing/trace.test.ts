import { afterEach, describe, expect, jest, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";

const one = tf.tensor(1);
const spyOnWarnings = () => jest.spyOn(console, "warn").mockImplementation(() => {});
afterEach(() => void jest.restoreAllMocks());

describe("arguments and results", () => {
  test("a trace serves every call with the same dtypes and shapes", () => {
    const hypot = tf.trace((a, b) => tf.sqrt(a.square().add(b.square())));
    expect(hypot(tf.tensor([3]), tf.tensor([4])).toArray()).toEqual([5]);
    expect(hypot(tf.tensor([5]), tf.tensor([12])).toArray()).toEqual([13]);
    expect(hypot.traceCount).toBe(1);
    hypot(tf.tensor([3, 3]), tf.tensor([4]));
    hypot(tf.tensor([3], { dtype: "float64" }), tf.tensor([4], { dtype: "float64" }));
    expect(hypot.traceCount).toBe(3);
  });

  test("they nest, and what is no tensor passes through", () => {
    const variable = new tf.Variable(0);
    const f = tf.trace(({ pair: [a, b], label }) => ({
      sum: a.add(b),
      rest: [a, label, null, variable],
    }));
    const { sum, rest } = f({ pair: [one, tf.tensor(2)], label: "x" });
    expect([sum.item(), rest[0].item(), ...rest.slice(1, 3)]).toEqual([3, 1, "x", null]);
    expect(rest[3]).toBe(variable);
    expect(f({ pair: [one, one], label: "x" }).rest).not.toBe(rest);
    expect(f.traceCount).toBe(1);
  });

  test("objects that list their keys in another order keep their meaning", () => {
    const f = tf.trace(({ a, b }) => a.sub(b));
    expect([f({ a: one, b: tf.tensor(3) }).item(), f({ b: tf.tensor(3), a: one }).item()]).toEqual([
      -2, -2,
    ]);
  });

  test("disposing of a result leaves the argument that it was", () => {
    const x = tf.tensor([1, 2]);
    const [first, second] = tf.trace((t) => [t, t])(x);
    first.dispose();
    expect([x.toArray(), second.toArray()]).toEqual([
      [1, 2],
      [1, 2],
    ]);
  });

  test("no part of an object is silently lost", () => {
    expect(
      tf
        .trace((library) => one.mul(library.max(2, 3)))(Math)
        .item(),
    ).toBe(3);
    expectError(() => tf.trace(() => one)({ [Symbol("rate")]: 2 }), "INVALID_ARGUMENT", "rate");
  });

  test("an argument that contains itself is refused", () => {
    const loop = { x: one, self: null };
    loop.self = loop;
    expectError(() => tf.trace(({ x }) => x)(loop), "INVALID_ARGUMENT", "contain itself");
  });
});

describe("the cache", () => {
  test("primitives are keyed by type and value", () => {
    spyOnWarnings();
    const f = tf.trace((x, k) => x.div(Number(k)));
    const keys = [1, true, "1", 1n, 0, -0, NaN, null, undefined, "1;", "undefined"];
    const first = keys.map((k) => f(one, k).item());
    expect(first).toEqual([1, 1, 1, 1, Infinity, -Infinity, NaN, Infinity, NaN, NaN, NaN]);
    expect(keys.map((k) => f(one, k).item())).toEqual(first);
    expect(f.traceCount).toBe(keys.length);
  });

  test("arrays and plain objects are keyed by structure, other objects by identity", () => {
    class Box {
      constructor(public k) {}
    }
    const f = tf.trace((x, { k }) => x.mul(k));
    f(one, { k: 2 });
    f(one, { k: 2 });
    expect(f.traceCount).toBe(1);
    const box = new Box(2);
    expect([box, box, new Box(3)].map((b) => f(one, b).item())).toEqual([2, 2, 3]);
    expect(f.traceCount).toBe(3);
  });

  test("a typed array that has changed is not served stale", () => {
    const values = new Float32Array([1, 2]);
    const f = tf.trace((array) => tf.tensor(array).sum());
    expect([f(values).item(), f(values).item(), f.traceCount]).toEqual([3, 3, 1]);
    values[0] = 10;
    expect(f(values).item()).toBe(12);
  });

  test("it is bounded, and forgets what was used least recently", () => {
    spyOnWarnings();
    const f = tf.trace((k) => k);
    for (let k = 1; k <= 300; k++) [f(0), f(k)].forEach((result) => expect(result).toBeDefined());
    expect(f.traceCount).toBe(301);
    f(1);
    expect(f.traceCount).toBe(302);
  });

  test("repeated tracing warns once, and says which argument differed", () => {
    const warnings = spyOnWarnings();
    const f = tf.trace(function step(x, { rate }) {
      return x.mul(rate);
    });
    for (let rate = 0; rate < 20; rate++) f(one, { rate });
    expect(warnings).toHaveBeenCalledTimes(1);
    expect(warnings.mock.calls[0][0]).toMatch(
      /step .*trace\.test\.ts:\d+.*argument 1\.rate went from 3 to 4/,
    );
  });

  test("calling through an object does not trace again unless the function uses this", () => {
    const f = tf.trace((x) => x.neg());
    f(one);
    ({ f }).f(one);
    expect(f.traceCount).toBe(1);
  });
});

describe("signatures and concrete functions", () => {
  const signature = [tf.spec([null, 2])];

  test("without one, an array stays an array, as it does untraced", () => {
    expect(() => tf.trace((x) => x.add(1))([1, 2])).toThrow("x.add is not a function");
    expectClose(tf.trace((x) => tf.add(x, 1))([1, 2]), tf.tensor([2, 3]));
  });

  test("unknown sizes share a trace, and dim() stands for them", () => {
    const f = tf.trace(
      (x) => {
        expect([x.shape, x.dim(1)]).toEqual([[null, 2], 2]);
        return x.sum({ axis: 0 }).div(x.dim(0));
      },
      { signature },
    );
    expect(f(tf.ones([3, 2])).toArray()).toEqual([1, 1]);
    expect(f([[1, 2]]).toArray()).toEqual([1, 2]);
    expect(f(new tf.Variable([[4, 6]])).toArray()).toEqual([4, 6]);
    expect(f.traceCount).toBe(1);
  });

  test("using the null of an unknown size points to dim()", () => {
    for (const fn of [(x) => tf.zeros(x.shape), (x) => x.div(x.shape[0])]) {
      expectError(() => tf.trace(fn, { signature }).concrete(), "INVALID_ARGUMENT", "x.dim(i)");
    }
  });

  test("an argument that does not fit is refused", () => {
    const f = tf.trace((x) => x, { signature, name: "predict" });
    expectError(
      () => f(tf.ones([3])),
      "INVALID_ARGUMENT",
      "predict",
      "float32[null, 2]",
      "float32[3]",
    );
    expectError(() => f(tf.ones([1, 2]).cast("int32")), "INVALID_ARGUMENT", "int32[1, 2]");
    expectError(() => f(), "INVALID_ARGUMENT", "argument 0");
  });

  test("a nested signature matches by key", () => {
    const f = tf.trace(({ a, b }) => a.sub(b), { signature: [{ a: tf.spec([]), b: tf.spec([]) }] });
    expect(f({ b: one, a: tf.tensor(5) }).item()).toBe(4);
    expectError(() => f({ a: one }), "INVALID_ARGUMENT", "{a, b}");
  });

  test("concrete() traces without running", () => {
    const counter = new tf.Variable(0);
    const f = tf.trace((x, k) => (counter.assignAdd(1), x.mul(k)));
    const concrete = f.concrete(tf.spec([null]), 3);
    expect([counter.item(), String(concrete.inputs), String(concrete.outputs)]).toEqual([
      0,
      "float32[null]",
      "float32[null]",
    ]);
    expect(concrete(tf.tensor([1, 2]), 3).toArray()).toEqual([3, 6]);
    expectError(() => concrete(tf.tensor([1]), 4), "INVALID_ARGUMENT", "fixed as 3");
  });
});

describe("captures and nested calls", () => {
  test("a captured tensor outlives its disposal", () => {
    const f = tf.trace((x) => {
      using weights = tf.tensor([2, 3]);
      return x.mul(weights);
    });
    expect([f(one).toArray(), f(one).toArray()]).toEqual([
      [2, 3],
      [2, 3],
    ]);
  });

  test("an inner function is traced once for all its callers", () => {
    const inner = tf.trace((x) => x.square());
    const outer = tf.trace((x) => inner(inner(x)).add(inner(x)));
    expect([outer(tf.tensor(2)).item(), inner(tf.tensor(3)).item(), inner.traceCount]).toEqual([
      20, 9, 1,
    ]);
  });

  test("an inner signature refuses a size that the outer trace did not know", () => {
    const calls = new tf.Variable(0);
    const count = tf.trace((x) => tf.tensor(x.shape[0]), { signature: [tf.spec([3])] });
    const outer = tf.trace((x) => (calls.assignAdd(1), count(x.neg())), {
      signature: [tf.spec([null])],
    });
    expectError(() => outer([1, 2]), "INVALID_ARGUMENT", "must be float32[3], but is float32[2]");
    expect([outer([1, 2, 3]).item(), calls.item()]).toEqual([3, 2]);
  });

  test("an inner function that closes over an outer trace's tensor follows each outer trace", () => {
    let scale;
    const inner = tf.trace((x) => x.mul(scale));
    const outer = tf.trace((x, k) => ((scale = x.add(k)), inner(x)));
    expect([outer(tf.tensor(2), 1).item(), outer(tf.tensor(2), 5).item()]).toEqual([6, 14]);
  });

  test("recursion that ends while tracing works, and endless recursion is refused", () => {
    spyOnWarnings();
    const power = tf.trace((x, n) => (n === 0 ? tf.onesLike(x) : x.mul(power(x, n - 1))));
    expect(power(tf.tensor(2), 5).item()).toBe(32);
    const endless = tf.trace((x) => endless(x));
    expectError(() => endless(one), "INVALID_ARGUMENT", "Recursion");
  });
});

describe("mistakes", () => {
  const line = /trace\.test\.ts:\d+/;

  test.each([
    ["item()", (x) => x.item()],
    ["toArray()", (x) => x.toArray()],
    ["data()", (x) => x.data()],
    ["operator", (x) => x > 0],
    ["operator", (x) => +x],
    ["operator", (x) => x + 1],
  ])("reading a symbolic tensor with %s", (words, read) => {
    expectError(() => tf.trace(read)(one), "INVALID_ARGUMENT", words, "float32[]", line);
    expect(one.add(1).item()).toBe(2);
  });

  test("a tensor that escaped says where it was made", () => {
    const kept = [];
    tf.trace(function leaky(x) {
      kept.push(x.mul(2));
    })(one);
    for (const use of [() => kept[0].add(1), () => kept[0].item(), tf.trace(() => kept[0].neg())]) {
      expectError(
        use,
        "FAILED_PRECONDITION",
        /made at .*trace\.test\.ts:\d+/,
        "escaped the trace of leaky",
      );
    }
  });

  test("an asynchronous function", () => {
    expectError(() => tf.trace(async (x) => x), "INVALID_ARGUMENT", "asynchronous", line);
    const f = tf.trace((x) => Promise.resolve().then(() => x.neg()));
    expectError(() => f(one), "INVALID_ARGUMENT", "asynchronous");
  });

  test("shapes that only the call shows to differ name the line that traced the op", () => {
    const f = tf.trace((a, b) => a.exp().add(b), { signature: [tf.spec([null]), tf.spec([null])] });
    const call = () => f(tf.ones([2]), tf.ones([3]));
    const error = expectError(call, "INVALID_ARGUMENT", /^AddV2: shapes \[2\] and \[3\]/, line);
    const eager = expectError(() => tf.ones([2]).add(tf.ones([3])), "INVALID_ARGUMENT");
    const lineOf = ({ location }) => Number(location.split(":").at(-2));
    expect(lineOf(eager) - lineOf(error)).toBeGreaterThanOrEqual(3);
    expectClose(f(tf.zeros([2]), tf.ones([1])), [2, 2]);
  });

  test("a function that throws is traced again on the next call", () => {
    let isBroken = true;
    const f = tf.trace((x) => (isBroken ? x.matmul(x) : x.neg()));
    expectError(() => f(one), "INVALID_ARGUMENT", "MatMul");
    isBroken = false;
    expect(f(one).item()).toBe(-1);
  });

  test("a condition that JavaScript swallowed gives a warning with its line", () => {
    const warnings = spyOnWarnings();
    tf.trace((x) => tf.where(x.greater(0), x, 0))(one);
    expect(warnings).not.toHaveBeenCalled();
    tf.trace((x) => (x.greater(0) ? x : x.neg()))(one);
    expect(warnings).toHaveBeenCalledTimes(1);
    expect(warnings.mock.calls[0][0]).toMatch(/bool tensor \(Greater\) at .*trace\.test\.ts:\d+/);
  });
});
