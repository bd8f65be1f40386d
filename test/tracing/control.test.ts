import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/control.js";
import { testCases } from "../support/case.js";
import { ints } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

const [yes, no] = [tf.tensor(true), tf.tensor(false)];
const vector = tf.tensor([1, 2, 3]);

const repeat = (count, body, initial, options?) =>
  tf.whileLoop(
    ([i]) => i.less(count),
    ([i, value]) => [i.add(1), body(value, i)],
    [0, initial],
    options,
  )[1];

/** The op of a traced function's last node. */
const lastOp = (fn, ...args) =>
  tf
    .trace(fn)
    .concrete(...args)
    .closure.graph.nodes.at(-1).op.name;

describe.each([
  ["eagerly", (fn) => fn],
  ["traced", (fn) => tf.trace(fn)],
])("%s", (_, prepare) => {
  test("numbers become tensors, which later numbers take the dtype of", () => {
    const loop = () =>
      tf.whileLoop(
        ({ done }) => done.logicalNot(),
        () => ({ done: true, count: 7, scale: 0.5, label: "kept" }),
        { count: 0n, scale: 1, done: false, label: "kept" },
      );
    const { count, scale, done, label } = prepare(loop)();
    expect([count.item(), scale.item(), done.item(), label]).toEqual([7n, 0.5, true, "kept"]);
    const choose = prepare((p) =>
      tf.cond(
        p,
        () => 1,
        () => 2,
      ),
    );
    expectClose(choose(no), tf.tensor(2));
  });

  test("only the chosen branch has its effects", () => {
    const [a, b] = [new tf.Variable(0), new tf.Variable(0)];
    const step = prepare((p) => {
      a.assignAdd(1);
      const seen = tf.cond(
        p,
        () => a.assignAdd(10),
        () => b.assignAdd(a),
      );
      a.assignAdd(100);
      return seen;
    });
    expect([step(yes).item(), step(no).item()]).toEqual([11, 112]);
    expect([a.item(), b.item()]).toEqual([212, 112]);
  });

  test("the test of a loop sees what its body assigns", () => {
    const [count, tests] = [new tf.Variable(0), new tf.Variable(0)];
    const run = prepare(() =>
      tf.whileLoop(
        () => (tests.assignAdd(1), count.less(4)),
        () => void count.assignAdd(1),
        undefined,
      ),
    );
    run();
    expect([count.item(), tests.item()]).toEqual([4, 5]);
  });

  test("a carried variable stands for its value at the start", () => {
    const v = new tf.Variable(1);
    const run = prepare(() => repeat(2, (x) => (v.assign(100), x.add(1)), v));
    expect(run().item()).toBe(3);
  });

  test("a body may change the carried structure in place", () => {
    const initial = { i: 0 };
    const step = (state) => Object.assign(state, { i: state.i.add(1) });
    const run = prepare(() => tf.whileLoop(({ i }) => i.less(3), step, initial));
    expect([run().i.item(), initial.i]).toEqual([3, 0]);
  });

  test("a variable can be made on the first turn", () => {
    let total;
    const add = (x) => (total ??= new tf.Variable(x.mul(10))).assignAdd(x);
    const run = prepare((x) => repeat(3, () => add(x), x));
    expect([run(tf.tensor(2)).item(), run(tf.tensor(1)).item()]).toEqual([26, 29]);
  });

  test("a tensor that a branch disposes of stays in its graph", () => {
    const scaled = (x) => {
      const factor = tf.tensor(5);
      const product = x.mul(factor);
      factor.dispose();
      return product;
    };
    const run = prepare((p, x) =>
      tf.cond(
        p,
        () => scaled(x),
        () => x,
      ),
    );
    expectClose(run(yes, vector), [5, 10, 15]);
  });

  test.each([
    ["shape", (x) => tf.concat([x, x], 0), "result[1] has shape [6], not [3]", "float32[6]]"],
    ["dtype", (x) => x.cast("int32"), "result[1] is int32[3], not float32[3]", "int32[3]]"],
    ["structure", (x) => ({ x }), "result[1] must be float32[3]", "{x: float32[3]}]"],
    ["lack of a result", () => undefined, "result[1] must be float32[3]", "undefined]"],
  ])("a body with another %s is refused, with both sides", (_, body, reason, gave) => {
    expectError(
      prepare(() => repeat(2, body, vector)),
      "INVALID_ARGUMENT",
      reason,
      "the loop carries [float32[], float32[3]]",
      `the body gave [float32[], ${gave}`,
      "control.test.ts",
    );
  });

  test("a size that depends on data is checked on each turn", () => {
    const run = prepare((n, options) => repeat(1, () => tf.range(n), ints([0, 0]), options));
    expectClose(run(ints(2)), [0, 1]);
    expectError(() => run(ints(3)), "INVALID_ARGUMENT", "int32[3]", "int32[2]", "shapeInvariants");
    const shapeInvariants = [undefined, tf.spec([null], "int32")];
    const relaxed = prepare((n) => repeat(1, () => tf.range(n), ints([0, 0]), { shapeInvariants }));
    expectClose(relaxed(ints(3)), [0, 1, 2]);
  });

  test.each([
    [[undefined, tf.spec([null, null])], "fits the initial float32[3]"],
    [[undefined, [null]], "shapeInvariants[1] must be a spec"],
    [[undefined, undefined, tf.spec([])], "shapeInvariants[2] names nothing"],
    [{ x: tf.spec([null]) }, "must nest as the initial value does"],
  ])("bad shape invariants are refused", (shapeInvariants, reason) => {
    const run = prepare(() => repeat(1, (x) => x, vector, { shapeInvariants }));
    expectError(run, "INVALID_ARGUMENT", reason);
  });

  test("a condition is one bool", () => {
    const choose = prepare((p) =>
      tf.cond(
        p,
        () => 1,
        () => 2,
      ),
    );
    expect([choose(tf.tensor([[false]])).item(), choose(true).item()]).toEqual([2, 1]);
    expectError(() => choose(vector.less(0)), "INVALID_ARGUMENT", "bool[3]", "all() or any()");
    expectError(() => choose(tf.tensor(1)), "INVALID_ARGUMENT", "must be a bool tensor");
    const notLazy = prepare(() => tf.cond(yes, vector as never, vector as never));
    expectError(notLazy, "INVALID_ARGUMENT", "ifTrue must be a function");
    expectError(
      prepare(() => tf.switchCase(0, [])),
      "INVALID_ARGUMENT",
      "array of functions",
    );
  });

  test("scan and mapFn refuse what has no rows, or not equally many", () => {
    const first = prepare((elems) => tf.mapFn((row) => row[0], elems));
    expectError(() => first([vector, tf.zeros([4])]), "INVALID_ARGUMENT", "3 and 4 rows");
    expectError(() => first([1, 2]), "INVALID_ARGUMENT", "float32[] has no rows");
    const growing = prepare((x) => tf.scan((all) => tf.concat([all, all], 0), x, x));
    expectError(() => growing(vector), "INVALID_ARGUMENT", "[6], not [3]", "stacked");
    const ragged = prepare((x) => tf.mapFn((n) => tf.range(n), x));
    expectError(() => ragged(ints([1, 2])), "INVALID_ARGUMENT", "[1]", "[2]");
  });

  test("an error in a later turn names its op, and the next call works", () => {
    const run = prepare((n) => repeat(n, (sum, i) => sum.add(vector.gather(i.cast("int32"))), 0));
    expectError(() => run(tf.tensor(4)), "INVALID_ARGUMENT", "GatherV2", "control.test.ts");
    expect(run(tf.tensor(3)).item()).toBe(6);
  });

  test("both branches, and each turn, draw their own random numbers on every call", () => {
    const draw = () => tf.randomUniform([]);
    const run = prepare((p) => [tf.cond(p, draw, draw), tf.mapFn(draw, vector)]);
    const draws = [yes, no, yes].flatMap((p) => run(p).flatMap((x) => [...x.dataSync()]));
    expect(new Set(draws).size).toBe(12);
  });
});

describe("under a trace", () => {
  test.each([
    [(x) => x.sum(), "result.y has shape [], not [3]", "{y: float32[]}"],
    [(x) => x.less(0), "result.y is bool[3], not float32[3]", "{y: bool[3]}"],
    [(x) => [x], "result.y must be float32[3]", "{y: [float32[3]]}"],
  ])("branches that disagree are refused, with both sides", (other, reason, gave) => {
    const run = tf.trace((x) =>
      tf.cond(
        yes,
        () => ({ y: x }),
        () => ({ y: other(x) }),
      ),
    );
    const sides = ["ifTrue gave {y: float32[3]}", `ifFalse gave ${gave}`];
    expectError(() => run(vector), "INVALID_ARGUMENT", reason, ...sides);
  });

  test("an unknown size in one branch hides no disagreement between two others", () => {
    const run = (i) => tf.switchCase(i, [() => tf.range(i), () => tf.range(1), () => tf.range(2)]);
    expectError(() => tf.trace(run)(ints(0)), "INVALID_ARGUMENT", "branch1 gave", "branch2 gave");
  });

  test("a condition of unknown rank is still one bool", () => {
    const choose = (p) =>
      tf.cond(
        p,
        () => 1,
        () => 2,
      );
    const run = tf.trace(choose, { signature: [tf.spec(null, "bool")] });
    expectError(() => run(vector.less(0)), "INVALID_ARGUMENT", "[3]");
  });

  test("unknown lengths are compared on each call", () => {
    const signature = [tf.spec([null]), tf.spec([null])];
    const run = tf.trace((a, b) => tf.mapFn(([x, y]) => x.add(y), [a, b]), { signature });
    expectError(() => run(vector, tf.zeros([4])), "INVALID_ARGUMENT", "3 and 4 rows");
  });

  test("the ops are TensorFlow's, and stateless where they can be", () => {
    const v = new tf.Variable(1);
    const ops = [() => tf.tensor(1), () => v].flatMap((f) => [
      lastOp((p) => tf.cond(p, f, f), yes),
      lastOp((i) => tf.switchCase(i, [f]), ints(0)),
      lastOp((x) => repeat(2, f, x), tf.tensor(0)),
    ]);
    expect(ops).toEqual(["StatelessIf", "StatelessCase", "StatelessWhile", "If", "Case", "While"]);
  });

  test("shapes that hold on every turn stay known, and a first value is no constant", () => {
    const shapeInvariants = [undefined, tf.spec([null, 2])];
    const run = tf.trace((x) => [
      repeat(2, (rows) => tf.concat([rows, rows], 0), x, { shapeInvariants }),
      tf.mapFn((row) => row.sum(), x),
      tf.zeros(repeat(2, (sizes) => sizes.add(1), ints([1]))),
    ]);
    const concrete = run.concrete(tf.spec([3, 2]));
    expect(concrete.outputs.map(({ shape }) => shape)).toEqual([[null, 2], [3], [null]]);
    expect(concrete(tf.zeros([3, 2])).map(({ shape }) => shape)).toEqual([[12, 2], [3], [3]]);
  });

  test("a tensor that leaves its branch by the side is refused", () => {
    const run = tf.trace((p, x) => {
      let kept;
      tf.cond(
        p,
        () => void (kept = x.neg()),
        () => {},
      );
      return kept;
    });
    expectError(() => run(yes, vector), "FAILED_PRECONDITION", "escaped the trace of ifTrue");
  });

  test("a variable that every turn would make is refused", () => {
    const run = tf.trace(() => repeat(2, (x) => new tf.Variable(1).add(x), 0));
    expectError(run, "FAILED_PRECONDITION", "makes a new Variable", "control.test.ts");
  });

  test("a variable made in a branch does not start from a stale value", () => {
    const source = new tf.Variable(1);
    let copy;
    const make = () => (copy ??= new tf.Variable(source.add(1)));
    const run = tf.trace((p) => (source.assign(5), tf.cond(p, make, make)));
    expectError(() => run(yes), "FAILED_PRECONDITION", "assigned earlier");
  });
});

test("scan without an initial value says that it needs one", () => {
  expectError(() => tf.scan(tf.add, tf.ones([3])), "INVALID_ARGUMENT", "needs an initial value");
});
