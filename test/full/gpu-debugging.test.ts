import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";
import { onGpu } from "../support/gpu.js";

const [x, w] = [sample([64, 32]), sample([32, 16])];
const layer = tf.trace((t) => t.matmul(w).relu(), { name: "layer" });

test("a profile times a product with its epilogue, and the metrics count its shader", async () => {
  const first = tf.profile(() => onGpu(() => layer(x)));
  const second = await tf.profile(() => onGpu(() => layer.async(x)));
  for (const { result, kernels, times } of [first, second]) {
    expectClose(result, layer(x), 1e-5);
    expect(kernels).toMatchObject([
      {
        steps: ["matmul", "map"],
        ops: ["MatMul", "Relu"],
        device: "gpu",
        count: 1,
        bytesWritten: 4096,
      },
    ]);
    expect(kernels[0].timedBy).toBe("timestamps");
    expect(kernels[0].totalMs).toBeGreaterThan(0);
    expect(kernels[0].totalMs).toBeLessThan(times.totalMs);
  }
  const { value } = tf.metrics;
  expect(value("tracefn_compilations_total", { kind: "kernel", device: "gpu" })).toBe(1);
  expect(value("tracefn_call_duration_seconds", { function: "layer", device: "gpu" })).toBe(2);
  expect(value("tracefn_device_memory_bytes", { device: "gpu" })).toBeGreaterThan(4096);
});

test("verify passes a step on the GPU, and finds a wrong pass there", () => {
  const weights = new tf.Variable(w.to("gpu"));
  const step = tf.trace((t) => {
    weights.assignSub(tf.grad(() => t.matmul(weights).tanh().mean())(weights));
  });
  expect(onGpu(() => tf.verify(step, [x]))).toMatchObject({ ok: true, device: "gpu" });
  expect([weights.device, weights.toArray()]).toEqual(["gpu", w.toArray()]);
  const pass = tf.registerPass({
    name: "wrong",
    rewrite: ({ op }, [t]) => (op === "Relu" ? t : undefined),
  });
  const { difference } = tf.verify(layer, [x], { device: "gpu" });
  pass.remove();
  expect(difference).toMatchObject({ cause: "compilation", op: "Relu", eager: 0 });
});

test("it stops at a NaN on the GPU", async () => {
  const f = tf.trace((t) => t.sub(t).div(0).equal(0));
  tf.configure({ stopAtNaN: true });
  try {
    expectError(() => onGpu(() => f(x)), "INVALID_ARGUMENT", "RealDiv", "NaN at [0, 0]");
    await expect(onGpu(() => f.async(x))).rejects.toMatchObject({ op: "RealDiv" });
  } finally {
    tf.configure({ stopAtNaN: false });
  }
});

test("a tie between 0 and -0 goes the way it does on the CPU", () => {
  const ties = tf.trace((a, b) => [a.maximum(b), a.minimum(b), a.relu(), a.minimum(0)]);
  const report = tf.verify(ties, [tf.tensor([0, -0]), tf.tensor([-0, 0])], { device: "gpu" });
  expect(report.difference).toBeUndefined();
});
