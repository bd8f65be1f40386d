import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";

const START = [1.5, -2, 0.25];
const RATE = 0.125;
const quartic = (x) => x.square().square().sum();
const INVALID = "INVALID_ARGUMENT";

/** Each gives a function from one element, its gradient and the step's number to the next element. */
const sgd =
  (momentum, nesterov = false, velocity = 0) =>
  (x, g) => {
    velocity = momentum * velocity - RATE * g;
    return x + (nesterov ? momentum * velocity - RATE * g : velocity);
  };
const adam =
  (beta1, beta2, epsilon, decay = 0, m = 0, v = 0) =>
  (x, g, t) => {
    m += (1 - beta1) * (g - m);
    v += (1 - beta2) * (g * g - v);
    const alpha = (RATE * Math.sqrt(1 - beta2 ** t)) / (1 - beta1 ** t);
    return x * (1 - RATE * decay) - (alpha * m) / (Math.sqrt(v) + epsilon);
  };
const rmsProp =
  (rho, momentum, centered, m = 0, v = 0, velocity = 0) =>
  (x, g) => {
    m += (1 - rho) * (g - m);
    v += (1 - rho) * (g * g - v);
    velocity = momentum * velocity + (RATE * g) / Math.sqrt(v - (centered ? m * m : 0) + 1e-7);
    return x - velocity;
  };

const RULES = [
  ["SGD", {}, () => sgd(0)],
  ["SGD", { momentum: 0.5 }, () => sgd(0.5)],
  ["SGD", { momentum: 0.1, nesterov: true }, () => sgd(0.1, true)],
  ["Adam", {}, () => adam(0.9, 0.999, 1e-7)],
  ["Adam", { beta1: 0, beta2: 0.5, epsilon: 0.1 }, () => adam(0, 0.5, 0.1)],
  ["AdamW", { weightDecay: 0.3 }, () => adam(0.9, 0.999, 1e-7, 0.3)],
  ["AdamW", { shouldDecay: () => false }, () => adam(0.9, 0.999, 1e-7)],
  ["RMSProp", {}, () => rmsProp(0.9, 0, false)],
  ["RMSProp", { rho: 0.7, momentum: 0.5, centered: true }, () => rmsProp(0.7, 0.5, true)],
] as const;

test.each(RULES)("%s %j takes the steps of plain arithmetic", (name, options, rule) => {
  const expected = START.map((x) => {
    const next = rule();
    for (let t = 1; t <= 5; t++) x = next(x, x ** 3 / 4, t);
    return x;
  });
  for (const [wrap, dtype, tolerance] of [
    [(f) => f, "float32", 1e-6],
    [tf.trace, "float64", 1e-13],
  ] as const) {
    const x = new tf.Variable(START, { dtype });
    const optimizer = new tf[name]({ learningRate: RATE, ...options });
    const step = wrap(() => optimizer.minimize(() => quartic(x).div(16), x));
    for (let t = 0; t < 5; t++) step();
    expectClose(x, expected, tolerance);
    expect([optimizer.iterations.item(), step.traceCount ?? 1]).toEqual([5, 1]);
  }
});

describe("a traced step", () => {
  function descending(options) {
    const [x, optimizer] = [new tf.Variable(0), new tf.SGD(options)];
    const step = tf.trace(() => optimizer.minimize(() => x.mul(-4), { x }));
    return { optimizer, step, next: () => (step(), x.item()) };
  }

  test("follows a rate that is set later", () => {
    const { optimizer, step, next } = descending({ learningRate: 1 });
    expect(next()).toBe(4);
    optimizer.learningRate = 0.5;
    expect(next()).toBe(6);
    optimizer.learningRate = optimizer.learningRate.div(2);
    expect([next(), step.traceCount]).toEqual([7, 1]);
  });

  test("follows a schedule from step 0, and clips", () => {
    const learningRate = tf.polynomialDecay(2, 2);
    const { optimizer, step, next } = descending({ learningRate, globalClipNorm: 1 });
    expect([next(), next(), next(), step.traceCount]).toEqual([2, 3, 3, 1]);
    expectError(() => (optimizer.learningRate = 1), INVALID, "a schedule decides");
  });

  test("trains a model that makes its variable and holds its optimizer, within a loop", () => {
    class Model {
      optimizer = new tf.SGD({ learningRate: 1, momentum: 0.5 });
      w;
      train = tf.trace(function (steps) {
        const loss = () => (this.w ??= new tf.Variable(0)).neg();
        tf.whileLoop(
          (i) => i.less(steps),
          (i) => (this.optimizer.minimize(loss, this), i.add(1)),
          0,
        );
      });
    }
    const model = new Model();
    model.train(tf.tensor(3));
    expect(model.w.item()).toBe(1 + 1.5 + 1.75);
  });

  test("agrees with an eager one on the variables of a branch that is not taken", () => {
    const ends = [(f) => f, tf.trace].map((wrap) => {
      const [a, b] = [new tf.Variable(0), new tf.Variable(0)];
      const optimizer = new tf.SGD({ learningRate: 1, momentum: 0.5 });
      const loss = (pick) =>
        tf.cond(
          pick,
          () => a.neg(),
          () => b.neg(),
        );
      const step = wrap((pick) => optimizer.minimize(() => loss(pick), [a, b]));
      for (const pick of [true, false]) step(tf.tensor(pick));
      return [a.item(), b.item()];
    });
    expect(ends).toEqual([
      [1.5, 1],
      [1.5, 1],
    ]);
  });
});

describe("the state", () => {
  test("has the same names whichever gradients are null, and those variables stay", () => {
    const model = { a: new tf.Variable([1]), b: new tf.Variable([2]) };
    const optimizer = new tf.AdamW();
    optimizer.applyGradients({ b: tf.tensor([1]), a: null }, model);
    const names = [
      "iterations",
      "learning_rate",
      "mean/0",
      "mean_square/0",
      "mean/1",
      "mean_square/1",
    ];
    expect(optimizer.variables.map(({ name }) => name)).toEqual(names);
    expect(tf.variablesOf(optimizer, { trainable: false })).toHaveLength(names.length);
    expect([model.a.item(), model.b.item() < 2]).toEqual([1, true]);
  });

  test("is all that another optimizer needs to go on", () => {
    const [first, second] = [0, 1].map(() => ({
      x: new tf.Variable(START),
      optimizer: new tf.Adam(),
    }));
    const step = ({ x, optimizer }) => optimizer.minimize(() => quartic(x), x);
    step(first);
    second.optimizer.build(second);
    const saved = tf.variablesOf(first);
    tf.variablesOf(second).forEach((variable, i) => variable.assign(saved[i]));
    [first, second].forEach(step);
    expect(second.x.toArray()).toEqual(first.x.toArray());
  });

  test("never holds a subnormal number", () => {
    const [x, optimizer] = [new tf.Variable(0), new tf.SGD({ learningRate: 1, momentum: 0.5 })];
    for (const gradient of [2 ** -126, 0]) optimizer.applyGradients(tf.tensor(gradient), x);
    expect(optimizer.variables[2].item()).toBe(0);
  });
});

describe("mistakes", () => {
  const [x, y] = [new tf.Variable([1, 2]), new tf.Variable([3, 4])];
  const [optimizer, ones] = [new tf.SGD(), tf.ones([2])];

  test.each([
    [() => new tf.Adam(0.1), "Adam({ learningRate: 0.1 })"],
    [() => new tf.Adam({ lr: 0.1 }), 'no option "lr"'],
    [() => new tf.Adam({ beta2: 1 }), "beta2 must be at least 0 and below 1, but is 1"],
    [() => new tf.RMSProp({ learningRate: NaN }), "learningRate must be a number of at least 0"],
    [() => new tf.SGD({ learningRate: () => 1 }).learningRate, "must give a scalar tensor, not 1"],
    [() => optimizer.minimize(x.sum(), x), "takes a function"],
    [() => optimizer.minimize(() => x.square(), x), "must be a scalar, but is float32[2]"],
    [() => optimizer.minimize(() => x.sum(), y), "no variable has a gradient"],
    [() => optimizer.minimize(() => x.sum()), "holds no trainable variable"],
    [() => optimizer.applyGradients([x], [ones]), "Pass the gradients first"],
    [() => optimizer.applyGradients([ones], [x, y]), "an array of length 2"],
    [() => optimizer.applyGradients([ones, ones], [x, x]), "Pass each once"],
    [() => optimizer.applyGradients([ones, ones.sum()], [x, y]), "gradients[1] is float32[], but"],
  ])("%s is refused, and changes nothing", (action, message) => {
    expectError(action, INVALID, message);
    expect([x.toArray(), optimizer.iterations.item()]).toEqual([[1, 2], 0]);
  });
});
