import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectError } from "../support/expect.js";

describe.each([
  ["eager", (fn) => fn],
  ["traced", tf.trace],
])("%s", (_, mode) => {
  test("reads and writes happen in program order", () => {
    const v = new tf.Variable([1, 2]);
    const f = mode((x) => {
      const before = v.read();
      v.assignAdd(x);
      const between = v.mul(1);
      v.assign(v.mul(10)).assignSub([1, 1]);
      return [before, between, v.mul(1)];
    });
    expect(f(tf.ones([2])).map((y) => y.toArray())).toEqual([
      [1, 2],
      [2, 3],
      [19, 29],
    ]);
    expect(f(tf.ones([2]))[0].toArray()).toEqual([19, 29]);
  });

  test("two variables swap, and neither shares its future with the tensor that it came from", () => {
    const initial = tf.tensor(1);
    const [a, b] = [new tf.Variable(initial), new tf.Variable(2)];
    mode(() => {
      const old = a.read();
      a.assign(b);
      b.assign(old).assignAdd(5);
    })();
    expect([a.item(), b.item(), initial.item()]).toEqual([2, 6, 1]);
  });

  test("a variable that an inner call writes is seen by the outer one", () => {
    const v = new tf.Variable(0);
    const bump = mode((by) => void v.assignAdd(by));
    const f = mode(() => [v.add(0), (bump(tf.tensor(1)), v.add(0)), (bump(v.read()), v.add(0))]);
    expect(f().map((y) => y.item())).toEqual([0, 1, 2]);
  });

  test("a failure keeps the effects before it and none after it", () => {
    const [before, after] = [new tf.Variable(0), new tf.Variable(0)];
    const f = mode((index) => {
      before.assignAdd(1);
      const picked = tf.gather([5, 6], index);
      after.assignAdd(1);
      return picked;
    });
    const index = (i) => tf.tensor(i, { dtype: "int32" });
    expectError(() => f(index(2)), "INVALID_ARGUMENT", /^GatherV2: index 2/);
    expect([before.item(), after.item()]).toEqual([1, 0]);
    expect([f(index(1)).item(), before.item(), after.item()]).toEqual([6, 2, 1]);
  });

  test("a disposed variable is refused as one, also by a trace that was made before", () => {
    const v = new tf.Variable([1, 2]);
    const f = mode(() => v.add(1));
    f();
    v.dispose();
    expectError(f, "FAILED_PRECONDITION", "a variable (float32[2])", "dispose()");
  });

  test("a variable keeps its dtype and shape", () => {
    const v = new tf.Variable([1, 2]);
    expectError(
      mode(() => v.assign([1, 2, 3])),
      "INVALID_ARGUMENT",
      "float32[2]",
      "float32[3]",
    );
    expectError(
      mode(() => v.assignAdd(tf.tensor([1n, 2n]))),
      "INVALID_ARGUMENT",
      "int64[2]",
    );
    expect(v.toArray()).toEqual([1, 2]);
  });

  test("one made on the first call starts from that call's values, and keeps that call's effects", () => {
    let v;
    const f = mode((x) => {
      v ??= new tf.Variable(x.mul(2)).assignAdd(100);
      return v.assignAdd(x).read();
    });
    expect([1, 5].map((x) => f(tf.tensor(x)).item())).toEqual([103, 108]);
  });

  test("ones made from random numbers get the draws that eager code would", () => {
    const made = [];
    tf.setSeed(1);
    const draws = [0, 1, 2].map(() => tf.randomNormal([2]).toArray());
    tf.setSeed(1);
    const next = mode(() => {
      while (made.length < 2) made.push(new tf.Variable(tf.randomNormal([2])));
      return tf.randomNormal([2]);
    })();
    expect([...made, next].map((x) => x.toArray())).toEqual(draws);
  });
});

test("making a variable on every call is an error at that line", () => {
  const f = tf.trace((x) => x.add(new tf.Variable(1)));
  expectError(() => f(tf.tensor(1)), "FAILED_PRECONDITION", "every call", /variable\.test\.ts:\d+/);
});

test("an initial value that a trace cannot know is refused", () => {
  let v;
  const f = tf.trace((x) => (v ??= new tf.Variable(x)).read());
  expectError(() => f.concrete(tf.spec([])), "FAILED_PRECONDITION", "depends on an argument");
  const source = new tf.Variable(1);
  const g = tf.trace(() => (v ??= new tf.Variable(source.assignAdd(1))).read());
  expectError(g, "FAILED_PRECONDITION", "assigned earlier");
});

test("a variable has no value while tracing", () => {
  const v = new tf.Variable(1);
  expectError(
    tf.trace(() => v.item()),
    "INVALID_ARGUMENT",
    "symbolic",
  );
});

test("a step updates a variable in place, unless someone can still see its old value", () => {
  const v = new tf.Variable(tf.zeros([5, 5])).assignAdd(tf.ones([5, 5]));
  const storage = () => v.handle.payload.value.storage;
  const step = tf.trace(() => void v.assignSub(v.matmul(v).mul(0.5)));
  const before = storage();
  step();
  expect([storage() === before, v.max().item()]).toEqual([true, -1.5]);
  const snapshot = v.read();
  step();
  expect([snapshot.max().item(), v.max().item()]).toEqual([-1.5, -7.125]);
});

test.each([2, 32])("an update of %i values before a failing check happens once", (size) => {
  const v = new tf.Variable(tf.zeros([size])).assignAdd(tf.ones([size]));
  const step = tf.trace((index) => v.assign(v.add(v)).gather(index));
  expectError(() => step(tf.tensor(99, { dtype: "int32" })), "INVALID_ARGUMENT", "99");
  expect(v.toArray()).toEqual(new Array(size).fill(2));
});

test("an update in place never overwrites what it has yet to read", () => {
  const values = tf.range(64).reshape([8, 8]);
  for (const mode of [(fn) => fn, tf.trace]) {
    const v = new tf.Variable(values.add(0));
    const old = mode(() =>
      ((before) => (v.assign(v.add(v.transpose())), before.neg()))(v.read()),
    )();
    expect([v.toArray(), old.toArray()]).toEqual([
      values.add(values.transpose()).toArray(),
      values.neg().toArray(),
    ]);
  }
});
