import { afterEach, beforeEach, describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";
import { Lines } from "../support/lines.js";

const lines = new Lines();
const { mark } = lines;
const x = tf.tensor([[4, 1], [-9, 0]]); // prettier-ignore

beforeEach(() => void tf.configure({ stopAtNaN: true }));
afterEach(() => void tf.configure({ stopAtNaN: false }));

function expectStop(action, op, ...parts) {
  const error = expectError(action, "INVALID_ARGUMENT", "stopAtNaN", ...parts);
  expect(error.op).toBe(op);
  expect(error.location).toContain(lines.marked);
}

const echo = tf.registerDevice("echo", {
  copyIn: (tensor) => tensor,
  copyOut: (tensor) => tensor,
  execute: (op, inputs) => op.run(inputs),
});

const MODES = [
  ["eagerly", (f) => f],
  ["traced", (f) => tf.trace(f)],
  ["in a nested trace", (f) => tf.trace((t) => tf.trace(f)(t))],
  ["on a custom device", (f) => (t) => tf.withDevice(echo.name, () => f(t))],
  ["traced on a custom device", (f) => (t) => tf.trace(f)(t.to(echo.name))],
];

describe.each(MODES)("%s", (_, mode) => {
  test("it names the op, the line, the index and the inputs there", () => {
    const f = (t) => {
      const zeros = t.mul(0);
      const ratio = mark(zeros).div(t.gather(1));
      return tf.where(ratio.notEqual(ratio), 0, ratio);
    };
    const inputs = ["input 0 (float32[2, 2]) is 0 there", "input 1 (float32[2]) is 0 there"];
    expectStop(() => mode(f)(x), "RealDiv", "NaN at [0, 1] of float32[2, 2]", ...inputs);
  });

  test("a gradient has the forward op and its line", () => {
    const loss = (t) => {
      const squares = mark(t).square();
      return squares.sqrt().sum();
    };
    expectStop(() => mode(tf.grad(loss))(x), "Square", "in its gradient, Mul", "[1, 1]");
  });

  test("it stops in the turn of a loop, before the effects that follow", () => {
    const turns = new tf.Variable(0);
    const body = (y) => {
      const next = mark(y).log();
      turns.assignAdd(1);
      return next;
    };
    const f = (t) => tf.whileLoop(() => turns.less(9), body, t);
    expectStop(() => mode(f)(tf.tensor(10)), "Log", "is -0.18");
    // A custom device stores variables only once a call has ended.
    expect([3, 0]).toContain(turns.item());
  });

  test("a NaN that the library masks, or that is only passed by, is none", () => {
    const [zeros, gaps] = [tf.zeros([2]), tf.tensor([1, NaN])];
    const slope = (f, at) => mode(tf.grad((t) => f(t).sum()))(at);
    expectClose(
      slope((t) => tf.clipByNorm(t, 1), zeros),
      [1, 1],
    );
    expectClose(
      slope((t) => tf.pow(tf.tensor([-2, 0]), t), tf.tensor([2, 2])),
      [0, 0],
    );
    expectClose(mode((t) => tf.where(t.notEqual(t), 0, t))(gaps), [1, 0]);
    expectClose(mode((t) => tf.where(t.equal(0), t, NaN))(zeros), [0, 0]);
  });

  test("a rule of the user's may mask a NaN too, but not give one", () => {
    const withRule = (rule) => tf.grad((t) => mark(tf.customGradient((u) => [u.abs(), (dy) => rule(dy, u)], { name: "Mine" }))(t).sum()); // prettier-ignore
    const masked = (dy, u) => tf.where(u.equal(0), 0, dy.mul(u).div(u));
    expectClose(mode(withRule(masked))(x), [[1, 1], [1, 0]]); // prettier-ignore
    expectStop(() => mode(withRule((dy, u) => dy.mul(u).div(u)))(x), "Mine", "RealDiv");
  });
});

test("it is turned on and off for a function that is compiled already", async () => {
  const f = tf.trace((t) => mark(t).sqrt().add(1));
  expect(tf.configure({ stopAtNaN: false }).stopAtNaN).toBe(false);
  const plain = f(x).toArray();
  expect(plain[1][0]).toBeNaN();
  expect(tf.configure({ stopAtNaN: true }).stopAtNaN).toBe(true);
  expectStop(() => f(x), "Sqrt", "is -9 there");
  await expect(f.async(x)).rejects.toMatchObject({
    op: "Sqrt",
    location: expect.stringContaining(lines.marked),
  });
  expectClose(await f.async(x.abs()), [[3, 2], [4, 1]]); // prettier-ignore
  tf.configure({ stopAtNaN: false });
  expect(f(x).toArray()).toEqual(plain);
  expect(f.traceCount).toBe(1);
  expectError(() => tf.configure({ stopAtNaN: 1 }), "INVALID_ARGUMENT", "true or false");
});

test("it sees through vmap, forward mode, and the gradient of a traced call", () => {
  expectStop(() => tf.vmap((row) => mark(row).log().equal(0))(x), "Log");
  const zero = tf.zeros([1]);
  expectStop(() => tf.jvp((t) => mark(t.sqrt()).mul(0), [zero], [tf.ones([1])]), "Mul");
  const square = tf.trace((t) => mark(t).square());
  expectStop(() => tf.grad((t) => square(t).sqrt().sum())(zero), "Square", "in its gradient");
  const log = tf.trace((t) => mark(t).log());
  expectStop(() => tf.grad((t) => log(t).sum())(x), "Log", "it gave");
});

test("a variable keeps its value", () => {
  const total = new tf.Variable([1, Infinity]);
  expectStop(() => mark(total).assignSub([1, Infinity]), "AssignSubVariableOp", "NaN at [1]");
  expect(total.toArray()).toEqual([1, Infinity]);
});

test("an op that mixes elements shows the extremes, and a NaN from outside is called so", () => {
  expectStop(
    () => mark(tf.tensor([Infinity, 2, -Infinity])).sum(),
    "Sum",
    "from -Infinity at [2] to Infinity at [0]",
  );
  expectStop(
    () => mark(tf.tensor([1, NaN], { dtype: "float16" })).exp(),
    "Exp",
    "look at the data",
  );
});

test("it finds the NaN of one replica, and one that a device makes up", () => {
  const pair = new tf.ParallelDevice(["cpu", "cpu"]);
  const packed = pair.pack([tf.tensor(1), tf.tensor(-1)]);
  expect(pair.unpack(packed.exp())).toHaveLength(2);
  expectStop(() => mark(packed).sqrt(), "Sqrt", "is -1");
  const broken = tf.registerDevice("broken", {
    copyIn: (tensor) => tensor,
    copyOut: (tensor) => tensor,
    execute: () => [tf.tensor(NaN)],
  });
  expectStop(() => mark(broken.wrap(tf.tensor(2))).neg(), "Neg", "is 2");
});
