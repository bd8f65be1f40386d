import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { evaluate, expectSame } from "./support.js";

const SIGNS = [[-2], [0], [3]];
const opsOf = (traced, ...args) =>
  traced.concrete(...args).closure.graph.nodes.map(({ op }) => op.name);

describe("the hard cases", () => {
  test("an array that grows in a tensor's loop is refused at the push", () => {
    const f = evaluate(`
      function f(x, n) {
        const parts = [];
        for (let i = 0; i < n.item(); i++) parts.push(x.mul(i * i));
        return tf.addN(parts);
      }
      f`);
    const args = [tf.tensor(1), tf.tensor(4)];
    expect(f(...args).item()).toBe(14);
    expect(() => tf.trace(f)(...args)).toThrow(
      /TensorList[^]*> 4 \|.*parts\.push[^]*program\.ts:4:50/,
    );
  });

  test("a loop with a fixed count and a tensor's break", () => {
    const f = tf.trace(
      evaluate(
        "(k) => { let s = 0; for (let i = 0; i < 10; i++) { s += i * k.item(); if (s > 15) break; } return tf.tensor(s); }",
      ),
    );
    expect([3, 1].map((k) => f(tf.tensor(k)).item())).toEqual([18, 21]);
    expect(f.traceCount).toBe(1);
    expect(opsOf(f, tf.spec([]))).toContain("StatelessWhile");
  });

  test("a flag that a branch sets is compared as a boolean", () => {
    const f = tf.trace(
      evaluate(
        "(x) => { let done = false; if (x.item() > 0) done = true; return tf.tensor(done === true ? 2 : 3); }",
      ),
    );
    expect([1, -1].map((x) => f(tf.tensor(x)).item())).toEqual([2, 3]);
  });
});

test.each([
  ["typeof", "(x) => [typeof x.item(), typeof (x.item() > 0 && 1), typeof nowhere]"],
  [
    "optional chains",
    "(x) => { const o = x.item() > 0 ? { p: [x], f() { return this.p; } } && null : { p: [x] }; return [o?.p[0] ?? x.neg(), o?.g?.(1) ?? 5]; }",
  ],
  [
    "a best so far",
    "(x) => { let best = null; for (const r of tf.stack([x, x.neg()])) if (best === null || r.item() > best) best = r.item(); return best; }",
  ],
  [
    "a tensor that starts as null",
    "(x) => { let s = null; for (let i = 0; i < x.item() + 3; i++) s = s === null ? x : s.add(x); if (!s) throw new Error('none'); return s; }",
  ],
  [
    "a variable that becomes a tensor",
    "const w = new tf.Variable(2);\n(x) => { let h = w; for (let i = 0; i < x.item(); i++) h = h.mul(w); return h.add(0); }",
  ],
  [
    "a tensor that grows",
    "(x) => { let xs = tf.ones([1]); while (xs.shape[0] < x.item()) xs = tf.concat([xs, xs], 0); return xs; }",
  ],
  [
    "a list",
    "(x) => { let l = tf.TensorList.empty(tf.spec([])); for (let i = 0; i <= x.item() + 2; i++) l = l.push(i); return [l.stack(), l.length + 1]; }",
  ],
  [
    "closures of each turn",
    "(x) => { const fs = []; for (let i = 0; i < 3; i++) fs.push(() => i * x.item()); return fs.map((f) => f()); }",
  ],
  [
    "hoisting past a return",
    "(x) => { const early = () => late(); if (x.item() < 0) return 0; const k = x.item() + 1; return early(); function late() { return k; } }",
  ],
  [
    "a field of a local object",
    "(x) => { const o = { n: 0 }; if (x.item() > 0) o.n += 2; return o; }",
  ],
  [
    "classes",
    "class A { #v; twice = []; constructor(v) { this.#v = v; } get big() { return this.#v > 1; } set v(v) { this.#v = v; } }\nclass B extends A { constructor(v) { super(v * 2); } pick() { return super.big ? 1 : 2; } }\n(x) => { const b = new B(x.item()); b.twice.push(b.pick()); if (x.item() < 0) b.v = 9; return [b.big, b.twice]; }",
  ],
  [
    "a class in the function",
    "(x) => { class C { static k = 2; static { C.k++; } v = x.item() > 0 ? C.k : 0; } return new C().v; }",
  ],
  [
    "generators",
    "function* upTo(n, { by } = { by: 1 }) { for (let i = 0; i < n; i += by) yield i; }\n(x) => { function* twice(v) { yield v; yield* [v * 2]; } let s = 0; for (const i of upTo(3)) if (x.item() > i) s += i; return [s, ...twice(x.item())]; }",
  ],
  [
    "array methods",
    "(x) => { const vs = [1, x.item(), 2]; return [vs.map(Math.abs), vs.reduce((a, b) => (a > b ? a : b)), Math.max(...vs), vs.includes(3), vs.indexOf(0), vs.findIndex((v) => v < 0), vs.find((v) => v > 2) ?? -1]; }",
  ],
  [
    "call, apply and tags",
    "function sign(v) { return v < 0 ? -this.k : this.k; }\n(x) => [sign.call({ k: 2 }, x.item()), sign.apply({ k: 3 }, [x.item()]), ((_, v) => (v ? 1 : 2))`${x.item()}`]",
  ],
  [
    "patterns",
    "(x) => { const { a = 1, ['b']: [, c, ...d], ...rest } = { b: [0, x.item(), 5], e: x }; for (const key in rest) d.push(key); return [a, c, d, rest]; }",
  ],
  [
    "try without a staged failure",
    "(x) => { let v; try { if (x.item() > 0) return 1; v = 2; } finally { x = x.neg(); } try { JSON.parse('{'); } catch { v++; } return v + x.item(); }",
  ],
  [
    "returns from every clause",
    "(x) => { switch (x.item()) { case 0: return x; default: return x.neg(); case 3: return x.square(); } }",
  ],
  [
    "a number for an op",
    "(x) => { const v = Math.abs(x.item()); return [tf.tensor([[v, 1]]), tf.tensor(v > 0), tf.range(5).at(v), tf.range(5).mul(v), tf.zeros([v]), tf.fill([1], v)]; }",
  ],
  [
    "the library's callbacks",
    "(x) => [tf.cond(x.item() > 0, () => x.item() + 1, () => 7), tf.whileLoop((n) => n.item() < x.item(), (n) => n.add(1), 0), tf.grad((y, k) => (k === 3 ? y.square() : y))(x, x.item())]",
  ],
  [
    "rows into an array",
    "(x) => { const rows = []; for (const row of tf.stack([x, x.neg()])) rows.push(row.add(1)); return rows; }",
  ],
  [
    "a throw",
    "(x) => { if (x.item() < 0) throw new RangeError(`planned 1 for ${x.item()}`); return x; }",
  ],
  [
    "a loop that only a return ends",
    "(x) => { while (true) { if (x.item() > 5) return { x }; x = x.add(2); } }",
  ],
  [
    "a loop that only a throw ends",
    "(x) => { while (true) { if (x.item() > 99) throw new Error('planned 2'); x = x.add(1); } }",
  ],
  [
    "digits in a message",
    "(x) => { if (x.item() < 0) throw new Error('planned 3: ' + x.item().toFixed(1)); return x; }",
  ],
  [
    "a tensor that the first row sets",
    "(x) => { let best; for (const r of tf.stack([x, x.neg(), x])) if (!best || r.item() > best.item()) best = r; return best.neg(); }",
  ],
  [
    "a count that nothing uses",
    "let calls = 0;\n(x) => { if (x.item() < 0) return x; calls++; while (x.item() < 2) { calls += 1; x = x.add(1); } return x; }",
  ],
  ["numbers in an array for an op", "(x) => x.add([[x.item(), 1]])"],
  [
    "an array by its index, until a tensor says stop",
    "(x) => { const w = [1, 2, 3, 4]; let s = 0; for (let i = 0; i < w.length; i++) { s += w[i]; if (s > x.item()) break; } return s; }",
  ],
  ["bind", "(x) => ((a, b) => (a > b ? a : b)).bind(null, 1)(x.item())"],
  ["a tensor, which is true", "(x) => (x ? 1 : 2)"],
])("%s", (_, source) => void expectSame(source, SIGNS));

test("a traced function takes and gives symbolic values", () => {
  const f = evaluate(`
    const half = tf.trace((v, t) => (v > 0 ? v / 2 : t.item() < 0));
    tf.trace((x) => half(x.item(), x))`);
  expect([-2, 0, 3].map((x) => f(tf.tensor(x)))).toEqual([true, false, 1.5]);
});

test("an unknown size is a number", () => {
  const source =
    "(x) => { let s = 0; for (let i = 0; i < x.shape[0]; i++) s += i; for (const r of x) s += r.item(); return [s, x.dim(0) === 2, x.size]; }";
  expectSame(source, [[[]], [[1, 2]], [[1, 2, 3]]], { signature: [tf.spec([null])] });
});

test("what depends on no tensor leaves no branch or loop", () => {
  const f = tf.trace(
    evaluate("(x) => { for (let i = 0; i < 3; i++) if (i !== 1) x = x.neg(); return x; }"),
  );
  expect(opsOf(f, tf.spec([]))).toEqual(["Neg", "Neg"]);
});

test("a loop carries only what is live", () => {
  const f = tf.trace(
    evaluate(
      "(x) => { let y, old; do { old = x; y = old.mul(2); x = y; } while (x.item() < 9); return x; }",
    ),
  );
  const loop = f
    .concrete(tf.spec([]))
    .closure.graph.nodes.find(({ op }) => op.name === "StatelessWhile")!;
  expect(loop.outputs.filter(({ type }) => type.dtype === "float32")).toHaveLength(1);
});

test("gradients flow through branches and loops, but not through item()", () => {
  const f = evaluate(`
    function f(x) {
      if (x.item() <= 0) return x.mul(x.item());
      let y = x.sqrt();
      while (y.item() < 20) y = y.mul(x);
      for (const k of tf.stack([x, x])) y = y.add(k);
      return y;
    }
    f`);
  const [inside, outside] = [tf.trace(tf.grad(f)), tf.grad(tf.trace(f))];
  for (const [x, slope] of [
    [-3, -3],
    [0, 0],
    [4, 22],
    [9, 6.5],
  ]) {
    for (const g of [tf.grad(f), inside, outside])
      expect(g(tf.tensor(x)).item()).toBeCloseTo(slope, 4);
  }
});

test("range does not round a symbolic bound", () => {
  const f = tf.trace(evaluate("(x) => tf.range(x.item())"));
  expect(f(tf.tensor(2)).toArray()).toEqual([0, 1]);
  expect(() => f(tf.tensor(1.5))).toThrow(/1.5 is not whole/);
});

test("a throw keeps its message, and stops what follows it", () => {
  const [f, count] = evaluate(`
    const count = new tf.Variable(0);
    const f = (x) => { if (x.item() < 0) throw new Error("got " + x.item()); count.assignAdd(1); };
    [tf.trace(f), count]`);
  f(tf.tensor(1));
  expect(() => f(tf.tensor(-2))).toThrow(/Error: got -2/);
  expect(count.item()).toBe(1);
});

describe("what cannot be converted is refused on its line", () => {
  const unconverted = {
    sign: (v) => (v ? 1 : 0),
    ask: (f) => (f() ? 1 : 0),
    add: (list) => list.push(1),
  };
  test.each([
    ["[1, 2][v];", /array index/],
    ["`v is ${v}`;", /into a string/],
    ["v.toFixed(1);", /into a string/],
    ["console.log(v);", /unconverted code/],
    ["JSON.stringify({ v });", /unconverted code/],
    ["new Set().add(v);", /unconverted code/],
    ["new Set([v]);", /unconverted code/],
    ["[1, 2].filter((k) => k > v);", /filter\(\) is unconverted/],
    ["[v, 1].sort();", /sort\(\) is unconverted/],
    ["other.sign(v);", /sign\(\) is unconverted/],
    ["[v].map(other.sign);", /sign\(\) is unconverted/],
    ["other.ask(() => v > 0);", /ask\(\) is unconverted/],
    ["while (v-- > 0) other.add(local);", /changed in a loop/],
    ["while (v-- > 0) local[0] = 1;", /changed in a loop/],
    ["while (v-- > 0) object.n++;", /changed in a loop/],
    ["if (v) local.push(1);", /changed under a condition/],
    ["if (v) delete object.n;", /changed under a condition/],
    ["if (v) Object.assign(object, {});", /changed under a condition/],
    ["if (v) outer = 1;", /outer is changed/],
    ["if (v) outer++; x.mul(outer);", /outer is changed/],
    ["x.mul(outer); if (v) outer++;", /outer is changed/],
    ["new Map([[v, 1]]);", /unconverted code/],
    ["try { tf.leakyRelu(x, { alpha: v }); } catch {}", /depends on a tensor/],
    ["try { x.dataSync(); } catch {}", /cannot read a symbolic tensor/],
    ["outer = v;", /outlives the trace/],
    ["other.log.push(v);", /outlives the trace/],
    ["let y; if (v) y = x; y.neg();", /one branch only/],
    ["let y; while (v-- > 0) y = x; tf.neg(y);", /one branch only/],
    ["let s = ''; while (v-- > 0) s += 'a'; return s;", /cannot carry s/],
    ["const o = v ? object : { n: 1 }; object.n = 2;", /in place/],
    ["const y = v ? x : x.neg(); return y === x;", /identity/],
    ["try { if (v) throw new Error(); } catch {}", /this try/],
    ["try { tf.assert(x.less(0)); } catch {}", /this try/],
    ["try { local[v]; } catch {}", /array index/],
    ["const f = (n) => (n > 0 ? f(n - 1) : 0); f(v);", /Recursion/],
    ["[...(function* () { if (v) yield 1; })()];", /generator/],
    ["tf.sum(x, { keepDims: v > 0 });", /option keepDims/],
  ])("%s", (statement, message) => {
    const source = `let outer = 0;\n(other) => tf.trace((x) => { let v = x.item(); const local = [0], object = { n: 0 }; ${statement} })`;
    const make = evaluate(
      source.replace(statement, `\n${statement}`).replace("(other) =>", "const make = (other) =>") +
        ";\nmake",
    );
    const call = () => make({ ...unconverted, log: [] })(tf.tensor(1));
    expect(call).toThrow(message);
    expect(call).toThrow(`> 3 | ${statement}`);
  });

  test("a result that only one branch gives", () => {
    const f = tf.trace(evaluate("(x) => { let y; if (x.item() > 0) y = x; return y; }"));
    expect(() => f(tf.tensor(1))).toThrow(/one branch only/);
  });

  test("item() in code that is not converted", () => {
    const f = tf.trace(evaluate("(x, read) => { try { return read(x); } catch { return 0; } }"));
    expect(() => f(tf.tensor(1), (x) => x.item())).toThrow(/cannot read a symbolic tensor/);
  });
});

test.each([
  ["tf.tensor([1], { dtype: 'int32' }).add(n)", [0.5, NaN, 2 ** 31]],
  ["tf.tensor([1], { dtype: 'uint8' }).mul(n)", [256, -1]],
  ["tf.tensor([n, 1], { dtype: 'int64' })", [1.5, Infinity]],
  ["tf.tensor([5, 6, 7]).gather([0, n])", [1.5]],
  ["tf.tensor([5, 6, 7]).at(n)", [1.5]],
  ["tf.zeros([n])", [1.5]],
  ["tf.trace((i) => i, { signature: [tf.spec([], 'int32')] })(n)", [1.5]],
])("%s refuses the numbers that it refuses eagerly", (expression, misfits) => {
  const source = `(x) => { const n = x.item(); return ${expression}; }`;
  const [eager, traced] = [evaluate(source, { converts: false }), expectSame(source, [[2], [0]])];
  const imported = tf.importFunction(tf.exportFunction(traced.concrete(tf.spec([]))));
  for (const x of misfits.map((n) => tf.tensor(n))) {
    expect(() => eager(x)).toThrow(tf.TraceFnError);
    for (const f of [traced, imported]) expect(() => f(x)).toThrow(`${x.item()} does not fit`);
  }
});

test("a case's label may be in parentheses before a block", () => {
  const source = `const [a, b] = [0, 3];
    (x) => { switch (x.item()) { case (a): { if (b) { return 1; } } case (b): { if (b) { return 2; } } } return 3; }`;
  expectSame(source, SIGNS);
});

test.each([
  ["chosen", "if (v.length > 2) v = v.scaled(0.5);"],
  ["carried", "while (v.length < 10) v = v.scaled(2);"],
  ["of another class", "if (x.item() > 0) v = new Unit(v.x, 0); v = v.scaled(2);"],
])("an instance that the trace made may be %s", (_, statement) => {
  const source = `interface Point { x: number }
    class Vector implements Point {
      constructor(readonly x: number, readonly y: number) {}
      get length() { return Math.abs(this.x) + this.y; }
      scaled(k: number) { return new Vector(this.x * k, this.y * k); }
    }
    class Unit extends Vector { scaled() { return this; } }
    (x) => { let v = new Vector(x.item(), 1); ${statement} return [v.x, v.length, v instanceof Unit]; }`;
  expectSame(source, SIGNS);
});

test.each([
  "tf.tensor([1], { dtype: 'int32' }).add(x.cast('int64').item())",
  "x.mul(x.item() > 0)",
  "tf.where(x.item() > 0, x, x.neg())",
  "tf.tensor([5, 6]).gather(tf.stack([x, x.neg()]).argmax().item())",
  "tf.stack([x, x.add(1)]).reshape([1, 2]).toArray()[0].map((v) => (v > 0 ? v : 7))",
])("%s is as it is eagerly", (expression) => {
  expectSame(`(x) => ${expression}`, SIGNS);
});

test.each(["v + 1", "v > 1", "v == 3", "-v", "Math.max(v, 1)", "Number(v)"])(
  "a valueOf of the user's may give a symbolic value: %s",
  (expression) => {
    expectSame(`(x) => { const v = { valueOf: () => x.item() }; return ${expression}; }`, SIGNS);
  },
);

test.each(["{ k }", "new Box(k)", "x.add(k)"])(
  "nothing asks which %s a tensor chose",
  (expression) => {
    const questions = [
      ...["c === a", "Object.is(c, a)", "[a].includes(c, 0)", "new Set([a]).has(c)"],
      ...[
        "new WeakMap([[a, 1]]).get(c)",
        "new Map([[c, 1]]).has(a)",
        "new Set().add(c).has(a)",
        "new WeakSet([c]).has(a)",
      ],
    ];
    const functions = evaluate(`class Box { constructor(k) { this.k = k; } }
      const pick = (x) => { const [a, b] = [1, 2].map((k) => (${expression})); return [a, x.item() > 0 ? a : b]; };
      [${questions.map((question) => `(x) => { const [a, c] = pick(x); return ${question}; }`)}]`);
    for (const f of functions) {
      expect(f(tf.tensor(1))).toBeTruthy();
      expect(() => tf.trace(f)(tf.tensor(1))).toThrow(/identity is not known/);
    }
  },
);

test.each([
  ["a bound method", "const a = [], add = a.push.bind(a);", "add(1)"],
  ["a new view", "const a = new Uint8Array(1);", "new Uint8Array(a.buffer)[0] = 1"],
  ["a new proxy", "const a = [0];", "new Proxy(a, {})[0] = 1"],
])("a branch cannot change an older object through %s", (_, before, change) => {
  const f = evaluate(`(x) => { ${before} if (x.item() > 0) ${change}; return a[0] ?? 0; }`);
  expect(() => tf.trace(f)(tf.tensor(-1))).toThrow(/is changed under a condition/);
});

test("views of a buffer that the trace made cost no trace", () => {
  const source = `(x) => {
      const floats = new Float32Array(1), bits = new Int32Array(floats.buffer);
      return [1, 2].map((k) => ((floats[0] = k), bits[0] * x.item())); }
    `.replaceAll("\n", "");
  expectSame(source, SIGNS);
});

test.each([
  ["is used again", "", "const items = [1, 2, 3].values();", "items.next().value"],
  ["outlives the trace", "const items = [1, 2, 3].values();", "", "0"],
])("a tensor cannot end the loop over an iterator that %s", (_, outer, own, result) => {
  const loop = "for (const item of items) if (item > x.item()) break;";
  const f = evaluate(`${outer}\n(x) => { ${own} ${loop} return ${result}; }`);
  expect(() => tf.trace(f)(tf.tensor(0))).toThrow(/would run further than in eager code/);
});

test.each([
  ["closure", "() => box.k", "holder()"],
  ["map", "new Map([[0, box]])", "holder.get(0).k"],
])("a chosen object cannot be changed while a %s holds its source", (_, holder, read) => {
  const f = evaluate(`const make = (k) => { const box = { k }; return [box, ${holder}]; };
    (x) => { const [box, holder] = x.item() > 0 ? make(1) : make(2); box.k = 7; return ${read}; }`);
  expect(() => tf.trace(f)(tf.tensor(1))).toThrow(/cannot be changed in place/);
});

test("an instance without a constructor is new, though its class names one", () => {
  const source = `class Box { k = 0; another() { return new this.constructor(); } }
    (x) => { const box = new Box().another(); box.k = x.item(); return box.k; }`;
  expectSame(source, SIGNS);
});

test("what cond gives is the trace's own, and can be changed and returned", () => {
  const parts = "tf.cond(x.greater(0), () => [x], () => [x.neg()])";
  expectSame(`(x) => { const parts = ${parts}; parts.push(x); return parts; }`, SIGNS);
});

test("a chosen array that holds a function can be taken apart", () => {
  const chosen = "x.item() > 0 ? [2, tf.abs, x.add(1), 5] : [3, tf.neg, x.sub(1)]";
  const source = `(x) => { const [k, f, y, ...rest] = ${chosen}; return [k, f(y), rest.length]; }`;
  expectSame(source, SIGNS);
});

describe("one of two arrays that differ in length", () => {
  const using = (expression) => `class Box { #k = 1; static holds(value) { return #k in value; } }
    (x) => { const items = x.item() > 0 ? [1, 2] : [3, 4, 5]; return ${expression}; }`;

  test.each(["Math.max.apply(null, items)", "[].includes.call(items, 5)"])(
    "can be given to %s",
    (expression) => void expectSame(using(expression), SIGNS),
  );

  test.each([
    ...["[0].concat(items)", "[items].flat()", "[0].flatMap(() => items)"],
    ...["Object.assign({}, items)", "Object.fromEntries([items])", "new Map([items]).size"],
    ...["Object.fromEntries([items].values())", "Box.holds(items)"],
  ])("is not misread by %s", (expression) => {
    const f = tf.trace(evaluate(using(expression)));
    expect(() => f(tf.tensor(1))).toThrow(/an array of length 2 or an array of length 3/);
  });
});
