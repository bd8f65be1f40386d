/** Ops that make a list, or touch one item of it. The gradient of a list is a list as long. */
import { DENSE, INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { zerosLike } from "../array/creation.js";
import { attr } from "../core/attr.js";
import { stacked, stacking, unchanged } from "../core/batching.js";
import { call, callMany } from "../core/call.js";
import { fromValues } from "../core/from-values.js";
import { defineOp, type Inferred } from "../core/op.js";
import { Operand } from "../core/operand.js";
import { scalarValue } from "../core/shape-rules.js";
import {
  decodeShape,
  encodeShape,
  hintFor,
  itemShapeOf,
  knownItemShape,
  listOf,
  readShape,
} from "./item-shape.js";
import { checkItem, List } from "./list.js";

/** The gradient of a nested loop keeps lists in lists. */
const ITEM_DTYPES = [...DENSE, "variant"] as const;
const element_dtype = attr.type(ITEM_DTYPES);

function lengthOf(list: Tensor): Tensor {
  return call("TensorListLength", [list]);
}

/** A list as long as `list`, with nothing written: the cheapest zeros. */
export function blankLike(list: Tensor, { dtype }: Tensor): Tensor {
  return call("TensorListReserve", [itemShapeOf(list), lengthOf(list)], { element_dtype: dtype });
}

export function resizeLike(gradient: Tensor, list: Tensor): Tensor {
  return call("TensorListResize", [gradient, lengthOf(list)]);
}

/** The rule of an op that writes `item` to `list`. */
export function afterWriting({ contents }: TensorType, item: TensorType): Inferred[] {
  if (contents) checkItem(contents[0], item);
  return [{ shape: [], contents }];
}

defineOp({
  name: "EmptyTensorList",
  inputs: { element_shape: "shape_type", max_num_elements: "int32" },
  outputs: { handle: "variant" },
  attrs: { element_dtype },
  types: { shape_type: INDICES },
  infer([shape, capacity], { element_dtype }) {
    scalarValue(capacity, "max_num_elements");
    return [listOf(element_dtype, decodeShape(shape))];
  },
  run([shape, most], { element_dtype: dtype }) {
    const capacity = most.item() === -1 ? undefined : most.item();
    return [new List({ dtype, shape: readShape(shape) }, 0, capacity).toTensor()];
  },
});

defineOp({
  name: "TensorListReserve",
  inputs: { element_shape: "shape_type", num_elements: "int32" },
  outputs: { handle: "variant" },
  attrs: { element_dtype },
  types: { shape_type: INDICES },
  infer([shape, length], { element_dtype }) {
    scalarValue(length, "the length");
    return [listOf(element_dtype, decodeShape(shape))];
  },
  run: ([shape, length], { element_dtype: dtype }) => [
    new List({ dtype, shape: readShape(shape) }, length.item()).toTensor(),
  ],
});

defineOp({
  name: "TensorListResize",
  inputs: { input_handle: "variant", size: "int32" },
  outputs: { output_handle: "variant" },
  infer([{ contents }, size]) {
    scalarValue(size, "size");
    return [{ shape: [], contents }];
  },
  run: ([list, size]) => [List.in(list).resized(size.item()).toTensor()],
  isLinear: true,
  gradient: (dy, { inputs: [list] }) => [() => resizeLike(dy, list)],
  batch: stacking({ size: unchanged }),
});

defineOp({
  name: "TensorListLength",
  inputs: { input_handle: "variant" },
  outputs: { length: "int32" },
  infer: () => [[]],
  run: ([list]) => [fromValues(List.in(list).length, "int32")],
  batch: ([list], { run }) => [Operand.shared(run([list.tensor])[0])],
});

defineOp({
  name: "TensorListElementShape",
  inputs: { input_handle: "variant" },
  outputs: { element_shape: "shape_type" },
  attrs: { shape_type: attr.type(INDICES) },
  infer([{ contents }]) {
    const shape = contents?.[0].shape;
    return [shape ? { shape: [shape.length], values: shape } : null];
  },
  run: ([list], { shape_type }) => [
    fromValues(encodeShape(List.in(list).itemType.shape), shape_type),
  ],
  batch: ([{ type }], { attrs }) => [
    Operand.shared(fromValues(type.contents![0].shape, attrs.shape_type)),
  ],
});

defineOp({
  name: "TensorListGetItem",
  inputs: { input_handle: "variant", index: "int32", element_shape: "int32" },
  outputs: { item: "element_dtype" },
  attrs: { element_dtype },
  infer([list, index, hint], { element_dtype }) {
    scalarValue(index, "the index");
    return [knownItemShape(list, element_dtype, hint)];
  },
  run: ([list, index, hint], { element_dtype }) => [
    List.in(list, element_dtype).read(index.item(), readShape(hint)),
  ],
  isLinear: true,
  gradient: (dy, { inputs: [list, index] }) => [
    () => call("TensorListSetItem", [blankLike(list, dy), index, dy]),
  ],
  batch: ([list, index], { size, run }) =>
    index.isBatched
      ? undefined
      : run([list.stacked(size), index.tensor, list.stackedItemShape(size)]),
});

defineOp({
  name: "TensorListSetItem",
  inputs: { input_handle: "variant", index: "int32", item: "element_dtype" },
  outputs: { output_handle: "variant" },
  attrs: { resize_if_index_out_of_bounds: attr.bool(false) },
  types: { element_dtype: ITEM_DTYPES },
  infer([list, index, item]) {
    scalarValue(index, "the index");
    return afterWriting(list, item);
  },
  run([handle, position, item], { resize_if_index_out_of_bounds: mayGrow }) {
    const [list, index] = [List.in(handle), position.item()];
    if (!mayGrow) list.checkIndex(index);
    return [list.with([index], [item]).toTensor()];
  },
  isLinear: true,
  gradient: (dy, { inputs: [list, index, item], attrs }) => [
    () => {
      const others = call("TensorListSetItem", [dy, index, zerosLike(item)]);
      return attrs.resize_if_index_out_of_bounds ? resizeLike(others, list) : others;
    },
    null,
    () => call("TensorListGetItem", [dy, index, hintFor(item)], { element_dtype: item.dtype }),
  ],
  batch: stacking({ index: unchanged }),
});

defineOp({
  name: "TensorListPushBack",
  inputs: { input_handle: "variant", tensor: "element_dtype" },
  outputs: { output_handle: "variant" },
  types: { element_dtype: ITEM_DTYPES },
  infer: ([list, item]) => afterWriting(list, item),
  run([handle, item]) {
    const list = List.in(handle);
    if (list.length >= list.capacity) throw invalid(`${list} is full. Raise max_num_elements.`);
    return [list.with([list.length], [item]).toTensor()];
  },
  isLinear: true,
  gradient(dy, { inputs: [, item] }) {
    const both = callMany("TensorListPopBack", [dy, hintFor(item)], { element_dtype: item.dtype });
    return both.map((gradient) => () => gradient);
  },
  batch: stacked,
});

defineOp({
  name: "TensorListPopBack",
  inputs: { input_handle: "variant", element_shape: "int32" },
  outputs: { output_handle: "variant", tensor: "element_dtype" },
  attrs: { element_dtype },
  infer: ([list, hint], { element_dtype }) => [
    { shape: [], contents: list.contents },
    knownItemShape(list, element_dtype, hint),
  ],
  run([handle, hint], { element_dtype }) {
    const list = List.in(handle, element_dtype);
    if (list.length === 0) throw invalid("the list is empty. Check its length first.");
    const item = list.read(list.length - 1, readShape(hint));
    return [list.resized(list.length - 1).toTensor(), item];
  },
  isLinear: true,
  gradient: (dRest, { outputs: [, item], upstream: [, dItem] }) => [
    () => call("TensorListPushBack", [dRest, dItem ?? zerosLike(item)]),
  ],
  batch: ([list], { size, run }) => run([list.stacked(size), list.stackedItemShape(size)]),
});
