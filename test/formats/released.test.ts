/** Files that a release wrote. Every later one opens them, so they are never written again. */
import { describe, expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";

describe("of release 0.1", () => {
  const old = (name) => fileURLToPath(new URL(`written-by-0.1/${name}`, import.meta.url));

  test.each(["saved-model", "frozen.pb"])("%s runs", async (name) => {
    const { signatures } = await tf.load(old(name));
    expect(signatures.serving_default({ x: [1] }).output_0.item()).toBe(8);
  });

  test("a function with loops, a branch and a list runs, has a gradient and knows its lines", () => {
    // It counts the Collatz steps of n, and gives one of the running sums of x * [2, 3].
    const control = tf.importFunction(readFileSync(old("control.function.pb")));
    const x = tf.tensor([1, 2, 3, 4, 5, 6], { shape: [3, 2] });
    const [steps, sum] = control(27, x, 1);
    expect([steps.item(), sum.toArray()]).toEqual([111, [8, 18]]);
    const gradient = tf.grad((x) => control(1, x, 1)[1].sum())(x);
    expect([...gradient.dataSync()]).toEqual([2, 3, 2, 3, 0, 0]);
    expectError(() => control(1, x, 3), "INVALID_ARGUMENT", "model.js:10:");
  });

  test("a function takes its variable by name, and draws from the random state", () => {
    const total = new tf.Variable(100);
    const bytes = readFileSync(old("stateful.function.pb"));
    const stateful = tf.importFunction(bytes, { resources: { total } });
    tf.setSeed(7);
    const [sum, draw] = stateful(5);
    expect([sum.item(), total.item()]).toEqual([105, 105]);
    tf.setSeed(7);
    expect(draw.toArray()).toEqual(tf.randomUniform([2]).toArray());
  });

  test("a checkpoint restores a model, its optimizer and the random state", async () => {
    const [w, optimizer] = [new tf.Variable([0, 0]), new tf.Adam()];
    await tf.restoreCheckpoint(old("checkpoint"), { model: { w }, optimizer });
    expectClose(w, [0.5, 2.5]);
    const state = optimizer.variables.map((x) => x.toArray());
    expect(state).toEqual([1, 0.5, [0.5, -0.5], [0.25, 0.25]]);
    const draw = tf.randomUniform([]).item();
    tf.setSeed(7);
    expect(tf.randomUniform([]).item()).toBe(draw);
  });

  test("tensors keep their values", async () => {
    for (const name of ["arrays.npz", "arrays.safetensors"]) {
      expect((await tf.loadTensors(old(name))).ids.toArray()).toEqual([[1n], [-2n]]);
    }
    const tensor = tf.tensorFromProto(readFileSync(old("tensor.pb")));
    expect(tensor.toArray()).toEqual([[2n ** 60n], [-2n]]);
  });
});
