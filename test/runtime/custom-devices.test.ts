import { describe, expect, test } from "@jest/globals";
import { inspect } from "node:util";
import * as tf from "../../src/index.js";
import { ints } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

function recorder(name) {
  const log: string[] = [];
  tf.registerDevice<tf.Tensor>(name, {
    copyIn: (x) => (log.push("in"), x),
    copyOut: (x) => (log.push("out"), x),
    specOf: (x) => x,
    execute: (op, inputs) => (log.push(op.functionName ?? op.name), op.run(inputs)),
  });
  return log;
}

describe("a custom device", () => {
  const [log] = [recorder("first"), recorder("second")];

  test("sees copies, ops and calls, and pins what takes its tensors", () => {
    log.length = 0;
    const x = tf.tensor([1, 2]).to("first");
    const y = tf.withDevice("cpu", () => tf.trace((a) => a.square(), { name: "square" })(x.neg()));
    expect([y.device, y.to("cpu").device]).toEqual(["first", "cpu"]);
    expect(log).toEqual(["in", "Neg", "square", "out"]);
    expect(y.to("second").toArray()).toEqual([1, 4]);
  });

  test("shares no op with another one", () => {
    const [a, b] = ["first", "second"].map((name) => tf.tensor(1).to(name));
    expectError(() => a.add(b), "INVALID_ARGUMENT", '"first" and "second"');
  });

  test("holds variables, and passes gradients on", () => {
    const v = tf.withDevice("first", () => new tf.Variable([1, 2]));
    v.assignSub(tf.grad((x: tf.Tensor) => x.square().sum())(v.read()));
    expect([v.device, v.toArray()]).toEqual(["first", [-1, -2]]);
  });

  test("is told what it does wrong", () => {
    const device = { copyIn: (x) => x, copyOut: (x) => x, execute: (op, xs) => (op.run(xs), []) };
    expectError(() => tf.registerDevice("first", device), "ALREADY_EXISTS", '"first"');
    expectError(() => tf.registerDevice("gpu", device), "ALREADY_EXISTS", '"gpu"');
    expectError(() => tf.registerDevice("half", {} as never), "INVALID_ARGUMENT", "copyIn");
    tf.registerDevice("mute", device);
    expectError(() => tf.tensor(1).to("mute").neg(), "INVALID_ARGUMENT", "must give 1 values");
  });
});

describe("a parallel device", () => {
  const pair = new tf.ParallelDevice(["cpu", "cpu"]);
  const parts = (x) => pair.unpack(x).map((part) => part.toArray());
  const both = [
    ["eager", (fn) => fn],
    ["traced", (fn) => tf.trace(fn)],
  ] as const;

  test.each(both)("runs %s code on components of different shapes", (_, mode) => {
    const x = pair.pack([[1, 2, 3], [4]]);
    const offset = pair.pack([ints(10), ints(20)]);
    expect(x.shape).toEqual([null]);
    const f = mode((a) => a.sub(a.mean()).add(offset.add(tf.replicaId()).cast("float32")));
    expect(parts(tf.withDevice(pair.name, () => f(x)))).toEqual([[9, 10, 11], [21]]);
  });

  test("lets each replica of a traced loop take its own number of turns", () => {
    const count = tf.withDevice(pair.name, () => new tf.Variable(0));
    const f = tf.trace((n) =>
      tf.whileLoop(
        (i) => i.less(n),
        (i) => (count.assignAdd(2), i.add(1)),
        ints(0),
      ),
    );
    f(pair.pack([ints(1), ints(3)]));
    expect(parts(count)).toEqual([2, 6]);
  });

  test("has one value only where the components agree", async () => {
    const x = pair.pack([1, 2]);
    expectError(() => x.item(), "FAILED_PRECONDITION", "unpack()");
    expect(inspect(x)).toContain(pair.name);
    expect([...(await tf.allReduce(x).data())]).toEqual([3]);
    const plain = new tf.Variable(0);
    expectError(() => plain.assign(x), "FAILED_PRECONDITION", "withDevice()");
    expect([plain.assignAdd(tf.allReduce(x)).item(), plain.device]).toEqual([3, "cpu"]);
  });

  test("draws other numbers in each replica", () => {
    const [a, b] = parts(tf.withDevice(pair.name, () => tf.randomUniform([4])));
    expect(a).not.toEqual(b);
    expect(tf.randomUniform([1]).device).toBe("cpu");
  });

  test("serves a withDevice inside a traced function", async () => {
    const total = (x) => tf.allReduce(x.add(tf.replicaId()));
    const f = tf.trace((x) => tf.withDevice(pair.name, () => total(x)).mul(2));
    expect([f(ints(1)).item(), (await f.async(ints(1))).item()]).toEqual([6, 6]);
    expect(
      tf
        .trace((x) => x.to("first").neg())(ints(1))
        .item(),
    ).toBe(-1);
  });

  test("nests", () => {
    const other = new tf.ParallelDevice(["cpu", "cpu"]);
    const outer = new tf.ParallelDevice([pair.name, other.name]);
    const v = new tf.Variable(outer.pack([pair.pack([1, 2]), other.pack([30, 40])]));
    tf.trace(() => void v.assignAdd(tf.allReduce(v)))();
    const [a, b] = outer.unpack(v);
    expect([parts(a), other.unpack(b).map((x) => x.item())]).toEqual([
      [32, 44],
      [61, 82],
    ]);
  });

  test("cancels the other components when one fails, and changes no variable", async () => {
    const count = tf.withDevice(pair.name, () => new tf.Variable(0));
    const f = tf.trace((index) => {
      count.assignAdd(1);
      const step = tf.gather(ints([0]), index);
      return tf.whileLoop(
        (i) => i.greaterEqual(0),
        (i) => i.add(step),
        ints(0),
      );
    });
    expectError(() => f(pair.pack([ints(9), ints(0)])), "INVALID_ARGUMENT", "9");
    await expect(f.async(pair.pack([ints(0), ints(9)]))).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
    });
    expect(parts(count)).toEqual([0, 0]);
  });

  // Each with what it gives the two replicas, in plain ops.
  const COLLECTIVES = {
    sum: [(x) => tf.allReduce(x), (a, b) => a.add(b)],
    mean: [(x) => tf.allReduce(x, { reduction: "mean" }), (a, b) => a.add(b).div(2)],
    max: [
      (x) => tf.allReduce(x, { reduction: "max" }),
      (a, b) => tf.stack([a, b]).max({ axis: 0 }),
    ],
    gather: [(x) => tf.allGather(x), (a, b) => tf.concat([a, b], 0)],
    broadcast: [(x) => tf.broadcastFrom(x, 1), (a, b) => b.add(a.mul(0))],
  };

  describe.each(both)("in %s code", (_, mode) => {
    test.each(Object.keys(COLLECTIVES))(
      "%s has the value and the gradient of plain ops",
      (name) => {
        const [collective, plain] = COLLECTIVES[name];
        const xs = [tf.tensor([1, 5, 2]), tf.tensor(name === "gather" ? [3, 4] : [3, 4, 2])];
        const scales = pair.pack([1, 10]);
        const loss = mode((x) => collective(x).square().sum().mul(scales));
        const expected = tf.grad(([a, b]) => plain(a, b).square().sum().mul(11))(xs);
        const x = pair.pack(xs);
        expect(parts(mode(collective)(x))).toEqual([0, 1].map(() => plain(...xs).toArray()));
        for (const gradient of [tf.grad(loss)(x), mode(tf.grad(loss))(x)]) {
          pair.unpack(gradient).forEach((part, i) => expectClose(part, expected[i]));
        }
      },
    );
  });

  test("gradients pass through pack and unpack", () => {
    const f = (xs) => pair.unpack(tf.allReduce(pair.pack(xs).square()))[1];
    expect(
      tf
        .grad(f)([tf.tensor(1), tf.tensor(3)])
        .map((x) => x.item()),
    ).toEqual([2, 6]);
  });

  test("replicas meet inside a traced loop, also asynchronously", async () => {
    const f = tf.trace((x) =>
      tf.whileLoop(
        (y) => tf.allReduce(y).less(20),
        (y) => y.add(tf.allReduce(y)),
        x,
      ),
    );
    expect(parts(f(pair.pack([1, 2])))).toEqual([13, 14]);
    expect(parts(await f.async(pair.pack([1, 2])))).toEqual([13, 14]);
    expect(f(tf.tensor(1)).item()).toBe(32);
  });

  test("data-parallel training equals training on the whole batch", () => {
    const train = (data) => {
      const [w, optimizer] = [new tf.Variable([0.5, -1]), new tf.Adam({ learningRate: 0.1 })];
      const step = tf.trace((x) => {
        const gradient = tf.grad((v: tf.Tensor) => x.mul(v).sub(1).square().mean())(w.read());
        optimizer.applyGradients([tf.allReduce(gradient, { reduction: "mean" })], [w]);
      });
      for (let i = 0; i < 3; i++) step(data);
      return w.read();
    };
    expectClose(
      train(pair.pack([[[1, 2]], [[3, 5]]])),
      train(
        tf.tensor([
          [1, 2],
          [3, 5],
        ]),
      ),
    );
  });

  test("misuse is named", () => {
    expectError(() => new tf.ParallelDevice([]), "INVALID_ARGUMENT", "one or more");
    expectError(() => pair.pack([1]), "INVALID_ARGUMENT", "2 values");
    expectError(() => pair.pack([1, ints(1)]), "INVALID_ARGUMENT", "same dtypes");
    expectError(() => tf.allReduce(pair.pack([[1], [1, 2]])), "INVALID_ARGUMENT", "[1], [2]");
    expectError(() => tf.broadcastFrom(pair.pack([1, 2]), 2), "INVALID_ARGUMENT", "0 to 1");
    expectError(
      () => tf.trace((x) => pair.unpack(x))(tf.tensor(1)),
      "FAILED_PRECONDITION",
      "outside",
    );
  });
});

test("a function with a collective is not exported, since TensorFlow could not run it", () => {
  const inner = tf.trace((x) => tf.allReduce(x));
  const concrete = tf.trace((x) => inner(x).neg()).concrete(tf.spec([2]));
  for (const write of [tf.exportFunction, tf.exportGraphDef]) {
    expectError(() => write(concrete), "UNIMPLEMENTED", "allReduce()");
  }
});
