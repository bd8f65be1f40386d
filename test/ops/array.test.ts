import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/array.js";
import { testCases } from "../support/case.js";
import { ints, sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

const matrix = sample([2, 3]);

describe("sizes that are taken from shape(x) stay known while tracing", () => {
  // prettier-ignore
  const rows: [string, (sizes: tf.Tensor) => tf.Sizes, unknown[]][] = [
    ["stack and unstack", (s) => tf.stack(s.unstack().reverse()), [5, 3, null]],
    ["concat and slice", (s) => tf.concat([s.slice([1], [-1]), [7], s], 0), [3, 5, 7, null, 3, 5]],
    ["split", (s) => s.split([1, -1])[1], [3, 5]],
    ["at", (s) => s.at([null, null, -2]), [5, null]],
    ["gather", (s) => s.gather([2, 0, 1]), [5, null, 3]],
    ["reverse", (s) => s.reverse(0), [5, 3, null]],
    ["a matrix of them", (s) => tf.stack([s, s.reverse(0)], { axis: 1 }).at(2), [5, null]],
    ["dynamicStitch", (s) => tf.dynamicStitch([tf.range(3), [1]], [s, tf.fill([1], 1, { dtype: "int32" })]), [null, 1, 5]],
  ];
  test.each(rows)("%s", (_, sizesOf, want) => {
    const traced = tf.trace((x: tf.Tensor) => tf.zeros(sizesOf(tf.shape(x))));
    const concrete = traced.concrete(tf.spec([null, 3, 5]));
    expect(concrete.outputs[0].shape).toEqual(want);
    expect(concrete(tf.zeros([2, 3, 5])).shape).toEqual(want.map((size) => size ?? 2));
  });
});

test.each(["float16", "bfloat16", "float64", "int8", "uint16", "int64", "bool"] as const)(
  "%s is moved unchanged",
  (dtype) => {
    const x = sample([3, 4], { low: 0, high: 100 }).cast(dtype);
    const move = (y) =>
      tf.bandPart(
        tf.concat([y.reverse(1), y], 0).pad([
          [1, 0],
          [0, 1],
        ]),
        2,
        1,
      );
    expectClose(move(x), move(x.cast("float32")).cast(dtype), 0);
  },
);

test("linspace ends exactly at its stop", () => {
  expect(tf.linspace(0.1, 0.7, 38).dataSync().at(-1)).toBe(Math.fround(0.7));
  expect(tf.linspace(0, 1, 0).shape).toEqual([0]);
});

test("the depth ops take channels first", () => {
  const x = sample([2, 3, 4, 6]);
  const attrs = { block_size: 2, data_format: "NCHW" };
  const [deep] = tf.currentContext().execute("SpaceToDepth", [x], attrs);
  expectClose(deep, tf.spaceToDepth(x.transpose([0, 2, 3, 1]), 2).transpose([0, 3, 1, 2]), 0);
  expectClose(tf.currentContext().execute("DepthToSpace", [deep], attrs)[0], x, 0);
});

describe("bad input", () => {
  // prettier-ignore
  const rows: [string, () => unknown, string][] = [
    ["Pack", () => tf.stack([matrix, sample([3, 2])]), "[2, 3] and [3, 2]"],
    ["Pack", () => tf.stack([]), "must not be empty"],
    ["stack", () => tf.stack(matrix as never), "array of tensors"],
    ["Unpack", () => matrix.unstack({ num: 3 }), "does not have the size"],
    ["unstack", () => tf.trace((x) => tf.unstack(x)).concrete(tf.spec([null])), "Pass it as num"],
    ["ConcatV2", () => tf.concat([matrix, sample([2, 4])], 0), "[2, 3] and [2, 4]"],
    ["ConcatV2", () => tf.concat([matrix, sample([2])], 0), "one rank"],
    ["ConcatV2", () => tf.concat([matrix, ints([[1, 2, 3]])], 0), "int32"],
    ["ConcatV2", () => tf.concat([1, 2], 0), "Use stack()"],
    ["concat", () => tf.concat([matrix], { axis: 0 } as never), "Pass it second"],
    ["Split", () => matrix.split(2, { axis: 1 }), "2 equal parts"],
    ["Split", () => matrix.split(0), "one part or more"],
    ["SplitV", () => matrix.split([1, 2]), "must add up"],
    ["SplitV", () => matrix.split([-1, -1]), "one may be -1"],
    ["Tile", () => matrix.tile([2]), "must have rank 1"],
    ["Tile", () => matrix.tile([1, -1]), "negative"],
    ["Pad", () => matrix.pad([[1, 1]]), "each of 2 axes"],
    ["Pad", () => matrix.pad([[0, 0], [-1, 0]]), "negative"],
    ["pad", () => tf.pad([1], [[1, 1]], { mode: "wrap" as never }), '"wrap"'],
    ["MirrorPad", () => tf.pad([1, 2], [[2, 0]], { mode: "reflect" }), "to mirror"],
    ["ReverseV2", () => matrix.reverse([1, -1]), "one axis twice"],
    ["ReverseSequence", () => tf.reverseSequence(matrix, [1, 4]), "index 4"],
    ["ReverseSequence", () => tf.reverseSequence(matrix, [1]), "one for each"],
    ["Roll", () => tf.roll(matrix, [1, 1], [0]), "[2] and [1]"],
    ["SpaceToBatchND", () => tf.spaceToBatch(matrix, [2], [[0, 0]]), "multiple of 2"],
    ["BatchToSpaceND", () => tf.batchToSpace(matrix, [2], [[4, 3]]), "smaller crops"],
    ["DepthToSpace", () => tf.depthToSpace(sample([1, 1, 1, 6]), 2), "multiple of 4"],
    ["MatrixBandPart", () => tf.bandPart(matrix, 3, 0), "Use -1"],
    ["MatrixDiagV3", () => tf.diag([1, 2], { numRows: 3, numColumns: 3 }), "2 by 2"],
    ["MatrixDiagPartV3", () => tf.diagPart(matrix, { k: -2 }), "no diagonal -2"],
    ["MatrixSetDiagV3", () => tf.setDiag(matrix, [1, 2, 3]), "[2] and [3]"],
    ["Bitcast", () => tf.bitcast(matrix, "float64"), "takes 2"],
    ["Reshape", () => matrix.reshape([4, -1]), "multiply to 6"],
    ["Squeeze", () => matrix.squeeze({ axis: 0 }), "not 1"],
    ["Transpose", () => matrix.transpose([0, 0]), "once"],
    ["BroadcastTo", () => matrix.broadcastTo([3, 3]), "does not broadcast"],
    ["Range", () => tf.range(3, 0), "never lead"],
    ["Fill", () => tf.zeros([-1]), "no shape"],
    ["linspace", () => tf.linspace(ints(0), 5, 3), "floats"],
  ];
  test.each(rows)("%s %#", (op, action, reason) => {
    expectError(action, "INVALID_ARGUMENT", `${op}: `, reason);
  });

  test("ensureShape tells a trace the shape, and checks each call", () => {
    const concrete = tf.trace((x) => tf.ensureShape(x, [null, 3])).concrete(tf.spec(null));
    expect(concrete.outputs[0].shape).toEqual([null, 3]);
    expectError(() => concrete(sample([3, 2])), "INVALID_ARGUMENT", "[3, 2]", "[null, 3]");
  });
});
