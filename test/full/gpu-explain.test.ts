/** `explain()` and the passes, on the GPU. */
import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { sample } from "../support/data.js";
import { expectClose } from "../support/expect.js";
import { onGpu } from "../support/gpu.js";
import { without } from "../support/passes.js";

const x = sample([8, 8]);
const f = tf.trace((t) => t.matmul(t).neg().cast("float64").neg().cast("float32").exp());

test("a report tells the device of the latest call, its detours and its WGSL", () => {
  onGpu(() => f(x));
  const { device, placement, kernels, plans } = f.explain({ code: true });
  expect(device).toBe("gpu");
  expect(
    placement.filter((op) => op.device === "cpu").map(({ op, reason }) => [op, reason]),
  ).toEqual(["Cast", "Neg", "Cast"].map((op) => [op, '"gpu" has no float64']));
  expect(kernels[0].ops.map(({ op }) => op)).toEqual(["MatMul", "Neg"]);
  for (const { plan, code } of kernels) {
    expect(code).toMatch(plans[plan].device === "gpu" ? "@compute" : "(module");
  }
  expect(tf.withDevice("cpu", () => f.explain()).plans).toHaveLength(1);
});

test("without fusion, each op has its own shader", () => {
  const [result, { kernels }] = without(["fusion"], () => onGpu(() => [f(x), f.explain()]));
  expect(kernels.map(({ ops }) => ops.length)).toEqual([1, 1, 1, 1, 1, 1]);
  expectClose(result, x.matmul(x).exp());
});

test("a pass applies once, also to the ops that go to another device", () => {
  const rewrite = ({ op }, [t]) => (op === "Neg" ? t.neg().mul(0.5) : undefined);
  const pass = tf.registerPass({ name: "halve", rewrite });
  const result = onGpu(() => f(x));
  pass.remove();
  expectClose(result, x.matmul(x).mul(0.25).exp());
});
