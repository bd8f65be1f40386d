import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/window.js";
import { testCases } from "../support/case.js";
import { ints, sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

const run = (op: string, inputs: tf.Tensor[], attrs) =>
  tf.currentContext().execute(op, inputs, attrs)[0];
const ONES = [1, 1, 1, 1];

describe("NCHW gives the transposed results of NHWC", () => {
  const first = (x: tf.Tensor) => x.transpose([0, 3, 1, 2]);
  const reorder = ([n, h, w, c]: unknown[]) => [n, c, h, w];
  const paddings = [
    [0, 0],
    [1, 0],
    [0, 1],
    [0, 0],
  ];

  test.each([
    ["Conv2D", [sample([2, 3, 3, 4])], { dilations: [1, 2, 1, 1] }],
    ["DepthwiseConv2dNative", [sample([2, 3, 3, 2])], { dilations: [1, 2, 1, 1] }],
    ["MaxPool", [], { ksize: [1, 2, 3, 1] }],
    ["AvgPool", [], { ksize: [1, 2, 3, 1] }],
  ])("%s and its gradients", (op, weights, own) => {
    const results = (data_format: string) => {
      const order = data_format === "NCHW" ? reorder : (list) => list;
      const lists = Object.entries({ ...own, strides: [1, 1, 2, 1] }).map(([name, list]) => [
        name,
        order(list),
      ]);
      const padding =
        op === "AvgPool"
          ? { padding: "SAME" }
          : { padding: "EXPLICIT", explicit_paddings: order(paddings).flat() };
      const attrs = { ...Object.fromEntries(lists), ...padding, data_format };
      const forward = ([x, ...rest]: tf.Tensor[]) =>
        data_format === "NCHW"
          ? run(op, [first(x), ...rest], attrs)
          : first(run(op, [x, ...rest], attrs));
      return [forward(inputs), ...tf.grad((xs: tf.Tensor[]) => forward(xs).square().sum())(inputs)];
    };
    const inputs = [sample([2, 5, 6, 3]), ...weights];
    const expected = results("NHWC");
    results("NCHW").forEach((result, i) => expectClose(result, expected[i], 1e-4));
  });
});

describe("max pooling", () => {
  test("takes windows over the channels", () => {
    const attrs = { ksize: [1, 1, 1, 2], strides: [1, 1, 1, 2], padding: "VALID" };
    const pool = (x: tf.Tensor) => run("MaxPool", [x], attrs);
    const x = tf.tensor([
      [
        [
          [1, 2, 4, 3],
          [6, 5, 7, 8],
        ],
      ],
    ]);
    expectClose(pool(x), [
      [
        [
          [2, 4],
          [6, 8],
        ],
      ],
    ]);
    expectClose(tf.grad((v: tf.Tensor) => pool(v).sum())(x), [
      [
        [
          [0, 1, 1, 0],
          [1, 0, 0, 1],
        ],
      ],
    ]);
  });

  test.each([
    ["uint32", 2 ** 31, 1],
    ["uint64", 2n ** 63n, 1n],
  ] as const)("orders %s without a sign", (dtype, large, one) => {
    const [x, y, dy] = [[one, large], [large], [one]].map((values) =>
      tf.tensor(values, { dtype, shape: [1, 1, values.length, 1] }),
    );
    const gradient = run("MaxPoolGrad", [x, y, dy], {
      ksize: [1, 1, 2, 1],
      strides: ONES,
      padding: "VALID",
    });
    expect([...gradient.dataSync()].map(Number)).toEqual([0, 1]);
  });
});

test("float16 is summed in float32", () => {
  const x = tf.ones([1, 64, 64, 1], { dtype: "float16" });
  expect(
    tf
      .conv2d(x, x.reshape([64, 64, 1, 1]))
      .cast("float32")
      .item(),
  ).toBe(4096);
  expect(tf.avgPool(x, 64).cast("float32").item()).toBe(1);
});

test("the shape rules keep what is known", () => {
  const shapeOf = (fn, ...shapes) =>
    tf.trace(fn).concrete(...shapes.map((shape) => tf.spec(shape))).outputs[0].shape;
  const same = (x, w) => tf.conv2d(x, w, { strides: 2, padding: "same" });
  expect(shapeOf(same, [null, 7, null, 3], [null, null, 3, 8])).toEqual([null, 4, null, 8]);
  expect(shapeOf((x, w) => tf.depthwiseConv2d(x, w), null, [3, 3, 4, 2])).toEqual([
    null,
    null,
    null,
    8,
  ]);
  expect(shapeOf((x) => tf.maxPool(x, 2), [null, 7, 8, null])).toEqual([null, 3, 4, null]);
});

describe("mistakes", () => {
  const x = tf.zeros([1, 4, 4, 6]);
  const filter = (...shape: number[]) => tf.zeros(shape);
  const w = filter(3, 3, 6, 2);

  test.each([
    ["too few axes", () => tf.conv2d(tf.zeros([4, 4, 6]), w), "rank 4"],
    ["other channels", () => tf.conv2d(x, filter(3, 3, 4, 2)), "6 channels"],
    ["uneven groups", () => tf.conv2d(x, filter(3, 3, 2, 4)), "3 groups"],
    ["a filter without taps", () => tf.conv2d(x, filter(0, 3, 6, 2)), "no taps"],
    ["a filter larger than the image", () => tf.conv2d(x, filter(6, 3, 6, 2)), "height is 6"],
    ["other channels, depthwise", () => tf.depthwiseConv2d(x, filter(3, 3, 3, 2)), "6 channels"],
    [
      "other channels, dilated",
      () => tf.depthwiseConv2d(x, filter(2, 2, 12, 1), { dilations: 2 }),
      "12",
    ],
    ["a stride of 0", () => tf.conv2d(x, w, { strides: 0 }), "strides"],
    ["an unknown padding", () => tf.conv2d(x, w, { padding: "full" as never }), '"full"'],
    ["a negative padding", () => tf.conv2d(x, w, { padding: -1 }), "-1"],
    [
      "an output shape that does not fit",
      () => tf.conv2dTranspose(tf.zeros([1, 2, 2, 2]), w, [1, 5, 4, 6]),
      "[1, 3, 2, 2]",
    ],
    ["a negative output shape", () => tf.conv2dTranspose(x, w, [-4, 4]), "no shape"],
    ["a window of only padding", () => tf.maxPool(x, 2, { padding: 2 }), "less than the window"],
    ["explicit padding to average", () => tf.avgPool(x, 2, { padding: 1 as never }), "pad()"],
    [
      "a gradient of another shape",
      () =>
        run("AvgPoolGrad", [ints([1, 9, 4, 6]), x], {
          ksize: ONES,
          strides: ONES,
          padding: "SAME",
        }),
      "[1, 9, 4, 6]",
    ],
  ])("%s", (_, action, part) => void expectError(action, "INVALID_ARGUMENT", part));

  test("steps that the routines' 32-bit arithmetic cannot hold", () => {
    expectError(() => tf.conv2d(x, w, { strides: 2 ** 32 + 1 }), "UNIMPLEMENTED", "2^31");
  });
});
