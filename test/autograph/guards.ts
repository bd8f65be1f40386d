import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { evaluate } from "./support.js";

const one = tf.tensor(1);

test.each([
  ["a variable", "let k = 2;", "k", "k = 5"],
  ["a tensor", "let k = tf.tensor(2);", "k", "k = tf.tensor(5)"],
  ["a tensor's item", "let k = tf.tensor(2);", "k.item()", "k = tf.tensor(5)"],
  ["a helper's variable", "let k = 2; const read = (by = k) => by;", "read()", "k = 5"],
  [
    "one closure of two",
    "const make = (k) => [() => k, (v) => (k = v)]; const [a, b] = [make(1), make(1)];",
    "a[0]() + b[0]()",
    "b[1](4)",
  ],
  ["a nested field", "const c = { a: { k: 2, unread: 0 } };", "c.a.k", "c.a.k = 5"],
  ["a missing field", "const c = {};", "c.k ?? 2", "c.k = 5"],
  ["a pattern", "const c = { k: [2] }; const read = ({ k: [k] }) => k;", "read(c)", "c.k[0] = 5"],
  ["a spread", "const c = { k: 2 };", "({ ...c }).k", "c.k = 5"],
  [
    "a private field",
    "class A { #k = 2; get k() { return this.#k; } bump() { this.#k = 5; } } const a = new A();",
    "a.k",
    "a.bump()",
  ],
  ["an item", "const ks = [{ k: 2 }];", "ks.reduce((s, { k }) => s + k, 0)", "ks.push({ k: 3 })"],
  ["a map", "const m = new Map([['k', 2]]);", "m.get('k')", "m.set('k', 5)"],
  ["an array for an op", "const ks = [[2]];", "tf.tensor(ks).sum()", "ks[0][0] = 5"],
  ["a typed array", "const ks = Float32Array.of(2);", "tf.tensor(ks).sum()", "ks[0] = 5"],
  ["a global", "globalThis.scale1 = 2;", "scale1", "globalThis.scale1 = 5"],
  ["a global function", "globalThis.scale2 = () => 2;", "scale2()", "globalThis.scale2 = () => 5"],
  ["a missing global", "", "typeof scale3 === 'undefined' ? 2 : scale3", "globalThis.scale3 = 5"],
  ["a global's presence", "", "'scale4' in globalThis ? 5 : 2", "globalThis.scale4 = 0"],
  [
    "a tagged object",
    "const c = { [Symbol.toStringTag]: 'C', g: () => 2 };",
    "c.g()",
    "c.g = () => 5",
  ],
  ["a global's absence", "", "Reflect.get(globalThis, 'scale5') ?? 2", "globalThis.scale5 = 5"],
  ["a method", "class A { g() { return 2; } } const a = new A();", "a.g()", "a.g = () => 5"],
  ["an operand", "const d = new Date(2);", "+d", "d.setTime(5)"],
  ["an argument of Number", "const d = new Date(2);", "Number(d)", "d.setTime(5)"],
  ["an array as text", "const ks = [[2]];", "+String(ks)", "ks[0][0] = 5"],
  ["an array in a template", "const ks = [[2]];", "+`${ks}`", "ks[0][0] = 5"],
  ["a joined array", "const ks = [[2]];", "+ks.join()", "ks[0][0] = 5"],
  ["an array as a key", "const ks = [2];", "({ 2: 2, 5: 5 })[ks]", "ks[0] = 5"],
  ["a flattened item", "const ks = [[2]];", "ks.flatMap((k) => k)[0]", "ks[0][0] = 5"],
  ["an object's entry", "const es = [['k', 2]];", "Object.fromEntries(es).k", "es[0][1] = 5"],
  ["a map's entry", "const es = [['k', 2]];", "new Map(es).get('k')", "es[0][1] = 5"],
  [
    "a field deep in instances",
    "class A { constructor(k) { this.k = k; } } const c = [new A(new A(2))];",
    "JSON.parse(JSON.stringify(c))[0].k.k",
    "c[0].k.k = 5",
  ],
  [
    "a buffer",
    "const ks = Float32Array.of(2);",
    "tf.tensor(new Float32Array(ks.buffer)).sum()",
    "ks[0] = 5",
  ],
  [
    "a copied buffer",
    "const ks = Float32Array.of(2);",
    "new Float32Array(ks.buffer.slice(0))[0]",
    "ks[0] = 5",
  ],
  [
    "what a frozen object inherits",
    "const base = { k: 2 }, c = Object.freeze(Object.create(base));",
    "c.k",
    "base.k = 5",
  ],
  [
    "what a callback returns",
    "const ks = [tf.tensor(2)];",
    "tf.cond(x.greater(0), () => ks, () => [x])[0]",
    "ks[0] = tf.tensor(5)",
  ],
  [
    "a singleton",
    "class A { k = 2; constructor() { return (A.only ??= this); } } const a = new A();",
    "new A().k",
    "a.k = 5",
  ],
  [
    "what passes through the library",
    "const c = { k: 2 };",
    "tf.withDevice('cpu', () => c).k",
    "c.k = 5",
  ],
  ["a symbol's field", "const s = Symbol(), c = { [s]: 2 };", "({ ...c })[s]", "c[s] = 5"],
  ["a class's fields", "class A { static k = 2; }", "Object.values(A)[0]", "A.k = 5"],
  ["a query", "const q = new URLSearchParams('k=2');", "+q.get('k')", "q.set('k', '5')"],
  ["an inherited key", "const p = {}, c = Object.create(p);", "'k' in c ? 5 : 2", "p.k = 0"],
  [
    "inherited keys",
    "const p = { 2: 0 }, c = Object.create(p); const last = () => { let k; for (k in c); return +k; };",
    "last()",
    "p[5] = 0",
  ],
  [
    "a reflected field",
    "const p = { k: 2 }, c = Object.create(p);",
    "Reflect.get(c, 'k')",
    "p.k = 5",
  ],
  [
    "a typed array that a callback returns",
    "const ks = Float32Array.of(2);",
    "tf.cond(x.greater(0), () => ks, () => tf.ones([1])).sum()",
    "ks[0] = 5",
  ],
  ["a function", "let g = () => 2;", "g()", "g = () => 5"],
  [
    "an inner trace's",
    "let k = 2; const inner = tf.trace((x) => x.mul(k)); inner(tf.tensor(1));",
    "inner(x)",
    "k = 5",
  ],
])("a change of %s is traced again", (_, state, read, change) => {
  const [f, makeChange] = evaluate(
    `${state}\n[tf.trace((x) => x.mul(${read})), () => { ${change}; }]`,
  );
  expect([f(one).item(), f(one).item(), f.traceCount]).toEqual([2, 2, 1]);
  makeChange();
  expect([f(one).item(), f(one).item(), f.traceCount]).toEqual([5, 5, 2]);
});

test.each(["({ x, stats })", "({ stats: x.item() > 0 ? stats : null })"])(
  "an outer object that is returned is not stale: %s",
  (result) => {
    const [f, stats] = evaluate(
      `const stats = { steps: [1], best: tf.tensor(2) };\n[tf.trace((x) => ${result}), stats]`,
    );
    const call = () => [f(one).stats.steps, f(one).stats.best.item(), f.traceCount];
    expect(call()).toEqual([[1], 2, 1]);
    stats.steps.push(3);
    expect(call()).toEqual([[1, 3], 2, 2]);
    stats.best = tf.tensor(5);
    expect(call()).toEqual([[1, 3], 5, 3]);
  },
);

test("a @trace method sees its private fields, and those of what it holds", () => {
  const model = evaluate(`
    class Layer { rate = 1; }
    class Model {
      #scale = 2;
      layer = new Layer();
      options = { keepDims: false };
      @tf.trace predict(x: tf.Tensor) { return x.item() > 0 ? x.mul(this.#scale * this.layer.rate).sum(this.options) : x; }
      rescale() { this.#scale = 5; }
    }
    new Model()`);
  const changes = [() => {}, () => model.rescale(), () => (model.layer.rate = 2), () => {}];
  expect(changes.map((change) => (change(), model.predict(one).item()))).toEqual([2, 5, 10, 10]);
  expect(model.predict.traceCount).toBe(3);
});

test("side effects, local objects and unread fields cost no trace", () => {
  const [f, state] = evaluate(`
    let traces = 0, more = 0;
    const state = { log: [], calls: 0, k: 2 };
    const f = tf.trace((x, options) => {
      traces++; more = more + 1; state.calls += 1; state.log.push("traced");
      const parts = tf.stack([x, x]).unstack().map((part) => part.neg());
      parts[0] = parts[0].neg();
      options.k *= 2;
      return parts[0].mul(state.k * options.k);
    });
    [f, state]`);
  const results = [0, 1, 2].map((i) => ((state.unread = i), f(one, { k: 1 }).item()));
  expect([results, f.traceCount, state.log]).toEqual([[4, 4, 4], 1, ["traced"]]);
});

test.each([
  ["let n = 0;", "x.mul(++n)"],
  ["let n = 0;", "(n++, x.mul(n))"],
  ["const s = { n: 0 };", "(s.n += 1, x.mul(s.n))"],
  ["const log = [];", "(log.push(0), x.mul(log.length))"],
  ["const queue = [1, 2, 3];", "x.mul(queue.shift())"],
  ["const items = [1, 2, 3].values();", "x.mul(items.next().value)"],
])("state that a trace both changes and uses is never stale: %s %s", (state, result) => {
  const f = evaluate(`${state}\ntf.trace((x) => ${result})`);
  expect([0, 1, 2].map(() => f(one).item())).toEqual([1, 2, 3]);
});

test("a variable may be made on the first call, in a branch", () => {
  const f = evaluate(
    "let w;\ntf.trace((x) => (x.item() > 0 ? x.mul((w ??= new tf.Variable(3))) : x))",
  );
  expect([-1, 1, 2].map((x) => f(tf.tensor(x)).item())).toEqual([-1, 3, 6]);
  expect(f.traceCount).toBe(2);
});
