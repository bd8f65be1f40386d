import { afterEach, expect, test } from "@jest/globals";
import type { EagerTensor } from "../../src/abstract/eager-tensor.js";
import * as tf from "../../src/index.js";
import { ROOT, run } from "../support/command.js";
import { ints } from "../support/data.js";
import { expectError } from "../support/expect.js";

afterEach(() => void tf.configure({ maxCallsInFlight: Infinity }));

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const failureOf = (promise) =>
  promise.then(
    () => undefined,
    (error) => error,
  );
const large = () => tf.randomNormal([256, 256]);
const layers = tf.trace((x) => ({ y: x.matmul(x).tanh().matmul(x), top: x.max() }));
const pick = tf.trace((table, index) => tf.gather(table, index));

/** The first is one plan that the device repeats, and the second a loop of the host. */
const ENDLESS = {
  fused: (count) => (i) => (count.assignAdd(1), i.add(0)),
  branching: (count) => (i) => {
    count.assignAdd(1);
    return tf.cond(
      i.less(0),
      () => i.neg(),
      () => i.add(0),
    );
  },
};

test("a call on another thread gives the bits of a synchronous one", async () => {
  const x = large();
  const expected = layers(x);
  // By the last of these, the right factor is packed.
  for (let round = 0; round < 4; round++) {
    const { y, top } = await layers.async(x);
    expect(Buffer.from(y.dataSync().buffer).equals(Buffer.from(expected.y.dataSync().buffer))).toBe(
      true,
    );
    expect(top.item()).toBe(expected.top.item());
  }
});

test("loops, branches and shapes that depend on data give what they give at once", async () => {
  const f = tf.trace((x, n) => {
    const [, total] = tf.whileLoop(
      ([i]) => i.less(n),
      ([i, sum]) => [i.add(1), sum.add(x)],
      [ints(0), x],
    );
    const signed = tf.cond(
      n.greater(2),
      () => total,
      () => total.neg(),
    );
    return tf.booleanMask(signed, signed.greater(0));
  });
  const x = tf.tensor([1, -2, 3]);
  expect((await f.async(x, ints(3))).toArray()).toEqual([4, 12]);
  expect((await f.async(x, ints(1))).toArray()).toEqual([4]);
});

test("calls and synchronous code see a variable in program order", async () => {
  const v = new tf.Variable(tf.zeros([512, 512]));
  const step = tf.trace((digit) => v.assign(v.mul(10).add(digit)).max());
  const calls = [step.async(tf.tensor(1)), step.async(tf.tensor(2))];
  const between = v.data();
  calls.push(step.async(tf.tensor(3)));
  await pause(1);
  v.assign(v.mul(10).add(4));
  calls.push(step.async(tf.tensor(5)));
  expect([v.min().item(), v.max().item()]).toEqual([12345, 12345]);
  expect((await Promise.all(calls)).map((x) => x.item())).toEqual([1, 12, 123, 12345]);
  expect(new Set(await between)).toEqual(new Set([12]));
});

test("the built package loses no update, and lives until its last call has ended", () => {
  const script = `
    import * as tf from "tracefn";
    const ones = tf.ones([1024, 1024]);
    const v = new tf.Variable(ones);
    const bump = tf.trace(() => void v.assignAdd(ones));
    for (let i = 0; i < 8; i++) {
      bump.async();
      await new Promise(setImmediate);
      v.assignAdd(ones);
    }
    bump.async().then(() => console.log(v.min().item(), v.max().item()));`;
  expect(run(ROOT, process.execPath, "--input-type=module", "--eval", script).trim()).toBe("18 18");
});

test("an assignment waits for the calls that read the old value", async () => {
  const v = new tf.Variable(1);
  const reading = tf.trace(() => v.mul(2)).async();
  v.assign(5);
  expect((await reading).item()).toBe(2);
});

test.each(Object.keys(ENDLESS))(
  "an endless %s loop blocks nothing, and is cancelled",
  async (kind) => {
    const [count, weight] = [new tf.Variable(7), new tf.Variable(2)];
    const spin = tf.trace((i) => {
      count.assignAdd(weight);
      return tf.whileLoop((j) => j.greaterEqual(0), ENDLESS[kind](count), i);
    });
    const controller = new AbortController();
    const endless = failureOf(spin.async(ints(0), { signal: controller.signal }));
    const next = tf.trace(() => count.assignAdd(1).read()).async();
    await pause(100);
    expect(
      weight
        .mul(tf.ones([256, 256]).matmul(tf.ones([256, 256])))
        .max()
        .item(),
    ).toBe(512);
    controller.abort("enough");
    expect(await endless).toMatchObject({ code: "CANCELLED", cause: "enough" });
    expect((await next).item()).toBe(8);
  },
);

test("a call that is aborted before its turn never runs", async () => {
  const count = new tf.Variable(0);
  const bump = tf.trace(() => void count.assignAdd(1));
  const controller = new AbortController();
  const calls = [bump.async(), bump.async({ signal: controller.signal }), bump.async()];
  controller.abort();
  calls.push(bump.async({ signal: controller.signal }));
  const codes = (await Promise.all(calls.map(failureOf))).map((error) => error?.code);
  expect(codes).toEqual([undefined, "CANCELLED", undefined, "CANCELLED"]);
  expect(count.item()).toBe(2);
});

test("a failure rejects its call and those that take its result, and no other", async () => {
  const table = tf.ones([1024, 1024]);
  const double = tf.trace((x) => x.mul(2));
  const bad = pick.async(table, ints([5000]));
  const dependent = double.async(double.async(bad));
  const good = double.async(pick.async(table, ints([1])));
  const error = await failureOf(bad);
  expectError(() => pick(table, ints([5000])), error.code, error.reason);
  expect(await failureOf(dependent)).toMatchObject({ code: "INVALID_ARGUMENT", cause: error });
  expect((await good).sum().item()).toBe(2048);
  expect((await double.async(Promise.resolve(tf.tensor(4)))).item()).toBe(8);
});

test("a call holds its arguments until it ends, and no longer", async () => {
  const x = large();
  const expected = x.max().item();
  const { storage } = x as EagerTensor;
  const call = layers.async(x);
  x.dispose();
  expect((await call).top.item()).toBe(expected);
  expect([storage.references, storage.pins, storage.residence]).toEqual([0, 0, null]);
});

test("the limit refuses a call too many, and readyForCall paces producers", async () => {
  tf.configure({ maxCallsInFlight: 2 });
  const x = large();
  const errors = await Promise.all([0, 1, 2].map(() => failureOf(layers.async(x))));
  expect(errors.map((error) => error?.code)).toEqual([undefined, undefined, "RESOURCE_EXHAUSTED"]);
  const produce = async () => (await tf.readyForCall(), layers.async(x));
  expect(await Promise.all(Array.from({ length: 8 }, produce))).toHaveLength(8);
});

test("misuse is named", async () => {
  const f = tf.trace((x) => x.neg());
  const { signal } = new AbortController();
  expect((await failureOf(f.async(tf.tensor(1), signal))).message).toContain("{ signal }");
  expect((await failureOf(f.async(tf.tensor(1), { signal, wait: 1 }))).message).toContain('"wait"');
  expect((await f.async(tf.tensor(1), { signal: undefined })).item()).toBe(-1);
  expectError(() => tf.grad((x) => f.async(x))(tf.tensor(1)), "FAILED_PRECONDITION", "outermost");
  expectError(() => tf.configure({ maxCallsInFlight: 0 }), "INVALID_ARGUMENT", "maxCallsInFlight");
});
