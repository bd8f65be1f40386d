import { DENSE, FLOATS, NUMBERS } from "../../abstract/dtype.js";
import { api } from "../../abstract/public.js";
import { broadcastShapes, dimsAgree, isKnown, type PartialShape } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map, uniform } from "../../kernel-ir/compute.js";
import { attr } from "../core/attr.js";
import { broadcasting } from "../core/batching.js";
import { callAlike, type TensorLike } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { binary, type BinaryFunction, unary } from "./family.js";

/** Whether the shapes broadcast, or null if that depends on sizes that are not known. */
function canBroadcast(a: PartialShape, b: PartialShape): boolean | null {
  if (a === null || b === null) return null;
  const fits = a.every((dim, axis) => {
    const other = b[axis + b.length - a.length] ?? 1;
    return dim === 1 || other === 1 || dimsAgree(dim, other);
  });
  return fits && !(isKnown(a) && isKnown(b)) ? null : fits;
}

/** Without `incompatible_shape_error`, shapes that do not broadcast give one "they differ". */
function equality(name: string, comparison: "eq" | "ne"): BinaryFunction {
  defineOp({
    name,
    inputs: { x: "T", y: "T" },
    outputs: { z: "bool" },
    types: { T: DENSE },
    attrs: { incompatible_shape_error: attr.bool(true) },
    infer([x, y], attrs) {
      const broadcasts = attrs.incompatible_shape_error || canBroadcast(x.shape, y.shape);
      if (broadcasts === null) return [null];
      return [broadcasts ? broadcastShapes(x.shape, y.shape) : []];
    },
    lower: ([x, y]) => [
      canBroadcast(x.shape, y.shape)
        ? map([x, y], (a, b) => a[comparison](b))
        : uniform(comparison === "ne", "bool"),
    ],
    batch: (inputs, batching) =>
      batching.attrs.incompatible_shape_error ? broadcasting(inputs, batching) : undefined,
  });
  return api(name, "x, y", (x, y) => callAlike(name, [x, y]));
}

/** Whether `x` equals `y`. */
export const equal = equality("Equal", "eq");

/** Whether `x` differs from `y`. */
export const notEqual = equality("NotEqual", "ne");

const order = { types: NUMBERS, isPredicate: true };

/** Whether `x < y`. */
export const less = binary({ name: "Less", ...order, scalar: (x, y) => x.lt(y) });

/** Whether `x <= y`. */
export const lessEqual = binary({ name: "LessEqual", ...order, scalar: (x, y) => x.le(y) });

/** Whether `x > y`. */
export const greater = binary({ name: "Greater", ...order, scalar: (x, y) => x.gt(y) });

/** Whether `x >= y`. */
export const greaterEqual = binary({ name: "GreaterEqual", ...order, scalar: (x, y) => x.ge(y) });

/** Whether both are true. */
export const logicalAnd = binary({
  name: "LogicalAnd",
  types: ["bool"],
  scalar: (x, y) => x.and(y),
});

/** Whether either is true. */
export const logicalOr = binary({ name: "LogicalOr", types: ["bool"], scalar: (x, y) => x.or(y) });

/** Whether `x` is false. */
export const logicalNot = unary({ name: "LogicalNot", types: ["bool"], scalar: (x) => x.not() });

/** Whether exactly one is true. */
export const logicalXor = api("logicalXor", "x, y", (x: TensorLike, y: TensorLike): Tensor =>
  logicalAnd(logicalOr(x, y), logicalNot(logicalAnd(x, y))),
);

const floatClass = { types: FLOATS, isPredicate: true };

/** Whether `x` is NaN. */
export const isNan = unary({ name: "IsNan", ...floatClass, scalar: (x) => x.isNaN() });

/** Whether `x` is infinite. */
export const isInf = unary({ name: "IsInf", ...floatClass, scalar: (x) => x.abs().eq(Infinity) });

/** Whether `x` is neither infinite nor NaN. */
export const isFinite = unary({
  name: "IsFinite",
  ...floatClass,
  scalar: (x) => x.abs().lt(Infinity),
});
