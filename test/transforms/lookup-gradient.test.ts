import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose } from "../support/expect.js";

const [ROWS, WIDTH] = [23, 2];
const values = () =>
  tf
    .range(0, ROWS * WIDTH, { dtype: "float32" })
    .reshape([ROWS, WIDTH])
    .sin();
const ints = (data) => tf.tensor(data, { dtype: "int32" });
/** Four steps, each of which looks up a [1, 3] batch. Rows repeat within steps and across them. */
const steps = () => ints([3, 4, 3, 7, 0, 22, 4, 4, 9, 3, 1, 2]).reshape([4, 1, 3]);

const embed = (table, ids) => tf.gather(table, ids).tanh().sum();
const advance = (state, input) => state.mul(0.5).add(input).sin();
const unrolled = (layer) => (table, ids) =>
  tf
    .unstack(ids, { num: 4 })
    .reduce((state, step) => advance(state, layer(table, step)), tf.tensor(0));
const plain = unrolled(embed);

/** The first `count` steps, in a traced loop. */
const looped = (layer) =>
  tf.trace((table, ids, count = ids.dim(0)) => {
    const turn = ([i, state]) => [
      i.add(1),
      advance(state, layer(table, ids.gather(i)).reshape([])),
    ];
    return tf.whileLoop(([i]) => i.less(count), turn, [ints(0), tf.tensor(0)])[1];
  });

const signatures = {
  "known sizes": [tf.spec([ROWS, WIDTH]), tf.spec([4, 1, 3], "int32")],
  "unknown sizes": [tf.spec([null, null]), tf.spec([null, null, null], "int32")],
  "unknown ranks": [tf.spec(null), tf.spec(null, "int32")],
};

/** The ops that compute a tensor as large as the table. One in a loop counts without end. */
function passesIn(graph) {
  let passes = 0;
  for (const { op, attrs, outputs } of graph.nodes) {
    const inner = Object.values(attrs)
      .flat()
      .filter((value) => value?.nodes)
      .map(passesIn);
    const isLarge = outputs.some(({ type }) => type.shape?.[0] === ROWS);
    if (inner.length === 0)
      passes += Number(isLarge && !/^(ReadVariableOp|Identity)$/.test(op.name));
    else if (Math.max(...inner) > 0) passes += attrs.body ? Infinity : Math.max(...inner);
  }
  return passes;
}

function passesOf(action) {
  const context = new tf.TracingContext();
  context.run(action);
  return passesIn(context);
}

const anyShape = { signature: [tf.spec(null), tf.spec(null, "int32")] };
const models = {
  "calls within a call": tf.trace((table, ids) => unrolled(tf.trace(embed))(table, ids)),
  "calls in a loop": looped(tf.trace(embed)),
};

describe.each(Object.entries(models))("lookups in %s", (_, model) => {
  const expected = () => tf.grad(plain)(values(), steps()).toArray();

  test("cost one pass over a tensor or a variable", () => {
    for (const table of [values(), new tf.Variable(values())]) {
      expect(passesOf(() => tf.grad(model)(table, steps()))).toBe(1);
      expectClose(tf.grad(model)(table, steps()), expected());
    }
  });

  test.each(Object.entries(signatures))("are right with %s", (_, signature) => {
    const inside = tf.trace(tf.grad(model), { signature }).concrete();
    const outside = tf.grad(tf.trace(model, { signature }));
    for (const gradient of [inside, tf.importFunction(tf.exportFunction(inside)), outside]) {
      expectClose(gradient(values(), steps()), expected());
    }
  });

  const slope = (f) => (table) => tf.grad(f)(table, steps());
  const batch = () => tf.stack([steps(), steps().mul(5).floorMod(ROWS)]);
  test.each([
    ["a dense use", (f) => tf.grad((x) => f(x, steps()).mul(x.square().mean()))(values())],
    ["second order", (f) => tf.grad((x) => slope(f)(x).square().sum())(values())],
    ["forward over reverse", (f) => tf.jvp(slope(f), values(), values().cos())[1]],
    ["vmap over indices", (f) => tf.vmap((ids) => tf.grad(f)(values(), ids))(batch())],
    ["vmap over tables", (f) => tf.vmap(slope(f))(tf.stack([values(), values().cos()]))],
  ])("are right with %s", (_, derive) => {
    expectClose(derive(model), derive(plain).toArray());
  });
});

describe("a loop that looks up", () => {
  /** Turn `i` reads the first `i + 1` steps, or else step `i`. */
  const repeated = (isGrowing) => (table, count) => {
    const idsAt = (i) => steps().gather(isGrowing ? tf.range(0, i.add(1)) : i);
    const turn = ([i, state]) => [i.add(1), advance(state, embed(table, idsAt(i)))];
    return tf.whileLoop(([i]) => i.less(count), turn, [ints(0), table.gather(8).sum()])[1];
  };

  test.each([false, true])("takes any number of turns (growing lookups: %s)", (isGrowing) => {
    const counts = [2, 0, 4];
    const eager = tf.grad(repeated(isGrowing));
    const traced = tf.grad(tf.trace(repeated(isGrowing)));
    const expected = counts.map((count) => eager(values(), ints(count)).toArray());
    counts.forEach((count, i) => expectClose(traced(values(), ints(count)), expected[i]));
    expectClose(tf.vmap((count) => traced(values(), count))(ints(counts)), expected);
    for (const count of [0, 2]) {
      const second = (f) => tf.grad((x) => f(x, ints(count)).square().sum())(values());
      expectClose(second(traced), second(eager).toArray());
    }
  });

  test.each([
    ["is handed on unchanged", (table) => table],
    ["changes on every turn", (table) => table.mul(0.9)],
  ])("is right for a table that %s", (_, change) => {
    const model = (start) => {
      const turn = ([i, state, table]) => [
        i.add(1),
        advance(state, embed(table, steps().gather(i))),
        change(table),
      ];
      const [, state, table] = tf.whileLoop(([i]) => i.less(4), turn, [
        ints(0),
        tf.tensor(0),
        start,
      ]);
      return state.add(table.square().sum());
    };
    for (const signature of [[tf.spec([ROWS, WIDTH])], [tf.spec([null, null])]]) {
      const traced = tf.trace(model, { signature });
      expectClose(tf.grad(traced)(values()), tf.grad(model)(values()).toArray());
    }
  });

  test("is right within another loop", () => {
    const model = (table) => {
      const turn = ([i, sum]) => [i.add(1), advance(sum, repeated(false)(table, i))];
      return tf.whileLoop(([i]) => i.less(3), turn, [ints(0), tf.tensor(0)])[1];
    };
    expectClose(tf.grad(tf.trace(model))(values()), tf.grad(model)(values()).toArray());
  });
});

test("a call that leaves the table's shape open hands back rows too", () => {
  const model = unrolled(tf.trace(embed, anyShape));
  const table = values();
  expect(passesOf(() => tf.grad(model)(table, steps()))).toBe(1);
  expectClose(tf.grad(model)(values(), steps()), tf.grad(plain)(values(), steps()).toArray());
});

test("a call may look up for one result, and use the whole table for another", () => {
  const both = (table, ids) => [
    embed(table, ids),
    embed(tf.identity(table), [5n]),
    table,
    table.square().sum(),
  ];
  for (const count of [3, 4]) {
    const traced = tf.trace((table, ids) => both(table, ids).slice(0, count), anyShape);
    for (let i = 0; i < count; i++) {
      const gradient = (f) => tf.grad((table) => f(table, steps())[i].sum())(values());
      expectClose(gradient(traced), gradient(both).toArray());
    }
  }
});

test("a scan that looks up in a captured variable costs one pass", () => {
  const table = new tf.Variable(values());
  const step = (state, ids) => advance(state, embed(table, ids));
  const model = tf.trace(() => tf.scan(step, steps(), tf.tensor(0)).gather(3));
  const gradient = () => tf.grad(() => model())(table);
  expect(passesOf(gradient)).toBe(1);
  expectClose(gradient(), tf.grad(plain)(table, steps()).toArray());
});
