import { DENSE, type DenseDType, type DType, isInteger, limitsOf } from "../../abstract/dtype.js";
import { misfit } from "../../abstract/elements.js";
import { api } from "../../abstract/public.js";
import { sizeOf } from "../../abstract/shape.js";
import { Tensor } from "../../abstract/tensor.js";
import { convert, map } from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import { attr } from "../core/attr.js";
import { stacked } from "../core/batching.js";
import { call, type TensorLike, toTensor } from "../core/call.js";
import { defineOp } from "../core/op.js";

/** The fraction bits that `Truncate` clears. TensorFlow ignores it for other pairs of dtypes. */
const TRUNCATED_BITS: Partial<Record<`${DenseDType} to ${DenseDType}`, number>> = {
  "float64 to float32": 29,
  "float64 to float16": 42,
  "float32 to float16": 13,
  "float32 to bfloat16": 16,
};

function truncateFor(dtype: DenseDType, source: Value): Value {
  const count = TRUNCATED_BITS[`${source.dtype} to ${dtype}`];
  if (count === undefined) return source;
  return map([source], (x) => {
    const bits = x.bitcast(x.dtype === "float64" ? "int64" : "int32");
    return x.isNaN().select(x, bits.and(-(2 ** count)).bitcast(x.dtype));
  });
}

function fitsInto(dtype: DenseDType, source: Value): Value {
  const [low, high] = limitsOf(dtype).map(Number);
  return map([convert(source, "float64")], (x) =>
    x
      .floor()
      .eq(x)
      .and(x.ge(low))
      .and(x.lt(high + 1)),
  );
}

defineOp({
  name: "Cast",
  isElementwise: true,
  inputs: { x: "SrcT" },
  outputs: { y: "DstT" },
  // TensorFlow ignores `_exact`, which fails the op for a number that the dtype does not hold.
  attrs: { DstT: attr.type(DENSE), Truncate: attr.bool(false), _exact: attr.bool(false) },
  infer: ([{ dtype, shape, values }]) => [{ shape, values: isInteger(dtype) ? values : undefined }],
  lower([x], { attrs: { DstT, Truncate, _exact }, check }) {
    if (_exact && sizeOf(x.shape) > 0) {
      check(fitsInto(DstT, x), (position, [tensor]) => misfit(tensor.dataSync()[position], DstT));
    }
    return [convert(Truncate ? truncateFor(DstT, x) : x, DstT)];
  },
  gradient: (dy, { inputs: [x] }) => [() => cast(dy, x.dtype)],
  batch: stacked,
});

/** Converts to `dtype`. Floats truncate towards zero, integers wrap, and any but 0 is true. */
export const cast = api("cast", "x, dtype", (x: TensorLike, dtype: DType): Tensor => {
  // A JavaScript number is a float64: rounding it to float32 first would lose digits.
  const source = x instanceof Tensor ? x : toTensor(x, holdsNumbers(x) ? "float64" : undefined);
  return call("Cast", [source], { DstT: dtype });
});

function holdsNumbers(values: unknown): boolean {
  return Array.isArray(values) ? holdsNumbers(values[0]) : typeof values === "number";
}
