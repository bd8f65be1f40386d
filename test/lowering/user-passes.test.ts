import { afterEach, describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { runPasses } from "../../src/lowering/pass-runner.js";
import { cases as controlCases } from "../cases/control.js";
import { cases as arrayCases } from "../cases/array.js";
import { cases as nnCases } from "../cases/nn.js";
import { expectClose, expectError } from "../support/expect.js";
import { thisLine } from "../support/modes.js";
import { expectSameWhateverThePasses, without } from "../support/passes.js";

const x = tf.tensor([1, 2, 3]);
const registered: tf.RegisteredPass[] = [];
const register = (rewrite: tf.GraphPass["rewrite"], more = {}) =>
  registered[registered.push(tf.registerPass({ name: "mine", rewrite, ...more })) - 1];
/** It shows each time that it is applied. */
const doubleNeg = ({ op }, [t]) => (op === "Neg" ? t.neg().mul(2) : undefined);
const opsOf = (f) => f.explain().placement.map(({ op }) => op);

afterEach(() => registered.splice(0).forEach((pass) => pass.remove()));

describe("a user's pass", () => {
  test("may be an instance of a class, with state of its own", () => {
    class Census {
      name = "census";
      seen = [];
      rewrite({ op }) {
        this.seen.push(op);
      }
    }
    const census = new Census();
    registered.push(tf.registerPass(census));
    tf.trace((t) => t.neg())(x);
    expect(census.seen).toEqual(["Neg"]);
  });

  test("applies to what was compiled before it, until it is turned off or removed", () => {
    const f = tf.trace((t) => t.neg().sum());
    const results = [f(x).item()];
    const pass = register(doubleNeg);
    results.push(
      f(x).item(),
      without(["mine"], () => f(x).item()),
      f(x).item(),
    );
    pass.remove();
    expect([...results, f(x).item(), f.traceCount]).toEqual([-6, -12, -6, -12, -6, 1]);
    expect(tf.configure().passes).not.toHaveProperty("mine");
  });

  test.each([[[]], [["inlining"]], [["loopFusion"]], [["fusion"]]])(
    "applies once in calls, branches, loops, gradients and async calls, without %j",
    async (off) => {
      register(doubleNeg);
      const neg = tf.trace((t) => t.neg());
      const branch = tf.trace((t) =>
        tf.cond(
          t.sum().greater(0),
          () => neg(t),
          () => t,
        ),
      );
      const loop = tf.trace(
        (t) =>
          tf.whileLoop(
            ([i]) => i.less(2),
            ([i, y]) => [i.add(1), neg(y)],
            [0, t],
          )[1],
      );
      without(off, () => {
        expectClose(tf.trace((t) => neg(t))(x), [-2, -4, -6]);
        expectClose(branch(x), [-2, -4, -6]);
        expectClose(loop(x), [4, 8, 12]);
        expectClose(tf.grad((t) => neg(t).sum())(x), [-2, -2, -2]);
      });
      expectClose(await loop.async(x), [4, 8, 12]);
    },
  );

  test("does not see its own work in a call or a branch", () => {
    const neg = tf.trace((t) => t.neg());
    register(({ op }, [t]) =>
      op === "Neg"
        ? tf
            .cond(
              t.sum().greater(0),
              () => neg(t),
              () => t,
            )
            .add(neg(t))
        : undefined,
    );
    expectClose(neg(x), [-2, -4, -6]);
  });

  test("matches patterns, reads constants, and may capture one", () => {
    const half = tf.tensor([0.5]);
    register(({ op, inputs: [a, b] }, [t], tensorOf) => {
      if (op === "Log" && a.producer?.op === "Exp") return tensorOf(a.producer.inputs[0]);
      if (op === "RealDiv" && b.constant?.item() === 2) return t.mul(half);
    });
    const f = tf.trace((t) => t.mul(100).exp().log().div(2));
    expectClose(f(x), [50, 100, 150]);
    expect(opsOf(f)).toEqual(["Mul", "Mul"]);
  });

  test("sees the graph of its phase", () => {
    const seen = {};
    for (const phase of ["optimized", "inlined"]) {
      register(({ op }) => void (op !== "Const" && (seen[phase] ??= []).push(op)), {
        name: phase,
        phase,
      });
    }
    tf.trace((t) => t.exp().add(t.exp()).mul(tf.sqrt(4)))(x);
    expect(Object.entries(seen)).toEqual([
      ["inlined", ["Exp", "Exp", "AddV2", "Sqrt", "Mul"]],
      ["optimized", ["Exp", "AddV2", "Mul"]],
    ]);
  });

  test("may add a check, and change what an assignment writes", () => {
    register(({ op }, [a, b]) => {
      if (op === "Sqrt") tf.assert(a.greaterEqual(0).all(), "a negative root");
      if (op === "AssignVariableOp") return tf.currentContext().execute(op, [a, b.minimum(1.5)]);
    });
    const v = new tf.Variable(x);
    const f = tf.trace((t) => void v.assign(t.sqrt()));
    f(x.square());
    expectClose(v.read(), [1, 1.5, 1.5]);
    expectError(() => f(x.neg()), "INVALID_ARGUMENT", "a negative root");
  });

  const outside = new tf.Variable(1);
  const execute = (...args) => tf.currentContext().execute(...args);
  // prettier-ignore
  test.each([
    ["Exp", (t) => t.sum(), "float32[] in the place of float32[3]"],
    ["Exp", (t) => t.cast("int32"), "int32[3] in the place of float32[3]"],
    ["Exp", (t) => [t, t], "2 tensors, but the node has 1 output"],
    ["Exp", () => 1, "it returned 1"],
    ["Exp", async (t) => t, "Promise"],
    ["Exp", (t) => t.mul(outside), "it uses a variable"],
    ["Exp", (t) => t.mul(new tf.Variable(1)), "cannot make a Variable"],
    ["Exp", (t) => t.nothing(), "TypeError"],
    ["Exp", (t) => t.reshape([2]), "Reshape"],
    ["AssignVariableOp", () => [], "AssignVariableOp was dropped"],
    ["AssignVariableOp", (...all) => void execute("AssignAddVariableOp", all), "was added"],
  ])("that spoils %s is named, and nothing has run %#", (target, replace, problem) => {
    const pass = register(({ op }, inputs) => (op === target ? replace(...inputs) : undefined));
    const v = new tf.Variable(x);
    const [f, line] = [tf.trace((t) => void v.assign(t.exp())), thisLine()];
    expectError(() => f(x), "INVALID_ARGUMENT", 'the pass "mine"', problem, line);
    expectClose(v.read(), x);
    pass.remove();
    f(x);
    expectClose(v.read(), x.exp());
  });

  test("is named when a later op or the signature cannot take what it made", () => {
    register(({ op }) => (op === "Const" ? tf.tensor([2, 1], { dtype: "int32" }) : undefined));
    const reshape = tf.trace((t) => t.reshape([1, -1]));
    expectError(() => reshape(x), "INVALID_ARGUMENT", '"mine" broke', "Reshape refuses its inputs");
    expectError(
      () => reshape(tf.ones([2])),
      "INVALID_ARGUMENT",
      "from float32[1, 2] to float32[2, 1]",
    );
  });

  test("is not blamed for a fault of the program", () => {
    register(doubleNeg);
    const inner = tf.trace((a, b) => a.add(b), { signature: [tf.spec([null]), tf.spec([null])] });
    const error = expectError(
      () => tf.trace((t) => inner(t.neg(), tf.ones([2])))(x),
      "INVALID_ARGUMENT",
    );
    expect(error.op).toBe("AddV2");
  });

  test("needs a new name, a known phase and a function", () => {
    expectError(() => register(doubleNeg, { name: "fusion" }), "ALREADY_EXISTS", '"fusion"');
    expectError(() => register(doubleNeg, { name: "" }), "INVALID_ARGUMENT", "name");
    expectError(() => register(doubleNeg, { phase: "late" }), "INVALID_ARGUMENT", '"optimized"');
    expectError(() => register(undefined), "INVALID_ARGUMENT", "rewrite");
  });
});

// prettier-ignore
test.each([
  ["nothing before it defines", ({ nodes }) => ({ nodes: nodes.toReversed() })],
  ["defined already", ({ nodes }) => ({ nodes: [...nodes, nodes[0]] })],
  ["its parameters have changed", ({ parameters }) => ({ parameters: parameters.toReversed() })],
  ["its results went", ({ results }) => ({ results: results.slice(1) })],
  ["Exp gives float32[3], but is used as int32[3]", ({ nodes: [exp, ...rest] }) => ({ nodes: [exp, { ...exp, outputs: [{ type: { dtype: "int32", shape: [3] } }] }, ...rest] })],
  ["ReadVariableOp was moved", ({ nodes: [exp, set, read, add] }) => ({ nodes: [exp, read, set, add] })],
  ["AssignAddVariableOp was moved", ({ nodes: [exp, set, read, add] }) => ({ nodes: [exp, add, set, read] })],
  ["AssignAddVariableOp was dropped", ({ nodes }) => ({ nodes: nodes.slice(0, -1) })],
])("the verifier finds: %s", (problem, spoil) => {
  const v = new tf.Variable(x);
  const { graph } = tf.trace((t) => [v.assign(t.exp()).read(), void v.assignAdd(t)]).concrete(x).closure;
  const faulty = { name: "faulty", run: (given) => ({ ...given, ...spoil(given) }) };
  expectError(() => runPasses(graph, [faulty]), "INTERNAL", 'the pass "faulty"', problem);
});

describe("turning off", () => {
  const inner = tf.trace((t) => [t.exp(), t.sin()]);
  const f = tf.trace((t) => inner(t)[0].add(t.exp()).mul(tf.sqrt(4)));

  test.each([
    [[], ["Exp AddV2 Mul"]],
    [["fusion"], ["Exp", "AddV2", "Mul"]],
    [["folding"], ["Sqrt", "Exp AddV2 Mul"]],
    [["merging"], ["Exp Exp AddV2 Mul"]],
    [["inlining"], ["Exp AddV2 Mul", "Exp", "Sin"]],
  ])("%j changes the kernels of a compiled function, and no value", (off, kernels) => {
    const wanted = f(x);
    without(off, () => {
      expectClose(f(x), wanted);
      expect(f.explain().kernels.map(({ ops }) => ops.map(({ op }) => op).join(" "))).toEqual(
        kernels,
      );
    });
  });

  test("pruning keeps what is unused", () => {
    f(x);
    expect([opsOf(f), without(["pruning"], () => opsOf(f))].map((x) => x.includes("Sin"))).toEqual([
      false,
      true,
    ]);
  });

  test("an unknown pass is refused, and nothing changes", () => {
    const configure = (passes) => () => tf.configure({ passes });
    expectError(
      configure({ folding: false, fuse: false }),
      "INVALID_ARGUMENT",
      '"fuse"',
      '"fusion"',
    );
    expectError(configure({ fusion: 0 }), "INVALID_ARGUMENT", "true or false");
    expectError(configure(["fusion"]), "INVALID_ARGUMENT", "{ fusion: false }");
    expect(Object.values(tf.configure().passes)).not.toContain(false);
  });

  // test/long has every row.
  const sample = [arrayCases, controlCases, nnCases].flat().filter((_, i) => i % 19 === 3);
  test.each(sample.map((row) => [row.name, row]))("any pass changes no result of %s", (_, row) =>
    expectSameWhateverThePasses(row),
  );
});
