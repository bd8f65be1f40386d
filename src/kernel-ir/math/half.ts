/** Conversions between float32 and the 16-bit floats, on their bits. */
import type { HalfDType } from "../../abstract/half.js";
import type { Scalar } from "../scalar.js";
import { bitsOf } from "./float.js";

const SIGN = 0x8000;
const FLOAT16_INFINITY = 0x7c00;
const FLOAT16_NAN = 0x7e00;
const BFLOAT16_QUIET_BIT = 0x40;
/** The fraction bits that float32 has and float16 lacks. */
const DROPPED_BITS = 13;
/** The difference of the two exponent biases, in place in a float32. */
const REBIAS = (127 - 15) << 23;

export function halfToFloat32(half: Scalar): Scalar {
  const bits = half.bitcast("uint16").cast("int32");
  if (half.dtype === "bfloat16") return bits.shl(16).bitcast("float32");
  const magnitude = bits.and(SIGN - 1);
  // Twice the difference takes the top exponent, of infinity and NaN, to the top exponent.
  const rebias = magnitude.lt(FLOAT16_INFINITY).select(bits.like(REBIAS), 2 * REBIAS);
  const normal = magnitude.shl(DROPPED_BITS).add(rebias);
  const subnormal = bitsOf(magnitude.cast("float32").mul(2 ** -24));
  const sign = bits.and(SIGN).shl(16);
  return magnitude.lt(0x400).select(subnormal, normal).or(sign).bitcast("float32");
}

/** `bits` without its `count` lowest, rounded to the nearest, and to the even one of two. */
function roundOff(bits: Scalar, count: number): Scalar {
  const lastKept = bits.shr(count).and(1);
  return bits
    .add(2 ** (count - 1) - 1)
    .add(lastKept)
    .shr(count);
}

function bfloat16Bits(x: Scalar): Scalar {
  return x.isNaN().select(bitsOf(x).shr(16).or(BFLOAT16_QUIET_BIT), roundOff(bitsOf(x), 16));
}

function float16Bits(x: Scalar): Scalar {
  const a = x.abs();
  const normal = roundOff(bitsOf(a).sub(REBIAS), DROPPED_BITS).min(FLOAT16_INFINITY);
  // The last bit of ½ is worth the least float16, so this sum does the rounding.
  const subnormal = bitsOf(a.add(0.5)).and(0xffff);
  const magnitude = x.isNaN().select(FLOAT16_NAN, a.lt(2 ** -14).select(subnormal, normal));
  return magnitude.or(bitsOf(x).shr(16).and(SIGN));
}

export function float32ToHalf(x: Scalar, dtype: HalfDType): Scalar {
  const bits = dtype === "bfloat16" ? bfloat16Bits(x) : float16Bits(x);
  return bits.cast("uint16").bitcast(dtype);
}
