import { byteWidth, INTEGERS } from "../../abstract/dtype.js";
import type { Scalar } from "../../kernel-ir/scalar.js";
import { binary, unary } from "./family.js";

const types = INTEGERS;

/** `x & y`. */
export const bitwiseAnd = binary({ name: "BitwiseAnd", types, scalar: (x, y) => x.and(y) });

/** `x | y`. */
export const bitwiseOr = binary({ name: "BitwiseOr", types, scalar: (x, y) => x.or(y) });

/** `x ^ y`. */
export const bitwiseXor = binary({ name: "BitwiseXor", types, scalar: (x, y) => x.xor(y) });

/** `~x`. */
export const invert = unary({ name: "Invert", types, scalar: (x) => x.not() });

function shiftCount(y: Scalar): Scalar {
  return y.max(0).min(8 * byteWidth(y.dtype) - 1);
}

/** `x << y`. The count is clamped between 0 and one less than the dtype's bits. */
export const leftShift = binary({
  name: "LeftShift",
  types,
  scalar: (x, y) => x.shl(shiftCount(y)),
});

/** `x >> y`, which keeps the sign of a signed dtype. The count is clamped as in `leftShift`. */
export const rightShift = binary({
  name: "RightShift",
  types,
  scalar: (x, y) => x.shr(shiftCount(y)),
});
