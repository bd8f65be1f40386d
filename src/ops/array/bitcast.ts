import {
  byteWidth,
  type DenseDType,
  type DType,
  NUMBERS,
  UNSIGNED_INTEGERS,
} from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { dimsAgree, formatShape } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map, mapStored, reduce } from "../../kernel-ir/compute.js";
import type { Scalar } from "../../kernel-ir/scalar.js";
import type { Value } from "../../kernel-ir/value.js";
import { iota, reshape } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { stacked } from "../core/batching.js";
import { call, type TensorLike, toTensor } from "../core/call.js";
import { defineOp } from "../core/op.js";

function unsignedLike(dtype: DenseDType): DenseDType {
  return UNSIGNED_INTEGERS[Math.log2(byteWidth(dtype))];
}

function reinterpret(x: Value, dtype: DenseDType): Value {
  return mapStored([x], (element) => element.bitcast(dtype));
}

/** Changes the width of unsigned integers. The parts of a wide one lie along the last axis. */
function regroup(bits: Value, to: DenseDType): Value {
  const [fromWidth, toWidth] = [byteWidth(bits.dtype), byteWidth(to)];
  if (fromWidth === toWidth) return bits;
  const part = iota([Math.max(fromWidth, toWidth) / Math.min(fromWidth, toWidth)], 0);
  const shift = (i: Scalar, wide: DenseDType): Scalar =>
    i.mul(8 * Math.min(fromWidth, toWidth)).cast(wide);
  if (fromWidth > toWidth) {
    const whole = reshape(bits, [...bits.shape, 1]);
    return map([whole, part], (x, i) => x.shr(shift(i, x.dtype)).cast(to));
  }
  const placed = map([bits, part], (x, i) => x.cast(to).shl(shift(i, to)));
  return reduce("add", placed, [bits.shape.length - 1]);
}

defineOp({
  name: "Bitcast",
  inputs: { input: "T" },
  outputs: { output: "type" },
  types: { T: NUMBERS },
  attrs: { type: attr.type(NUMBERS) },
  infer([{ dtype, shape }], { type }) {
    const ratio = byteWidth(dtype as DenseDType) / byteWidth(type);
    if (shape === null || ratio === 1) return [shape];
    if (ratio > 1) return [[...shape, ratio]];
    if (shape.length > 0 && dimsAgree(shape.at(-1)!, 1 / ratio)) return [shape.slice(0, -1)];
    throw invalid(
      `one ${type} takes ${1 / ratio} of ${dtype}, so the last size of ${formatShape(shape)} ` +
        "must be that. Reshape it.",
    );
  },
  lower([x], { attrs: { type } }) {
    const bits = reinterpret(x, unsignedLike(x.dtype));
    return [reinterpret(regroup(bits, unsignedLike(type)), type)];
  },
  batch: stacked,
});

/** The same bytes as another dtype. A narrower one adds a last axis, and a wider one takes it. */
export const bitcast = api("bitcast", "x, dtype", (x: TensorLike, dtype: DType): Tensor =>
  call("Bitcast", [toTensor(x)], { type: dtype }),
);
