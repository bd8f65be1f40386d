import { afterAll, describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { machine } from "../../src/wasm-kernels/device.js";
import { compilePlan } from "../../src/wasm-kernels/program.js";
import { ints, randomStream, sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";
import { planOf } from "../support/plans.js";

const { threads } = tf.configure();
afterAll(() => void tf.configure({ threads }));

const programOf = (fn, ...args) => compilePlan(planOf(fn, ...args), machine().compiler, 2);

/** Eager ops are the oracle: no band passes from one of them to the next. */
function expectAsEager(fn, ...args) {
  const [alone, shared] = [1, 3].map((count) => {
    tf.configure({ threads: count });
    return tf.trace((...given) => fn(...given))(...args);
  });
  expect(Buffer.from(shared.dataSync().buffer).equals(Buffer.from(alone.dataSync().buffer))).toBe(
    true,
  );
  expect(
    tf
      .abs(alone.sub(fn(...args)))
      .max()
      .item(),
  ).toBeLessThan(1e-4);
}

describe("steps that share rows are one job", () => {
  const weights = (...shape) => sample(shape).mul(0.1);

  test("a layer norm and a softmax", () => {
    const [f, x] = [(t) => tf.layerNorm(t).softmax(), sample([301, 203])];
    expect(programOf(f, x).launches).toHaveLength(1);
    expect(programOf(f, x).arenaBytes).toBe(0);
    expectAsEager(f, x);
  });

  test.each([
    [12, 4500],
    [9001, 3],
  ])("a softmax of %i rows of %i", (...shape) => {
    expectAsEager((t) => t.softmax().mul(shape[1]), sample(shape));
  });

  test("the layers of a network", () => {
    const [first, second] = [weights(48, 70), weights(70, 48)];
    const f = (t) => t.matmul(first).relu().matmul(second).add(t);
    expect(programOf(f, sample([403, 48])).arenaBytes).toBe(0);
    expectAsEager(f, sample([403, 48]));
  });

  test("attention, which then needs no matrix of all the scores", () => {
    const f = (t) => tf.attention(t, t.mul(0.5), t.neg(), { causal: true });
    const x = sample([2, 1024, 16]);
    const { arenaBytes, roomBytes } = programOf(f, x);
    expect(arenaBytes + roomBytes).toBeLessThan((2 * 1024 * 1024 * 4) / 4);
    expectAsEager(f, x);
  });

  test.each([1, 12])("convolutions of %i images, whose windows cross the bands", (batch) => {
    const [filter, each, mix] = [weights(3, 3, 8, 8), weights(3, 3, 8, 1), weights(1, 1, 8, 8)];
    const same = { padding: "same" };
    const f = (t) => {
      const y = tf.depthwiseConv2d(tf.conv2d(t, filter, same).relu(), each, same).relu();
      return tf.conv2d(y, mix, same).add(t);
    };
    expectAsEager(f, sample([batch, 37, 29, 8]));
  });
});

test("steps that cross the rows, in any order, see all of them", () => {
  const [size, square] = [128, sample([128, 128])];
  const order = ints(Array.from({ length: size }, (_, i) => (7 * i) % size));
  const moves = [
    (t) => t.tanh(),
    (t) => t.sub(t.mean({ axis: 1, keepDims: true })),
    (t) => t.sub(t.mean({ axis: 0 })),
    (t) => t.transpose(),
    (t) => tf.reverse(t, [0]),
    (t) => t.gather(order),
    (t) => tf.concat([t.slice([1, 0], [-1, -1]), t.slice([0, 0], [1, -1])], 0),
    (t, u) => t.matmul(u).mul(1 / size),
    (t, u) => t.add(u).mul(0.5),
  ];
  const next = randomStream(5);
  const pick = (choices) => choices[Math.floor(next() * choices.length)];
  for (let trial = 0; trial < 8; trial++) {
    const steps = Array.from({ length: 6 }, (_, i) => [pick(moves), Math.floor(next() * (i + 1))]);
    // A softmax after each move makes it a step of its own, with one by rows on either side.
    const f = (t) => {
      const values = [t];
      for (const [move, other] of steps) {
        values.push(move(values.at(-1), values[other]).mul(3).softmax().mul(16));
      }
      return values.at(-1);
    };
    expectAsEager(f, square);
  }
});

test("a variable is not written over while a band still has to read it", () => {
  const step = (v) => v.assign(v.read().add(v.read().transpose().exp().softmax()).softmax());
  const [traced, eager] = [0, 1].map(() => new tf.Variable(sample([256, 256]).mul(1)));
  eager.assign(traced.read().mul(1));
  const f = tf.trace(() => void step(traced));
  for (let i = 0; i < 3; i++) [f, () => step(eager)].forEach((run) => run());
  expectClose(traced.read(), eager.read());
});

test("a failed check stops the bands after it", () => {
  const v = new tf.Variable(tf.zeros([256, 256]));
  const f = tf.trace((t, i) => void v.assign(t.softmax().add(t.gather(i)).add(v)));
  expectError(() => f(sample([256, 256]), ints(256)), "INVALID_ARGUMENT", "index 256");
  expect(v.read().abs().max().item()).toBe(0);
});
