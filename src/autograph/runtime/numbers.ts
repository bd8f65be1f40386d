/** JavaScript's arithmetic, on float64 scalars. */
import type { Tensor } from "../../abstract/tensor.js";
import { toTensor } from "../../ops/core/call.js";
import * as ops from "../../ops/functions.js";

const { where } = ops;

type Unary = (x: Tensor) => Tensor;
export type Binary = (x: Tensor, y: Tensor) => Tensor;

export const float = (value: number): Tensor => toTensor(value, "float64");

export const trunc: Unary = (x) => where(x.less(0), x.ceil(), x.floor());

/** The low 32 bits of the whole part, from 0 up, as an int64. */
const unsigned: Unary = (x) => {
  const low = ops.truncateMod(where(ops.isFinite(x), x, 0), 2 ** 32);
  return ops.bitwiseAnd(low.cast("int64"), 2 ** 32 - 1);
};

/** The number whose two's complement is the low 32 bits of an int64. */
const signed: Unary = (bits) => bits.cast("int32").cast("float64");

const shiftCount: Unary = (y) => ops.bitwiseAnd(unsigned(y), 31);

function bitwise(op: Binary): Binary {
  return (x, y) => signed(op(unsigned(x), unsigned(y)));
}

/** C gives 1 for a base of 1 whatever the exponent, and for -1 to an infinite one. */
const power: Binary = (x, y) =>
  where(x.abs().equal(1).logicalAnd(ops.isFinite(y).logicalNot()), NaN, x.pow(y));

export const NUMBER_OPERATORS: Readonly<Record<string, Binary>> = {
  "+": ops.add,
  "-": ops.sub,
  "*": ops.mul,
  "/": ops.div,
  "%": ops.truncateMod,
  "**": power,
  "&": bitwise(ops.bitwiseAnd),
  "|": bitwise(ops.bitwiseOr),
  "^": bitwise(ops.bitwiseXor),
  "<<": (x, y) => signed(ops.leftShift(unsigned(x), shiftCount(y))),
  ">>": (x, y) => signed(ops.rightShift(unsigned(x).cast("int32").cast("int64"), shiftCount(y))),
  ">>>": (x, y) => ops.rightShift(unsigned(x), shiftCount(y)).cast("float64"),
};

/** Of two zeros, the positive one is the greater. */
const greatest: Binary = (x, y) => {
  const isNan = ops.isNan(x).logicalOr(ops.isNan(y));
  const isFirst = x.greater(y).logicalOr(x.equal(y).logicalAnd(ops.reciprocal(x).greater(0)));
  return where(isNan, NaN, where(isFirst, x, y));
};

const least: Binary = (x, y) => greatest(x.neg(), y.neg()).neg();

/** Whole powers of the base give whole logarithms, which `Math.floor` of one relies on. */
function logarithm(base: number): Unary {
  return (x) => {
    const rough = x.log().div(Math.log(base));
    const whole = rough.round();
    const isPower = float(base).pow(whole).div(x).sub(1).abs().less(Number.EPSILON);
    return where(isPower, whole, rough);
  };
}

const cbrt: Unary = (x) => {
  const rough = x.abs().pow(1 / 3);
  const root = rough.sub(rough.sub(x.abs().div(rough.square())).div(3));
  return where(ops.isFinite(x).logicalAnd(x.notEqual(0)), root.mul(x.sign()), x);
};

/** Scaled by a power of two, so that no square overflows and no digit is lost. */
function hypot(...values: Tensor[]): Tensor {
  const sizes = values.map((x) => x.abs());
  const most = sizes.reduce(greatest);
  const scale = where(
    most.greater(2 ** 500),
    float(2 ** 600),
    where(most.less(2 ** -500), float(2 ** -600), 1),
  );
  const sum = sizes.map((x) => x.div(scale).square()).reduce((a, b) => a.add(b));
  const hasInfinity = sizes.map((x) => ops.isInf(x)).reduce((a, b) => a.logicalOr(b));
  return where(hasInfinity, Infinity, sum.sqrt().mul(scale));
}

const POWERS_OF_TWO = Array.from({ length: 32 }, (_, i) => 2 ** i);

// prettier-ignore
const SAME_AS_OPS = [
  "abs", "ceil", "floor", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "asin",
  "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
] as const;

/** The functions of `Math`, by name. */
export const MATH: Readonly<Record<string, (...values: Tensor[]) => Tensor>> = {
  ...Object.fromEntries(SAME_AS_OPS.map((name) => [name, ops[name]])),
  trunc,
  cbrt,
  hypot,
  pow: power,
  log2: logarithm(2),
  log10: logarithm(10),
  max: (...values) => values.reduce(greatest),
  min: (...values) => values.reduce(least),
  sign: (x) => where(x.equal(0).logicalOr(ops.isNan(x)), x, x.sign()),
  // Halves go up. Adding a half first would round some numbers just below one up as well.
  round: (x) => where(x.ceil().sub(0.5).greater(x), x.floor(), x.ceil()),
  fround: (x) => x.cast("float32").cast("float64"),
  imul: bitwise(ops.mul),
  clz32: (x) => unsigned(x).less(POWERS_OF_TWO).cast("float64").sum(),
};

export const isWhole: Unary = (x) => ops.isFinite(x).logicalAnd(x.floor().equal(x));
