/** The GPU's matmul and convolutions against the CPU's, on sizes that reach each way of loading. */
import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import * as tf from "../../src/index.js";
import { expectClose } from "../support/expect.js";

/** Small integers, whose products sum exactly in any order. */
function integers(shape, dtype: tf.DType = "float32") {
  return tf.randomUniform(shape, { minval: -4, maxval: 5, dtype: "int32" }).cast(dtype);
}

function expectAsOnCpu(fn, ...inputs) {
  const wanted = [fn(...inputs)].flat();
  let results;
  const { ops } = tf.reportPlacement(() => {
    results = [tf.withDevice("gpu", () => tf.trace(fn)(...inputs))].flat();
  });
  expect(ops.filter(({ device }) => device !== "gpu")).toEqual([]);
  results.forEach((result, i) => expectClose(result, wanted[i], 0));
}

const settings = (numRuns) => ({
  seed: Number(process.env.SEED ?? 6),
  numRuns: Number(process.env.RUNS ?? numRuns),
  endOnFailure: true,
});

tf.setSeed(6);

describe("matmul", () => {
  test("of any size, batch and transposition", () => {
    const size = fc.constantFrom(1, 3, 4, 20, 33, 68, 130);
    const batches = fc.constantFrom([[], []], [[2], [2]], [[2, 1], [3]]);
    const property = fc.property(
      size,
      size,
      size,
      batches,
      fc.boolean(),
      fc.boolean(),
      (m, k, n, [left, right], transposeA, transposeB) => {
        const a = integers([...left, ...(transposeA ? [k, m] : [m, k])]);
        const b = integers([...right, ...(transposeB ? [n, k] : [k, n])]);
        expectAsOnCpu((a, b) => tf.matmul(a, b, { transposeA, transposeB }), a, b);
      },
    );
    fc.assert(property, settings(12));
  });

  test.each([
    ["the largest tile", [1500, 20], [20, 1400]],
    ["a long sum in parts, of no whole runs", [5, 70001], [70001, 7]],
  ])("with %s, and an epilogue", (_, left, right) => {
    const fn = (a, b, bias) => a.matmul(b).add(bias).relu();
    expectAsOnCpu(fn, integers(left), integers(right), integers([right[1]]));
  });

  test("of int32, of slices that start anywhere, and of a matrix with itself", () => {
    expectAsOnCpu((x) => x.matmul(x.transpose([1, 0])), integers([9, 12], "int32"));
    expectAsOnCpu((x) => x.at([1, 9], [1, 13]).matmul(x.at([0, 12], [4, 12])), integers([16, 16]));
  });

  test("whose result is read beside its epilogue, or whose factor the epilogue could overwrite", () => {
    const [x, w] = [integers([200, 200]), integers([200, 200])];
    const both = (x, w) => {
      const y = x.matmul(w);
      return [y.greater(0), y];
    };
    expectAsOnCpu(both, x, w);
    const residual = (x, w) => {
      const y = x.matmul(w);
      return y.matmul(w).add(y).max({ axis: 0 });
    };
    expectAsOnCpu(residual, x, w);
    expectAsOnCpu((x, w) => x.matmul(w).transpose([1, 0]).add(1), x, w);
  });

  test("keeps NaN and infinity in their rows and columns", () => {
    const a = tf.tensor([
      [1, Infinity, 0],
      [NaN, 1, 1],
      [1, 2, 3],
    ]);
    expectAsOnCpu(
      (a, b) => a.matmul(b),
      a,
      tf.tensor([
        [1, 0],
        [0, -1],
        [2, 2],
      ]),
    );
  });
});

test("a convolution and both its gradients, with any window and groups", () => {
  const axis = fc.record({
    input: fc.integer({ min: 7, max: 10 }),
    size: fc.integer({ min: 1, max: 3 }),
  });
  const steps = fc.constantFrom({}, { strides: 2 }, { strides: [3, 2] }, { dilations: [2, 3] });
  const channels = fc.constantFrom([1, 5, 1], [3, 4, 1], [8, 12, 1], [4, 6, 2], [8, 8, 2]);
  const padding = fc.constantFrom("same", "valid");
  const property = fc.property(
    axis,
    axis,
    steps,
    channels,
    padding,
    (y, x, steps, [inputs, outputs, groups], padding) => {
      const convolve = (image, filter) => tf.conv2d(image, filter, { ...steps, padding });
      const [image, filter] = [
        integers([2, y.input, x.input, inputs]),
        integers([y.size, x.size, inputs / groups, outputs]),
      ];
      const weights = integers(convolve(image, filter).shape);
      const slopes = tf.grad(([image, filter]) => convolve(image, filter).mul(weights).sum());
      const fn = (image, filter) => [
        convolve(image, filter).add(1),
        ...slopes([image, filter]).map((slope) => slope.relu()),
      ];
      expectAsOnCpu(fn, image, filter);
    },
  );
  fc.assert(property, settings(10));
});

test("a convolution that is large enough for tiles, and both its gradients", () => {
  const convolve = (image, filter) => tf.conv2d(image, filter, { strides: 2, padding: "same" });
  const slopes = tf.grad(([image, filter]) => convolve(image, filter).square().sum());
  const signs = (shape) => integers(shape).sign();
  expectAsOnCpu((...both) => slopes(both), signs([9, 45, 46, 60]), signs([4, 4, 60, 20]));
});
