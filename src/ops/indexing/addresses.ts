/** Turns indices that are only known at run time into row-major positions. */
import { invalid } from "../../abstract/errors.js";
import {
  type Dim,
  formatShape,
  type PartialShape,
  sequence,
  type Shape,
  sizeOf,
  stridesOf,
} from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { constant, map, reduce, uniform } from "../../kernel-ir/compute.js";
import type { Layout } from "../../kernel-ir/layout.js";
import type { Value } from "../../kernel-ir/value.js";
import { positions, reshape } from "../../kernel-ir/views.js";
import { range, zeros } from "../array/creation.js";
import { sliceAlong } from "../array/movement.js";
import { size } from "../array/shapes.js";
import { attr } from "../core/attr.js";
import { call, type Size, toSizes } from "../core/call.js";
import { checkedIndices } from "../core/indices.js";
import type { Lowering } from "../core/op.js";
import { exampleNumbers, type Operand } from "../core/operand.js";

/** `index * stride + positions(layout)`, in the form for which whole rows are moved at once. */
export function addresses(index: Value, stride: number, layout: Layout): Value {
  const start = map([index, uniform(stride, "int32")], (i, n) => i.mul(n));
  return map([start, positions(layout)], (first, offset) => first.add(offset));
}

/** The positions of the given `rows` in an array whose rows have shape `row`. */
export function rowAddresses(rows: Value, row: Shape): Value {
  return addresses(reshape(rows, [...rows.shape, ...row.map(() => 1)]), sizeOf(row), {
    shape: [...rows.shape, ...row],
    offset: 0,
    strides: [...rows.shape.map(() => 0), ...stridesOf(row)],
  });
}

/** An int32 tensor of `shape` whose elements are their own row-major positions. */
export function numbered(shape: Tensor): Tensor {
  return range(size(zeros(shape, { dtype: "bool" }))).reshape(shape);
}

// A point is a vector of indices into the leading axes of a tensor, and names the row below them.

export const POINT_ATTRS = {
  bad_indices_policy: attr.oneOf(["", "DEFAULT", "ERROR", "IGNORE"], ""),
};

/** The shape of the rows that `points` name in a tensor of shape `whole`. */
export function pointedShape(whole: PartialShape, points: PartialShape): PartialShape {
  if (points?.length === 0) throw invalid("the indices must not be a scalar. Use expandDims().");
  const depth: Dim = points?.at(-1) ?? null;
  if (whole === null || points === null || depth === null) return null;
  if (depth <= whole.length) return [...points.slice(0, -1), ...whole.slice(depth)];
  throw invalid(
    `indices of shape ${formatShape(points)} each name ${depth} axes, ` +
      `but ${formatShape(whole)} has ${whole.length}.`,
  );
}

/** The points of all the examples, each with the number of its example as a first index. */
export function batchedPoints(points: Operand, size: Size): Tensor {
  const dtype = points.type.dtype === "int64" ? "int64" : "int32";
  const own = points.stacked(size).cast(dtype);
  const column = own.shape.map((_, axis) => (axis < points.rank ? own.dim(axis) : 1));
  const numbers = exampleNumbers(size, points.rank).cast(dtype).broadcastTo(column);
  return call("ConcatV2", [numbers, own, toSizes(-1)]);
}

export interface PointedRows {
  /** The number of each point's row, which is in range whatever the point. */
  readonly rows: Value;
  readonly rowShape: Shape;
  /** Which points are in range, where the op is to pass over the others instead of failing. */
  readonly isValid: Value | null;
}

/** `points` is input number `input` of an op with `POINT_ATTRS`. */
export function pointedRows(
  lowering: Lowering<{ bad_indices_policy: string }>,
  whole: Shape,
  points: Value,
  input: number,
): PointedRows {
  const [last, depth] = [points.shape.length - 1, points.shape.at(-1)!];
  const [batch, indexed] = [points.shape.slice(0, last), whole.slice(0, depth)];
  let isValid = null as Value | null;
  const noteValidity = (inRange: Value): void => void (isValid = reduce("min", inRange, [last]));
  const check = lowering.attrs.bad_indices_policy === "IGNORE" ? noteValidity : lowering.check;
  const limit = constant(indexed, "int32", [depth]);
  const safe = checkedIndices({ check }, points, { input, limit, within: formatShape(whole) });
  const strides = stridesOf(indexed);
  const rows = sequence(0, depth).reduce(
    (sum, axis) => {
      const index = reshape(sliceAlong(safe, last, axis, 1), batch);
      return map([sum, index, uniform(strides[axis], "int32")], (a, i, n) => a.add(i.mul(n)));
    },
    uniform(0, "int32", batch),
  );
  return { rows, rowShape: whole.slice(depth), isValid };
}
