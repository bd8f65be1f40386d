import { FLOATS, NUMBERS, SIGNED_NUMBERS } from "../../abstract/dtype.js";
import { mergeShapes } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map } from "../../kernel-ir/compute.js";
import { callAlike, type TensorLike } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { binary, unary } from "./family.js";
import { where } from "./select.js";

function addition(name: string): ReturnType<typeof binary> {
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

/** `x / y`. */
export const div = binary({
  name: "RealDiv",
  types: FLOATS,
  scalar: (x, y) => x.div(y),
  gradient: [(dz, _x, y) => dz.div(y), (dz, _x, y, z) => dz.mul(z.neg().div(y))],
});

/** `-x`. */
export const neg = unary({
  name: "Neg",
  types: SIGNED_NUMBERS,
  scalar: (x) => x.neg(),
  gradient: (dy) => dy.neg(),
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
  types: { T: NUMBERS },
  infer: (inputs) => [inputs.map(({ shape }) => shape).reduce((a, b) => mergeShapes(a, b))],
  lower: (inputs) => [inputs.reduce((sum, next) => map([sum, next], (x, y) => x.add(y)))],
  gradient: (dy, { inputs }) => inputs.map(() => () => dy),
});

/** The sum of tensors of one shape. */
export function addN(inputs: readonly TensorLike[]): Tensor {
  return callAlike("AddN", inputs);
}
