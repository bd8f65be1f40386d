import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";

const INVALID = "INVALID_ARGUMENT";

test("variablesOf finds each variable once, in order, through classes, collections and cycles", () => {
  const [a, b, c, d] = ["a", "b", "c", "d"].map(
    (name) => new tf.Variable(0, { name, trainable: name !== "c" }),
  );
  class Layer {
    parts = [a, new Map([["key", new Set([b, a])]]), null, tf.ones([1]), new Uint8Array(1)];
    self = this;
  }
  let chain: object = d;
  for (let i = 0; i < 20_000; i++) chain = { chain };
  const names = (options?) =>
    tf
      .variablesOf([new Layer(), { c }, chain], options)
      .map(({ name }) => name)
      .join("");
  expect([names(), names({ trainable: true }), names({ trainable: false })]).toEqual([
    "abcd",
    "abd",
    "c",
  ]);
});

describe("schedules", () => {
  test.each([
    ["cosine", tf.cosineDecay(5, 3, { finalRate: 1 }), [5, 4, 2, 1, 1]],
    ["polynomial", tf.polynomialDecay(5, 2, { finalRate: 1, power: 2 }), [5, 2, 1, 1]],
    ["exponential", tf.exponentialDecay(8, 2, 0.25), [8, 4, 2, 1]],
    ["staircase", tf.exponentialDecay(8, 2, 0.25, { staircase: true }), [8, 8, 2, 2]],
    ["piecewise", tf.piecewiseConstantDecay([1, 2], [3, 2, 1]), [3, 3, 2, 1, 1]],
    ["warm-up to a number", tf.linearWarmup(2, 4), [2, 4, 4]],
    ["warm-up to a schedule", tf.linearWarmup(2, tf.polynomialDecay(4, 4)), [2, 4, 4, 3, 2]],
  ])("%s", (_, schedule, rates) => {
    expectClose(tf.stack(rates.map((_, step) => schedule(tf.tensor(step)))), rates);
    expectClose(schedule(1), rates[1]);
  });

  test("refuse what would give NaN or leave a rate out", () => {
    expectError(() => tf.cosineDecay(1, 0), INVALID, "cosineDecay: steps must be a positive");
    expectError(() => tf.piecewiseConstantDecay([1], [1]), INVALID, "one rate more");
    expectError(() => tf.piecewiseConstantDecay([2, 1], [1, 2, 3]), INVALID, "rising");
  });
});

describe("clipByGlobalNorm", () => {
  test("scales all alike, keeps the structure and the dtypes, and passes over nulls", () => {
    const tensors = { a: tf.tensor([3]), rest: [null, tf.tensor([[4]], { dtype: "float64" })] };
    const [{ a, rest }, norm] = tf.clipByGlobalNorm(tensors, 1);
    expectClose(a, tf.tensor([0.6]));
    expectClose(rest[1], tf.tensor([[0.8]], { dtype: "float64" }));
    expect([rest[0], norm.item()]).toEqual([null, 5]);
    expect(tf.clipByGlobalNorm(tensors, 6)[0].a.toArray()).toEqual([3]);
  });

  test("leaves zeros, has a gradient there, and hides no NaN", () => {
    expectClose(tf.grad((x) => tf.clipByGlobalNorm(x, 1)[0].sum())(tf.zeros([2])), [1, 1]);
    expectClose(tf.clipByGlobalNorm([tf.tensor(1), tf.tensor(NaN)], 1)[0][0], NaN);
    expect(tf.globalNorm([]).item()).toBe(0);
  });
});

describe("losses", () => {
  test("of differences", () => {
    const [labels, found] = [[1, 2, 3, 4], tf.tensor([1, 2.5, 0, 6])];
    expectClose(tf.meanSquaredError(labels, found), 13.25 / 4);
    expectClose(tf.meanAbsoluteError([labels], found.expandDims(0), { axis: 1 }), [5.5 / 4]);
    expectClose(tf.huberLoss(labels, found, { delta: 2 }), (0.125 + 4 + 2) / 4);
    expectClose(tf.grad((x) => tf.huberLoss(labels, x).mul(4))(found), [0, 0.5, -1, 1]);
  });

  test("the sigmoid cross entropy keeps large and tiny values, and its slope at 0", () => {
    const [labels, logits] = [[0, 1, 1, 0.25], tf.tensor([1000, -1000, 30, 0])];
    const loss = (x) => tf.sigmoidCrossEntropyWithLogits(labels, x);
    expectClose(loss(logits).div([1000, 1000, Math.exp(-30), Math.LN2]), [1, 1, 1, 1]);
    expectClose(tf.grad((x) => loss(x).sum())(logits), [1, -1, 0, 0.25]);
  });

  test("the divergence passes over classes of probability 0", () => {
    const divergence = (q) => tf.klDivergence([0.5, 0.5, 0], q);
    const [value, gradient] = tf.valueAndGrad(divergence)(tf.tensor([0.25, 0.75, 0]));
    expectClose(value, Math.log(4 / 3) / 2);
    expectClose(gradient, [-2, -2 / 3, 0]);
  });

  test("labels do not broadcast", () => {
    const mistake = () => tf.meanSquaredError(tf.ones([3]), tf.ones([3, 1]));
    expectError(mistake, INVALID, "meanSquaredError", "float32[3]", "reshape()");
  });
});

describe("initializers", () => {
  const [fanIn, fanOut] = [9 * 16, 9 * 128];

  test.each([
    ["glorotUniform", 2 / (fanIn + fanOut), 1.74],
    ["glorotNormal", 2 / (fanIn + fanOut), 2.28],
    ["heUniform", 2 / fanIn, 1.74],
    ["heNormal", 2 / fanIn, 2.28],
    ["varianceScaling", 1 / fanIn, 2.28],
  ])("%s has its variance and its bound", (name, variance, bound) => {
    tf.setSeed(1);
    const weights = tf[name]([3, 3, 16, 128]).div(Math.sqrt(variance));
    expect(weights.mean().item()).toBeCloseTo(0, 1);
    expect(weights.square().mean().item()).toBeCloseTo(1, 1);
    expect(weights.abs().max().item()).toBeCloseTo(bound, 1);
  });

  test("take any rank and dtype, and name a wrong mode", () => {
    for (const shape of [[], [0], [4]]) expect(tf.heNormal(shape).shape).toEqual(shape);
    expect(tf.heUniform([1], { dtype: "float64" }).dtype).toBe("float64");
    expectError(() => tf.varianceScaling([2], { mode: "fan_in" }), INVALID, '"fanIn" or');
  });
});
