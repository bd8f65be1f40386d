/** `concrete.graph`, `explain()` and `runEagerly`. */
import { afterEach, beforeEach, describe, expect, jest, test } from "@jest/globals";
import { inspect } from "node:util";
import { atPosition } from "../../src/abstract/source-position.js";
import * as tf from "../../src/index.js";
import { machine } from "../../src/wasm-kernels/device.js";
import { expectClose, expectError } from "../support/expect.js";
import { thisLine } from "../support/modes.js";

const x = tf.tensor([1, 2, 3]);
const namesOf = (nodes) => nodes.map(({ op }) => op).join(" ");
const reasonsOf = (f) => f.explain().traces.map(({ reason }) => reason);

class Scaler {
  scale = 2;

  @tf.trace
  apply(t) {
    return t.mul(this.scale);
  }
}

afterEach(() => void jest.restoreAllMocks());

describe("a graph", () => {
  const w = new tf.Variable(x, { name: "w" });
  const [square, line] = [(t) => t.mul(t).sum({ keepDims: true }), thisLine()];
  const f = (t) =>
    tf.cond(
      square(t).sum().greater(0),
      () => t.add(w),
      () => t,
    );
  const concrete = tf.trace(f).concrete(tf.spec([null]));
  const { graph } = concrete;

  test("lists no internal attribute, but hands it on to whoever makes the op again", () => {
    const narrow = tf.trace((t) => tf.zeros([], { dtype: "uint8" }).add(t.dim(0)));
    const { graph } = narrow.concrete(tf.spec([null]));
    const { attributes } = graph.nodes.find(({ op }) => op === "Cast");
    expect(String(graph) + inspect(attributes)).not.toContain("_exact");
    const size = tf.tensor(300, { dtype: "int32" });
    const again = () => tf.currentContext().execute("Cast", [size], attributes);
    expectError(again, "INVALID_ARGUMENT", "300");
  });

  test("can be walked both ways", () => {
    const [mul, axes, sum] = graph.nodes;
    expect(graph.parameters.map(String)).toEqual([
      "arg0: float32[null]",
      "w: resource<float32[3]>",
    ]);
    expect(namesOf(graph.parameters[0].consumers)).toBe("Mul If");
    expect(sum).toMatchObject({ op: "Sum", index: 2, attributes: { keep_dims: true } });
    expect(sum.location).toContain(line);
    expect(sum.outputs[0]).toMatchObject({ dtype: "float32", shape: [1] });
    expect(sum.inputs[0].producer).toBe(mul);
    expect(axes.consumers[0]).toBe(sum);
    const branching = graph.results[0].producer;
    expect(branching.effect).toBe("reads");
    expect(branching.graphs.map(({ nodes }) => namesOf(nodes))).toEqual([
      "ReadVariableOp AddV2",
      "",
    ]);
    expect(branching.attributes.then_branch).toBe(branching.graphs[0]);
  });

  test("cannot be changed", () => {
    const [mul, axes] = graph.nodes;
    const parts = [graph, graph.nodes, mul, mul.inputs, mul.attributes, mul.outputs[0].shape];
    expect([...parts, mul.outputs[0].consumers].every(Object.isFrozen)).toBe(true);
    axes.outputs[0].constant.dispose();
    axes.attributes.value.dispose();
    expect(axes.outputs[0].constant.toArray()).toEqual([0]);
    expectClose(concrete(x), [2, 4, 6]);
    expect(concrete.graph).toBe(graph);
  });

  test("prints with its nested graphs, and names stay text", () => {
    expect(inspect(graph)).toBe(String(graph));
    expect(String(graph)).toMatch(/^ {2}%0: float32\[null\] = Mul\(arg0, arg0\) +\/\/ explain/m);
    expect(String(graph)).toMatch(/then_branch=@ifTrue[^]*\ngraph ifTrue\(/);
    expect(JSON.parse(JSON.stringify(graph)).nodes[0].op).toBe("Mul");
    const odd = tf.trace((t) => t, { name: "a\n\x1b[2J" }).concrete(x);
    for (const text of [odd.graph, odd.explain()])
      expect(`${text}`).toContain("a\\u000a\\u001b[2J");
  });

  test("is there for an imported function too", () => {
    const imported = tf.importFunction(tf.exportFunction(tf.trace((t) => t.exp()).concrete(x)));
    expect(namesOf(imported.graph.nodes)).toContain("Exp");
    expect(namesOf(imported.explain().kernels[0].ops)).toBe("Exp");
  });
});

describe("explain", () => {
  test("tells why each trace was made, and where", () => {
    const f = tf.trace((t, { by }) => t.mul(by));
    expect(String(f.explain())).toBe("function: 0 traces");
    f(x, { by: 2 });
    const [, line] = [f(tf.ones([2]), { by: 2 }), thisLine()];
    f(x, { by: 2 });
    f(tf.ones([2], { dtype: "int32" }), { by: 3 });
    expect(reasonsOf(f)).toEqual([
      "it is the first call: argument 0 is float32[3]; argument 1.by is 2",
      "argument 0 went from float32[3] to float32[2]",
      "argument 0 went from float32[2] to int32[2]; argument 1.by went from 2 to 3",
    ]);
    expect(f.explain().traces[1].location).toContain(line);
    expect(f.concrete(tf.spec([2]), { by: 2 }).explain().traces[0].number).toBe(2);
  });

  test("tells of a method's own instance, and of a variable that was made", () => {
    const [a, b] = [new Scaler(), new Scaler()];
    a.apply(x);
    Object.assign(a, { scale: x }).apply(x);
    expect(reasonsOf(a.apply)[1]).toMatch(/^this.scale went from 2 to a float32\[3\] tensor/);
    expect(reasonsOf(b.apply)).toEqual([]);
    let v;
    const lazy = tf.trace(() => (v ??= new tf.Variable(1)).read());
    lazy();
    expect(reasonsOf(lazy)[1]).toMatch("made a variable");
  });

  test("keeps the latest traces only", () => {
    jest.spyOn(console, "warn").mockImplementation(() => {});
    const f = tf.trace((n) => n);
    for (let n = 1; n <= 50; n++) f(n);
    const { traceCount, traces } = f.explain();
    expect([traceCount, traces.length, traces[0].number]).toEqual([50, 32, 19]);
  });

  test("gives kernels with their lines and code, and runs and compiles nothing", () => {
    const log = jest.spyOn(console, "log");
    const v = new tf.Variable(0);
    const [activate, line] = [(t) => tf.atan(tf.sinh(t)), thisLine()];
    const f = (t) => (tf.print("ran"), v.assignAdd(activate(t.matmul(t)).sum()));
    const concrete = tf.trace(f).concrete(tf.spec([4, 4]));
    const { compilations } = machine().compiler;
    const report = concrete.explain({ code: true });
    expect(report.kernels.map(({ kind, ops }) => `${kind}: ${namesOf(ops)}`)).toEqual([
      "matmul: MatMul",
      "reduce: Sinh Atan Sum",
      "map: AssignAddVariableOp",
    ]);
    expect(report.kernels[1].ops[0].location).toContain(line);
    expect(report.kernels[1].code).toMatch(/^\(module[^]*f32x4/);
    expect(report.placement[0]).toMatchObject({ op: "PrintV2", device: "cpu", plan: undefined });
    expect(inspect(report)).toContain(report.kernels[1].code.trim());
    expect(structuredClone(report).kernels).toHaveLength(3);
    expect(concrete.explain().kernels[1].code).toBeUndefined();
    expect([v.item(), log.mock.calls, machine().compiler.compilations]).toEqual([
      0,
      [],
      compilations,
    ]);
    expectError(() => concrete.explain({ code: "wat" }), "INVALID_ARGUMENT", "true or false");
  });

  test("gives the buffers, their reuse and the peak", () => {
    const v = new tf.Variable(tf.ones([4, 4]));
    const f = tf.trace((t) => void v.assignAdd(t.matmul(t).matmul(t).matmul(t).matmul(t)));
    const { plans, peakBytes } = f.concrete(tf.spec([4, 4])).explain();
    const { buffers, workspaceBytes } = plans[0];
    expect(buffers.map(({ kind, reuses }) => [kind, reuses])).toEqual([
      ["input", undefined],
      ["input", undefined],
      ["temporary", undefined],
      ["temporary", undefined],
      ["temporary", 2],
      ["temporary", 3],
      ["result", 0],
    ]);
    expect(buffers[2]).toMatchObject({ bytes: 64, kernels: [0, 1], offset: 0 });
    expect([workspaceBytes, peakBytes]).toEqual([2 * 64, 4 * 64]);
  });

  test("shows that bands never store the scores of attention", () => {
    const attend = (q) => q.matmul(q, { transposeB: true }).softmax().matmul(q);
    const { kernels, peakBytes } = tf
      .trace(attend)
      .concrete(tf.spec([8, 512, 64]))
      .explain();
    expect(kernels.filter(({ band }) => band === 0).length).toBeGreaterThan(3);
    expect(peakBytes).toBeLessThan(8 * 512 * 512 * 4);
  });

  test("takes unknown sizes from concrete()'s arguments, or else from the latest run", () => {
    const f = tf.trace((t) => t.exp(), { signature: [tf.spec([null])] });
    expect(f.concrete().explain().plans[0].problem).toMatch("not run yet");
    f(x);
    expect(f.explain().plans[0].inputs).toEqual(["float32[3]"]);
    expect(f.concrete(tf.spec([100])).explain().peakBytes).toBe(800);
  });

  test("keeps the user's line on the ops that stand for a loop's lists", () => {
    const [f, line] = [tf.trace((t) => tf.scan((sum, row) => sum.add(row), t, 0)), thisLine()];
    f(x);
    const { plans, placement } = f.explain();
    const inTurn = placement.filter(({ plan }) => plans[plan]?.repeats);
    expect(namesOf(inTurn)).toContain("TensorScatterUpdate");
    for (const { location } of inTurn) expect(location).toContain(line);
  });

  test("enters branches and loops", () => {
    const double = (t) =>
      tf.whileLoop(
        (y) => y.sum().less(9),
        (y) => y.mul(2),
        t,
      );
    const f = (t) =>
      tf.cond(
        t.sum().greater(0),
        () => double(t),
        () => t.neg(),
      );
    const { plans } = tf.trace(f).concrete(x).explain();
    expect(plans.map(({ path, repeats }) => [path.join(), repeats])).toEqual([
      ["f", false],
      ["f,ifTrue,loopBody", true],
      ["f,ifFalse", false],
    ]);
  });
});

describe("runEagerly", () => {
  beforeEach(() => void tf.configure({ runEagerly: true }));
  afterEach(() => void tf.configure({ runEagerly: false }));

  test("runs the function on values each time, and only the branch that is taken", () => {
    const seen = [];
    const f = tf.trace((t) => {
      const see = (y) => (seen.push(y.sum().item()), y);
      const grown = tf.whileLoop(
        (y) => y.sum().less(20),
        (y) => see(y).mul(2),
        t,
      );
      return tf.cond(
        grown.sum().greater(0),
        () => see(grown),
        () => see(t),
      );
    });
    f(x);
    expectClose(f(x), [4, 8, 12]);
    expect([seen, f.traceCount]).toEqual([[6, 12, 24, 6, 12, 24], 0]);
  });

  test("keeps the rules of a signature, of methods and of results", () => {
    const f = tf.trace(({ t }, n) => [t, n], { signature: [{ t: tf.spec([null], "int32") }] });
    expectClose(f({ t: [1, 2] }, 7)[0], tf.tensor([1, 2], { dtype: "int32" }));
    expectError(() => f({ t: x }), "INVALID_ARGUMENT", "must be int32[null]");
    expectError(() => tf.trace((t) => t)(tf.spec([])), "INVALID_ARGUMENT", "spec");
    tf.trace(() => x)().dispose();
    expectClose(new Scaler().apply(x), [2, 4, 6]);
  });

  test("works under transforms, and concrete() still traces", () => {
    const f = tf.trace((t) => t.square());
    expectClose(tf.grad((t) => f(t).sum())(x), [2, 4, 6]);
    expectClose(tf.vmap(f)(x), [1, 4, 9]);
    expect(f.traceCount).toBe(0);
    expect(namesOf(tf.trace((t) => f(t)).concrete(x).graph.nodes)).toBe("PartitionedCall");
  });

  test("async() runs at once, in order, and rejects", async () => {
    const seen = [];
    const f = tf.trace((t) => (seen.push(t.item()), tf.checkNumerics(t.sqrt(), "root")));
    const results = [f.async(f.async(tf.tensor(16))), f.async(tf.tensor(9))];
    expect(seen).toEqual([16, 4, 9]);
    results.push(f.async(Promise.resolve(tf.tensor(25))));
    expect((await Promise.all(results)).map((y) => y.item())).toEqual([2, 3, 5]);
    await expect(f.async(f.async(tf.tensor(-1)))).rejects.toThrow(/a call that failed.*root/);
    const signal = AbortSignal.abort();
    await expect(f.async(x, { signal })).rejects.toMatchObject({ code: "CANCELLED" });
  });
});

test("listings keep the names of a model's nodes, break long headings, and indent code", () => {
  const named = (t) => atPosition('the node "dense/Neg" of model.pb', () => t.neg());
  const concrete = tf.trace((ts) => named(tf.addN(ts))).concrete(Array(8).fill(tf.spec([4])));
  expect(String(concrete.graph)).toMatch(/\(\n {4}arg0_0: float32\[4\],\n[^]*\/\/ "dense\/Neg"\n/);
  expect(concrete.explain({ code: true }).kernels[0].code).toMatch(/^\(module\n {2}\(import/);
});
