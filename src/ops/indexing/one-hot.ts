import { type DType, INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { normalizeAxis } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { mapStored } from "../../kernel-ir/compute.js";
import { iota, reshape } from "../../kernel-ir/views.js";
import { withDType } from "../array/arguments.js";
import { attr } from "../core/attr.js";
import { nextAxis, stacking, unchanged } from "../core/batching.js";
import { call, type Size, type TensorLike, toIndices, toSizes, toTensor } from "../core/call.js";
import { reshapeLike } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { scalarValue } from "../core/shape-rules.js";

defineOp({
  name: "OneHot",
  inputs: { indices: "TI", depth: "int32", on_value: "T", off_value: "T" },
  outputs: { output: "T" },
  types: { TI: ["uint8", "int8", ...INDICES] },
  attrs: { axis: attr.int(-1) },
  staticInputs: ["depth"],
  infer([{ shape }, depthType, on, off], { axis }) {
    const depth = scalarValue(depthType, "depth");
    scalarValue(on, "on_value");
    scalarValue(off, "off_value");
    if (depth !== null && depth < 0) throw invalid(`depth must not be negative, but is ${depth}.`);
    if (axis < -1) throw invalid(`the axis is ${axis}, but only -1 may count from the end.`);
    return [shape && shape.toSpliced(normalizeAxis(axis, shape.length + 1), 0, depth)];
  },
  lower([indices, , on, off], { attrs, outputs: [{ shape }] }) {
    const axis = normalizeAxis(attrs.axis, shape.length);
    const wide = indices.dtype === "int64" ? "int64" : "int32";
    const operands = [reshape(indices, shape.with(axis, 1)), iota(shape, axis)];
    return [
      mapStored([...operands, reshape(on, []), reshape(off, [])], (index, place, a, b) =>
        index.cast(wide).eq(place.cast(wide)).select(a, b),
      ),
    ];
  },
  gradient(dy, { inputs: [indices, depth, on, off], attrs }) {
    const by =
      (value: Tensor, ...weights: number[]) =>
      (): Tensor => {
        const scalars = weights.map((weight) => toTensor(weight, dy.dtype));
        return reshapeLike(
          dy.mul(call("OneHot", [indices, depth, ...scalars], attrs)).sum(),
          value,
        );
      };
    return [null, null, by(on, 1, 0), by(off, 0, 1)];
  },
  batch: stacking({ on_value: unchanged, off_value: unchanged }, { axis: nextAxis }),
});

export interface OneHotOptions {
  /** The scalar at each index; 1 by default. */
  onValue?: TensorLike;
  /** The scalar everywhere else; 0 by default. */
  offValue?: TensorLike;
  /** Where the new axis goes; last by default. */
  axis?: number;
  /** By default that of the two values, which is float32 for numbers. */
  dtype?: DType;
}

/** A new axis of size `depth` that marks each index. One that is out of range marks nothing. */
export const oneHot = api(
  "oneHot",
  "indices, depth, { onValue, offValue, axis, dtype }",
  (
    indices: TensorLike,
    depth: Size,
    { onValue = 1, offValue = 0, axis, dtype }: OneHotOptions = {},
  ): Tensor => {
    const values = withDType([onValue, offValue], dtype);
    return call("OneHot", [toIndices(indices), toSizes(depth), ...values], { axis });
  },
);
