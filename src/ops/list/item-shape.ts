/** The `element_shape` input of the list ops: -1 for an unknown rank, or sizes with -1 for unknown. */
import type { DType } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import { checkShape, isKnown, mergeShapes, type PartialShape } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { call, toSizes } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { typeOfConstant } from "../core/inference.js";
import type { Inferred } from "../core/op.js";
import { vectorValues } from "../core/shape-rules.js";

export function encodeShape(shape: PartialShape): number | number[] {
  return shape?.map((size) => size ?? -1) ?? -1;
}

/** What is known of the shape that an input of this type stands for. */
export function decodeShape(type: TensorType): PartialShape {
  if (type.shape?.length === 0 && (type.values?.[0] ?? -1) !== -1) {
    throw invalid(`a scalar element_shape must be -1, but is ${type.values}.`);
  }
  if (!type.shape?.length) return null;
  const sizes = vectorValues(type, "element_shape");
  const shape = sizes?.map((size) => (size === -1 ? null : size)) ?? null;
  checkShape(shape);
  return shape;
}

export function readShape(input: EagerTensor): PartialShape {
  return decodeShape(typeOfConstant(input, true));
}

/** The `element_shape` of `item` itself. */
export function hintFor(item: Tensor): Tensor {
  return item.dtype === "variant" ? toSizes([]) : shapeOf(item);
}

/** The `element_shape` of the rows of `x`. */
export function rowShapeOf(x: Tensor): Tensor {
  const row = x.type.shape?.slice(1);
  if (isKnown(row)) return toSizes(row);
  const bounds = [[1], [0], [1]].map(toSizes);
  return call("StridedSlice", [call("Shape", [x]), ...bounds], { end_mask: 1 });
}

/** The `element_shape` that `list` was made with. */
export function itemShapeOf(list: Tensor): Tensor {
  return call("TensorListElementShape", [list], { shape_type: "int32" });
}

/** For shape rules: a list of such items. */
export function listOf(dtype: DType, shape: PartialShape): Inferred {
  return { shape: [], contents: [{ dtype, shape }] };
}

/** For shape rules: what is known of the items that an op reads as `dtype`, given its hint. */
export function knownItemShape(list: TensorType, dtype: DType, hint: TensorType): PartialShape {
  const item = list.contents?.[0];
  if (item && item.dtype !== dtype) throw invalid(`the list holds ${item.dtype}, not ${dtype}.`);
  return mergeShapes(item?.shape ?? null, decodeShape(hint), "the item shape and element_shape");
}
