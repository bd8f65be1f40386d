import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  type Dim,
  formatShape,
  isKnown,
  mergeShapes,
  type PartialShape,
  shapesAgree,
  sizeOf,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { scatter, uniform } from "../../kernel-ir/compute.js";
import { reshape } from "../../kernel-ir/views.js";
import { onesLike } from "../array/creation.js";
import { concat } from "../array/join.js";
import { isSmall, type Values } from "../array/known-values.js";
import { concatenate } from "../array/movement.js";
import { size } from "../array/shapes.js";
import { call, type TensorLike, toSizes, toTensor, toTensors } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { knownValues } from "../core/shape-rules.js";
import { numbered, rowAddresses } from "./addresses.js";
import { gather } from "./gather.js";

function halves<T>(inputs: readonly T[]): [indices: T[], data: T[]] {
  return [inputs.slice(0, inputs.length / 2), inputs.slice(inputs.length / 2)];
}

function rowShapeOf(indices: PartialShape, data: PartialShape): PartialShape {
  if (indices === null || data === null) return null;
  if (shapesAgree(indices, data.slice(0, indices.length))) return data.slice(indices.length);
  throw invalid(
    `the shape of the data, ${formatShape(data)}, must start with that of its indices, ` +
      `${formatShape(indices)}.`,
  );
}

/** What is known of a stitched vector: TensorFlow's gradients build shapes this way. */
function stitchedValues(
  rows: readonly number[],
  data: readonly TensorType[],
  count: number,
): Values {
  if (!data.every(({ shape }) => isSmall(shape))) return undefined;
  const given = data.flatMap(
    ({ shape, values }) => values ?? new Array<Dim>(sizeOf(shape)!).fill(null),
  );
  const values = new Array<Dim>(count).fill(0);
  rows.forEach((row, i) => (values[row] = given[i]));
  return values;
}

defineOp({
  name: "DynamicStitch",
  inputs: { indices: "N * int32", data: "N * T" },
  outputs: { merged: "T" },
  // The greatest index decides the result's size.
  staticInputs: ["indices"],
  infer(inputs) {
    const [indices, data] = halves(inputs);
    const row = data
      .map(({ shape }, i) => rowShapeOf(indices[i].shape, shape))
      .reduce((a, b) => mergeShapes(a, b, "the shapes of the stitched rows"));
    const rows: readonly Dim[] = indices.flatMap<Dim>((list) => knownValues(list) ?? [null]);
    if (!isKnown(rows)) return [row && [null, ...row]];
    const negative = rows.find((index) => index < 0);
    if (negative !== undefined) throw invalid(`index ${negative} must not be negative.`);
    const count = rows.reduce((most, index) => Math.max(most, index + 1), 0);
    const shape = row && [count, ...row];
    const isTracked = isSmall(shape) && shape.length === 1;
    return [{ shape, values: isTracked ? stitchedValues(rows, data, count) : undefined }];
  },
  lower(inputs, { outputs: [{ dtype, shape }] }) {
    const [indices, data] = halves(inputs);
    const row = shape.slice(1);
    const lists = indices.map((list) => reshape(list, [sizeOf(list.shape)]));
    const updates = data.map((rows, i) => reshape(rows, [...lists[i].shape, ...row]));
    const at = rowAddresses(concatenate(lists, 0), row);
    return [scatter(uniform(0, dtype, shape), at, concatenate(updates, 0), null)];
  },
  gradient(dy, { inputs }) {
    const [indices] = halves(inputs);
    let marks: { numbers: Tensor[]; winners: Tensor } | undefined;
    const partial = (list: Tensor, i: number) => (): Tensor => {
      const { numbers, winners } = (marks ??= lastWriters(indices));
      const rows = gather(dy, list);
      const isKept = gather(winners, list).equal(numbers[i]);
      const ones = onesLike(shapeOf(dy).slice([1], [-1]));
      const mask = isKept.reshape(concat([shapeOf(list), ones], 0));
      return call("SelectV2", [mask, rows, toTensor(0, dy.dtype)]);
    };
    return [...indices.map(() => null), ...indices.map(partial)];
  },
});

/** Gives every index a number, and finds for each row of the result the last one that names it. */
function lastWriters(indices: readonly Tensor[]): { numbers: Tensor[]; winners: Tensor } {
  let next = toSizes(0);
  const numbers = indices.map((list) => {
    const own = numbered(shapeOf(list)).add(next);
    next = next.add(size(list));
    return own;
  });
  return { numbers, winners: dynamicStitch(indices, numbers) };
}

/**
 * Interleaves rows: row `indices[i][j]` of the result is `data[i][j]`. Of two for one row the last
 * wins, and a row that no index names is zero.
 */
export const dynamicStitch = api(
  "dynamicStitch",
  "indices, data",
  (indices: readonly TensorLike[], data: readonly TensorLike[]): Tensor => {
    if (![indices, data].every(Array.isArray))
      throw invalid("indices and data must be arrays of tensors.");
    if (indices.length !== data.length) {
      throw invalid(`there are ${indices.length} tensors of indices for ${data.length} of data.`);
    }
    const lists = indices.map((list) => toTensor(list, "int32"));
    return call("DynamicStitch", [...lists, ...toTensors(data)]);
  },
);
