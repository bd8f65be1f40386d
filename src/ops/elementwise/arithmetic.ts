import { FLOATS, NUMBERS, SIGNED_NUMBERS } from "../../abstract/dtype.js";
import { api } from "../../abstract/public.js";
import { mergeShapes } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map } from "../../kernel-ir/compute.js";
import { toList } from "../array/arguments.js";
import { stacked } from "../core/batching.js";
import { call, type TensorLike } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { addVariants } from "../list/variant.js";
import { binary, type BinaryFunction, unary } from "./family.js";
import { where } from "./select.js";

function addition(name: string): BinaryFunction {
  return binary({
    name,
    types: NUMBERS,
    scalar: (x, y) => x.add(y),
    gradient: [(dz) => dz, (dz) => dz],
  });
}

addition("Add");

/** `x + y`. */
export const add = addition("AddV2");

/** `x - y`. */
export const sub = binary({
  name: "Sub",
  types: NUMBERS,
  scalar: (x, y) => x.sub(y),
  gradient: [(dz) => dz, (dz) => dz.neg()],
});

/** `x * y`. */
export const mul = binary({
  name: "Mul",
  types: NUMBERS,
  scalar: (x, y) => x.mul(y),
  gradient: [(dz, _x, y) => dz.mul(y), (dz, x) => dz.mul(x)],
});

/** `x * y`, but 0 where `y` is 0, even if `x` is infinite or NaN. */
export const multiplyNoNan: BinaryFunction = binary({
  name: "MulNoNan",
  types: FLOATS,
  scalar: (x, y) => y.eq(0).select(0, x.mul(y)),
  gradient: [(dz, _x, y) => multiplyNoNan(dz, y), (dz, x) => multiplyNoNan(x, dz)],
});

/** `-x`. */
export const neg = unary({
  name: "Neg",
  types: SIGNED_NUMBERS,
  scalar: (x) => x.neg(),
  gradient: (dy) => dy.neg(),
});

/** The magnitude of `x`, with slope 0 at 0. */
export const abs = unary({
  name: "Abs",
  types: SIGNED_NUMBERS,
  scalar: (x) => x.abs(),
  gradient: (dy, x) => dy.mul(sign(x)),
});

/** -1, 0 or 1 as `x` is negative, zero or positive, and NaN for NaN. */
export const sign = unary({
  name: "Sign",
  types: SIGNED_NUMBERS,
  scalar: (x) => x.gt(0).select(1, x.lt(0).select(-1, x.abs())),
  gradient: () => null,
});

/** `x * x`. */
export const square = unary({
  name: "Square",
  types: NUMBERS,
  scalar: (x) => x.mul(x),
  gradient: (dy, x) => dy.mul(x.mul(2)),
});

/** `(x - y)²`. */
export const squaredDifference = binary({
  name: "SquaredDifference",
  types: SIGNED_NUMBERS,
  scalar: (x, y) => x.sub(y).mul(x.sub(y)),
  gradient: [(dz, x, y) => dz.mul(x.sub(y).mul(2)), (dz, x, y) => dz.mul(y.sub(x).mul(2))],
});

/** The greater of `x` and `y`, or NaN if either is. At a tie the gradient goes to `x`. */
export const maximum = binary({
  name: "Maximum",
  types: NUMBERS,
  scalar: (x, y) => x.max(y),
  gradient: [
    (dz, x, y) => where(x.greaterEqual(y), dz, 0),
    (dz, x, y) => where(x.greaterEqual(y), 0, dz),
  ],
});

/** The lesser of `x` and `y`, or NaN if either is. At a tie the gradient goes to `x`. */
export const minimum = binary({
  name: "Minimum",
  types: NUMBERS,
  scalar: (x, y) => x.min(y),
  gradient: [
    (dz, x, y) => where(x.lessEqual(y), dz, 0),
    (dz, x, y) => where(x.lessEqual(y), 0, dz),
  ],
});

defineOp({
  name: "AddN",
  inputs: { inputs: "N * T" },
  outputs: { sum: "T" },
  types: { T: [...NUMBERS, "variant"] },
  infer(inputs) {
    const shape = inputs.map((input) => input.shape).reduce((a, b) => mergeShapes(a, b));
    return [{ shape, contents: inputs[0].contents }];
  },
  lower: (inputs) => [inputs.reduce((sum, next) => map([sum, next], (x, y) => x.add(y)))],
  run: addVariants,
  gradient: (dy, { inputs }) => inputs.map(() => () => dy),
  batch: stacked,
});

/** The sum of tensors of one shape. */
export const addN = api("addN", "inputs", (inputs: readonly TensorLike[]): Tensor =>
  call("AddN", toList(inputs)),
);
