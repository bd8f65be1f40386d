/** Conversions between JavaScript numbers and the bits of the 16-bit floats. */

export type HalfDType = "float16" | "bfloat16";

const FRACTION_BITS = { float16: 10, bfloat16: 7 };
const SIGN = 0x8000;

function formatOf(dtype: HalfDType): { unit: number; infinity: number; minExponent: number } {
  const unit = 1 << FRACTION_BITS[dtype];
  return { unit, infinity: SIGN - unit, minExponent: 2 - SIGN / unit / 2 };
}

export function decodeHalf(bits: number, dtype: HalfDType): number {
  const { unit, infinity, minExponent } = formatOf(dtype);
  const sign = bits & SIGN ? -1 : 1;
  const magnitude = bits & (SIGN - 1);
  if (magnitude >= infinity) return magnitude === infinity ? sign * Infinity : NaN;
  const binade = Math.max(0, Math.floor(magnitude / unit) - 1);
  return sign * (magnitude / unit - binade) * 2 ** (minExponent + binade);
}

/** Rounds to the nearest value, and to the even one of two. */
export function encodeHalf(value: number, dtype: HalfDType): number {
  const { unit, infinity, minExponent } = formatOf(dtype);
  if (Number.isNaN(value)) return infinity + unit / 2;
  const sign = value < 0 || Object.is(value, -0) ? SIGN : 0;
  if (!Number.isFinite(value)) return sign | infinity;
  const exponent = Math.max(minExponent, Math.floor(Math.log2(Math.abs(value))));
  const scaled = (Math.abs(value) / 2 ** exponent) * unit;
  const rounded = scaled % 1 === 0.5 ? 2 * Math.round(scaled / 2) : Math.round(scaled);
  return sign | Math.min(infinity, (exponent - minExponent) * unit + rounded);
}
