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

const signatures = {
  "known sizes": [tf.spec([ROWS, WIDTH]), tf.spec([4, 1, 3], "int32")],
  "an unknown batch": [tf.spec([ROWS, WIDTH]), tf.spec([null, null, null], "int32")],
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
  calls: unrolled(tf.trace(embed)),
  "calls within calls": tf.trace(unrolled(tf.trace(embed))),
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

test("a call that leaves the table's shape open hands back rows too", () => {
  const model = unrolled(tf.trace(embed, anyShape));
  const table = values();
  expect(passesOf(() => tf.grad(model)(table, steps()))).toBe(1);
  expectClose(tf.grad(model)(values(), steps()), tf.grad(plain)(values(), steps()).toArray());
});

test("a call may look up for one result, and use the whole table for another", () => {
  const both = (table, ids) => [embed(table, ids), embed(table, [5n]), table.square().sum()];
  for (const count of [2, 3]) {
    const traced = tf.trace((table, ids) => both(table, ids).slice(0, count), anyShape);
    for (let i = 0; i < count; i++) {
      const gradient = (f) => tf.grad((table) => f(table, steps())[i])(values());
      expectClose(gradient(traced), gradient(both).toArray());
    }
  }
});
