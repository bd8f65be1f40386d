/** Ops between a list and one tensor that holds many of its items. */
import { DENSE, type DenseDType, INDICES } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import {
  type Dim,
  dimsAgree,
  formatShape,
  mergeShapes,
  type PartialShape,
  sequence,
  type Shape,
  sizeOf,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { zerosLike } from "../array/creation.js";
import { attr } from "../core/attr.js";
import { ranked } from "../core/batching.js";
import { call, callMany, toSizes } from "../core/call.js";
import { fromValues } from "../core/from-values.js";
import { defineOp, type Inferred } from "../core/op.js";
import { moveAxis } from "../core/operand.js";
import { withRank, withRankAtLeast } from "../core/shape-rules.js";
import { afterWriting, blankLike, resizeLike } from "./item-ops.js";
import {
  decodeShape,
  itemShapeOf,
  knownItemShape,
  listOf,
  readShape,
  rowShapeOf,
} from "./item-shape.js";
import { checkItem, commonShape, List, shapeIn } from "./list.js";
import { joinParts, withParts } from "./rows.js";

const element_dtype = attr.type(DENSE);

function numbersIn(vector: EagerTensor): number[] {
  return Array.from<number | bigint, number>(vector.dataSync(), Number);
}

function prepend(size: Dim, shape: PartialShape): PartialShape {
  return shape && [size, ...shape];
}

function rowType(x: TensorType): TensorType {
  return { dtype: x.dtype, shape: withRankAtLeast(x, 1, "the tensor")?.slice(1) ?? null };
}

/** The rule of an op that makes a list of items like `item`. */
function newList(item: TensorType, elementShape: TensorType): Inferred[] {
  const shape = decodeShape(elementShape);
  checkItem({ dtype: item.dtype, shape }, item);
  return [listOf(item.dtype, shape)];
}

function emptyList({ dtype }: Tensor, elementShape: EagerTensor): List {
  return new List({ dtype, shape: readShape(elementShape) }, 0);
}

function writeRows(list: List, x: EagerTensor, indices: readonly number[]): EagerTensor {
  const row = x.type.shape.slice(1);
  const shapes = indices.map(() => row);
  return withParts(x, shapes, (rows) => list.with(indices, rows).toTensor());
}

function stackItems(
  { itemType }: List,
  items: readonly (EagerTensor | undefined)[],
  hint: EagerTensor,
): EagerTensor {
  const row = commonShape(itemType.shape, [readShape(hint), ...items.map(shapeIn)]);
  const size = sizeOf(row);
  return joinParts(items, () => size, itemType.dtype as DenseDType, [items.length, ...row]);
}

defineOp({
  name: "TensorListFromTensor",
  inputs: { tensor: "element_dtype", element_shape: "shape_type" },
  outputs: { output_handle: "variant" },
  types: { shape_type: INDICES },
  infer: ([x, shape]) => newList(rowType(x), shape),
  run: ([x, shape]) => [emptyList(x, shape).withRows(x).toTensor()],
  isLinear: true,
  gradient: (dy, { inputs: [x] }) => [
    () =>
      call("TensorListStack", [dy, rowShapeOf(x)], {
        element_dtype: x.dtype,
        num_elements: x.type.shape?.[0] ?? -1,
      }),
  ],
  batch: ranked(([x], { outputs, size, run }) =>
    run([
      moveAxis(x.stacked(size), 0, 1),
      toSizes([size, ...(outputs[0].contents![0].shape as Shape)]),
    ]),
  ),
});

defineOp({
  name: "TensorListStack",
  inputs: { input_handle: "variant", element_shape: "int32" },
  outputs: { tensor: "element_dtype" },
  attrs: { element_dtype, num_elements: attr.int(-1) },
  infer: ([list, hint], { element_dtype, num_elements }) => [
    prepend(num_elements === -1 ? null : num_elements, knownItemShape(list, element_dtype, hint)),
  ],
  run([handle, hint], { element_dtype, num_elements }) {
    const list = List.in(handle, element_dtype);
    if (num_elements !== -1 && num_elements !== list.length) {
      throw invalid(`expected ${num_elements} items, but got ${list}.`);
    }
    if (list.rows === undefined) return [stackItems(list, list.items(), hint)];
    commonShape(list.itemType.shape, [readShape(hint), list.rows.type.shape.slice(1)]);
    return [list.rows.alias()];
  },
  isLinear: true,
  gradient: (dy, { inputs: [list] }) => [
    () => call("TensorListFromTensor", [dy, itemShapeOf(list)]),
  ],
  batch: ([list], { size, run }) => [
    moveAxis(run([list.stacked(size), list.stackedItemShape(size)])[0], 1, 0),
  ],
});

defineOp({
  name: "TensorListGather",
  inputs: { input_handle: "variant", indices: "int32", element_shape: "int32" },
  outputs: { values: "element_dtype" },
  attrs: { element_dtype },
  infer: ([list, indices, hint], { element_dtype }) => [
    prepend(withRank(indices, 1, "indices")[0], knownItemShape(list, element_dtype, hint)),
  ],
  run([handle, indices, hint], { element_dtype }) {
    const list = List.in(handle, element_dtype);
    const items = numbersIn(indices).map((index) => list.at(index));
    return [stackItems(list, items, hint)];
  },
  isLinear: true,
  gradient: (dy, { inputs: [list, indices] }) => [
    () => {
      // An item that was read several times gets the sum.
      const [distinct, groups] = callMany("Unique", [indices]);
      const sums = call("UnsortedSegmentSum", [dy, groups, call("Size", [distinct])]);
      return call("TensorListScatterIntoExistingList", [blankLike(list, dy), sums, distinct]);
    },
  ],
});

/** Whether each index is the last with its value: only that one's row stays in the list. */
function isLastWrite(indices: Tensor): Tensor {
  const [distinct, groups] = callMany("Unique", [indices]);
  const turns = call("Range", [toSizes(0), call("Size", [indices]), toSizes(1)]);
  const last = call("UnsortedSegmentMax", [turns, groups, call("Size", [distinct])]);
  return call("GatherV2", [last, groups, toSizes(0)]).equal(turns);
}

defineOp({
  name: "TensorListScatterIntoExistingList",
  inputs: { input_handle: "variant", tensor: "element_dtype", indices: "int32" },
  outputs: { output_handle: "variant" },
  infer([list, x, indices]) {
    const [row, [count]] = [rowType(x), withRank(indices, 1, "indices")];
    if (dimsAgree(count, x.shape?.[0] ?? null)) return afterWriting(list, row);
    throw invalid(`there are ${count} indices for ${formatShape(x.shape)}. Give one for each row.`);
  },
  run: ([list, x, indices]) => [writeRows(List.in(list, x.dtype), x, numbersIn(indices))],
  isLinear: true,
  gradient(dy, { inputs: [list, x, indices] }) {
    const zeros = zerosLike(x);
    return [
      () => resizeLike(call("TensorListScatterIntoExistingList", [dy, zeros, indices]), list),
      () => {
        const attrs = { element_dtype: x.dtype };
        const rows = call("TensorListGather", [dy, indices, rowShapeOf(x)], attrs);
        return call("Select", [isLastWrite(indices), rows, zeros]);
      },
    ];
  },
});

/** The shape of an item that is concatenated, apart from its first axis. */
function trailingShape(shape: PartialShape): PartialShape {
  if (shape?.length === 0) throw invalid("scalars cannot be concatenated. Use stack().");
  return shape && shape.slice(1);
}

defineOp({
  name: "TensorListConcatV2",
  inputs: { input_handle: "variant", element_shape: "shape_type", leading_dims: "int64" },
  outputs: { tensor: "element_dtype", lengths: "int64" },
  attrs: { element_dtype },
  types: { shape_type: INDICES },
  infer: ([list, hint], { element_dtype }) => [
    prepend(null, trailingShape(knownItemShape(list, element_dtype, hint))),
    [null],
  ],
  run([handle, hint, leadingDims], { element_dtype }) {
    const list = List.in(handle, element_dtype);
    const items = list.items();
    const declared = mergeShapes(list.itemType.shape, readShape(hint));
    const shapes = items.map((item) => mergeShapes(declared, shapeIn(item)));
    const row = commonShape(trailingShape(declared), shapes.map(trailingShape));
    const lengths = concatenatedLengths(shapes, numbersIn(leadingDims));
    const shape = [lengths.reduce((sum, length) => sum + length, 0), ...row];
    const whole = joinParts(items, (i) => lengths[i] * sizeOf(row), element_dtype, shape);
    return [whole, fromValues(lengths, "int64")];
  },
  isLinear: true,
  gradient: (dy, { inputs: [list], outputs: [, lengths] }) => [
    () => call("TensorListSplit", [dy, itemShapeOf(list), lengths]),
  ],
});

/** An unwritten item has as many rows as `given` says, or else as all the others have. */
function concatenatedLengths(shapes: readonly PartialShape[], given: Shape): number[] {
  const known = new Set(shapes.flatMap((shape) => shape?.[0] ?? []));
  const [usual] = known.size === 1 ? known : [];
  return shapes.map((shape, i) => {
    const length = shape?.[0] ?? given[i] ?? usual;
    if (length >= 0) return length;
    throw invalid(`item ${i} was never written, and nothing tells its number of rows. Set it.`);
  });
}

defineOp({
  name: "TensorListSplit",
  inputs: { tensor: "element_dtype", element_shape: "shape_type", lengths: "int64" },
  outputs: { output_handle: "variant" },
  types: { shape_type: INDICES },
  infer([x, shape, lengths]) {
    withRank(lengths, 1, "lengths");
    return newList({ dtype: x.dtype, shape: prepend(null, rowType(x).shape) }, shape);
  },
  run([x, shape, given]) {
    const [lengths, [total, ...row]] = [numbersIn(given), x.type.shape];
    if (lengths.some((length) => length < 0) || lengths.reduce((a, b) => a + b, 0) !== total) {
      throw invalid(`${formatShape(x.shape)} cannot be split into ${formatShape(lengths)} rows.`);
    }
    const [list, indices] = [emptyList(x, shape), sequence(0, lengths.length)];
    const shapes = lengths.map((length) => [length, ...row]);
    return [withParts(x, shapes, (parts) => list.with(indices, parts).toTensor())];
  },
  isLinear: true,
  gradient: (dy, { inputs: [x, , lengths] }) => [
    () => {
      const hint = call("ConcatV2", [toSizes([-1]), rowShapeOf(x), toSizes(0)]);
      return call("TensorListConcatV2", [dy, hint, lengths], { element_dtype: x.dtype });
    },
  ],
});
