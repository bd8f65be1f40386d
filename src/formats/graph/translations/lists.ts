/**
 * TensorFlow 1's tensor arrays, and the older list ops. An array's `flow`, a dummy that orders its
 * reads and writes, here is the list itself. Its handle only says whether the array may grow.
 */
import { DENSE } from "../../../abstract/dtype.js";
import type { PartialShape } from "../../../abstract/shape.js";
import type { Tensor } from "../../../abstract/tensor.js";
import { attr } from "../../../ops/core/attr.js";
import { call, callMany, toSizes, toTensor } from "../../../ops/core/call.js";
import { staticType } from "../../../ops/core/inference.js";
import { zeros } from "../../../ops/functions.js";
import { encodeShape, itemShapeOf } from "../../../ops/list/item-shape.js";
import { translate } from "./translation.js";

const [dtype, shape] = [attr.type(DENSE), attr.shape(null)];

function hint(shape: PartialShape): Tensor {
  return toSizes(encodeShape(shape));
}

function concatenate(list: Tensor, element_dtype: string, item: PartialShape): Tensor[] {
  const inputs = [list, hint(item), zeros([0], { dtype: "int64" })];
  return callMany("TensorListConcatV2", inputs, { element_dtype });
}

translate("TensorArrayV3", {
  inputs: 1,
  outputs: ["handle", "flow"],
  attrs: { dtype, element_shape: shape, dynamic_size: attr.bool(false) },
  run: ([size], { dtype, element_shape, dynamic_size }) => [
    toTensor(dynamic_size),
    call("TensorListReserve", [hint(element_shape), size], { element_dtype: dtype }),
  ],
});

translate("TensorArrayWriteV3", {
  inputs: 4,
  run: ([mayGrow, index, item, list]) =>
    call("TensorListSetItem", [list, index, item], {
      resize_if_index_out_of_bounds: staticType(mayGrow).values?.[0] !== 0,
    }),
});

translate("TensorArrayReadV3", {
  inputs: 3,
  attrs: { dtype },
  run: ([, index, list], { dtype }) =>
    call("TensorListGetItem", [list, index, hint(null)], { element_dtype: dtype }),
});

translate("TensorArrayGatherV3", {
  inputs: 3,
  attrs: { dtype, element_shape: shape },
  run: ([, indices, list], { dtype, element_shape }) =>
    call("TensorListGather", [list, indices, hint(element_shape)], { element_dtype: dtype }),
});

translate("TensorArrayScatterV3", {
  inputs: 4,
  run: ([, indices, rows, list]) =>
    call("TensorListScatterIntoExistingList", [list, rows, indices]),
});

translate("TensorArrayConcatV3", {
  inputs: 2,
  outputs: ["value", "lengths"],
  attrs: { dtype, element_shape_except0: shape },
  run: ([, list], { dtype, element_shape_except0: rest }) =>
    concatenate(list, dtype, rest && [null, ...rest]),
});

translate("TensorArraySplitV3", {
  inputs: 4,
  run: ([, rows, lengths, list]) => call("TensorListSplit", [rows, itemShapeOf(list), lengths]),
});

translate("TensorArraySizeV3", { inputs: 2, run: ([, list]) => call("TensorListLength", [list]) });
translate("TensorArrayCloseV3", { inputs: 1, run: () => [] });

translate("TensorListConcat", {
  inputs: 1,
  outputs: ["tensor", "lengths"],
  attrs: { element_dtype: dtype, element_shape: shape },
  run: ([list], { element_dtype, element_shape }) =>
    concatenate(list, element_dtype, element_shape),
});

translate(["TensorListScatter", "TensorListScatterV2"], {
  inputs: 3,
  run([rows, indices, itemShape, length = toSizes(0)]) {
    const attrs = { element_dtype: rows.dtype };
    const list = call("TensorListReserve", [itemShape, length.maximum(0)], attrs);
    return call("TensorListScatterIntoExistingList", [list, rows, indices]);
  },
});
