import "../support/checked.js";
import { shareEverything, testCheckedCases } from "../support/checked-cases.js";
import { afterEach, describe, expect, jest, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import type { Plan } from "../../src/kernel-ir/plan.js";
import { wasmDevice } from "../../src/wasm-kernels/device.js";
import { testCheckedLayers } from "../support/checked-layers.js";
import { sample } from "../support/data.js";
import { expectError } from "../support/expect.js";

shareEverything();
await testCheckedCases(23);
testCheckedLayers(2);

describe("a planted overrun is found", () => {
  const { load } = wasmDevice;
  const plant = (spoil: (plan: Plan) => Partial<Plan>) =>
    jest.spyOn(wasmDevice, "load").mockImplementation((plan) => load({ ...plan, ...spoil(plan) }));
  afterEach(() => void jest.restoreAllMocks());

  const shrink = (kind: string) =>
    plant(({ buffers }) => ({
      buffers: buffers.map((x) =>
        x.kind === kind && "bytes" in x ? { ...x, bytes: x.bytes - 1 } : x,
      ),
    }));

  test("a kernel writes one byte past its result", () => {
    const x = sample([1003]);
    shrink("result");
    const words = /^Neg: a kernel wrote \d+ bytes at offset \d+ of the result \d, which has 4011/;
    expectError(() => x.neg(), "INTERNAL", words);
  });

  test("a routine does so", () => {
    const [a, b] = [sample([37, 5]), sample([5, 11])];
    shrink("result");
    expectError(() => a.matmul(b), "INTERNAL", /^MatMul: a kernel wrote .* has 1627 bytes/);
  });

  test("a fused kernel overruns a temporary", () => {
    const [f, x] = [tf.trace((t: tf.Tensor) => t.exp().cumsum()), sample([1005])];
    shrink("temporary");
    expectError(() => f(x), "INTERNAL", /^Exp \+ Cumsum: a kernel wrote .* of the temporary/);
  });

  test("a kernel reads before its input", () => {
    const x = sample([1007]);
    plant(({ steps }) => ({
      steps: steps.map((step) =>
        step.kind === "loop"
          ? { ...step, operands: step.operands.map((x, i) => ({ ...x, offset: -Math.sign(i) })) }
          : step,
      ),
    }));
    expectError(
      () => x.abs(),
      "INTERNAL",
      /^Abs: a kernel read \d+ bytes at offset -4 of the input/,
    );
    jest.restoreAllMocks();
    expect(tf.tensor([-2]).abs().item()).toBe(2);
  });
});
