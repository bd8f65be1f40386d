/** JavaScript's bigints, on int64 scalars. A result that does not fit fails rather than wraps. */
import type { Tensor } from "../../abstract/tensor.js";
import * as ops from "../../ops/functions.js";
import { type Binary, float, isWhole } from "./numbers.js";

const { assert, where } = ops;

const OVERFLOW = "a symbolic bigint holds 64 bits, and this result needs more.";

const approximate = (x: Tensor): Tensor => x.cast("float64");

/** Wrapping moves a result by a multiple of 2⁶⁴, which rounding never does. */
function checked(result: Tensor, estimate: Tensor): Tensor {
  const error = estimate.sub(approximate(result)).abs();
  assert(error.less(2 ** 62), OVERFLOW);
  return result;
}

function exact(op: Binary): Binary {
  return (x, y) => checked(op(x, y), op(approximate(x), approximate(y)));
}

/** The least int64 divided by -1 would trap, so that divisor is left to the caller. */
function divisor(y: Tensor): Tensor {
  assert(y.notEqual(0), "RangeError: Division by zero");
  return where(y.equal(0).logicalOr(y.equal(-1)), 1, y);
}

/** A negative count shifts to the right. */
const shift: Binary = (x, count) => {
  const clamped = count.clipByValue(-64, 64);
  const result = where(
    clamped.less(0),
    ops.rightShift(x, clamped.neg().clipByValue(0, 63)),
    ops.leftShift(x, clamped.clipByValue(0, 63)),
  );
  return checked(result, approximate(x).mul(float(2).pow(approximate(clamped))));
};

export const BIGINT_OPERATORS: Readonly<Record<string, Binary | undefined>> = {
  "+": exact(ops.add),
  "-": exact(ops.sub),
  "*": exact(ops.mul),
  "/"(x, y) {
    const quotient = where(y.equal(-1), x.neg(), ops.truncateDiv(x, divisor(y)));
    return checked(quotient, approximate(x).div(approximate(y)));
  },
  "%": (x, y) => ops.truncateMod(x, divisor(y)),
  "**"(x, y) {
    assert(y.greaterEqual(0), "RangeError: Exponent must be non-negative");
    return exact(ops.pow)(x, y.maximum(0));
  },
  "&": ops.bitwiseAnd,
  "|": ops.bitwiseOr,
  "^": ops.bitwiseXor,
  "<<": shift,
  ">>": (x, y) => shift(x, y.maximum(-64).neg()),
};

/** `BigInt(x)` of a float64. */
export function fromNumber(x: Tensor): Tensor {
  assert(isWhole(x), "RangeError:", x, "cannot be converted to a BigInt: it is not an integer");
  assert(x.less(2 ** 63).logicalAnd(x.greaterEqual(-(2 ** 63))), OVERFLOW);
  return x.cast("int64");
}

export function fromUnsigned(x: Tensor): Tensor {
  return checked(x.cast("int64"), approximate(x));
}

/** A float64 with the sign of `big - number`, exactly, or NaN. */
export const difference: Binary = (big, number) => {
  const rough = approximate(big);
  const isClose = rough.equal(number);
  const fits = number.less(2 ** 63);
  const exactly = approximate(big.sub(where(isClose.logicalAnd(fits), number, 0).cast("int64")));
  return where(isClose, where(fits, exactly, -1), rough.sub(number));
};
