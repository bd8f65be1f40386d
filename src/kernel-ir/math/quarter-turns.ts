/** Writes an angle as n·π/2 + r with |r| ≤ π/4, in float64, keeping every digit of a small r. */
import type { Scalar } from "../scalar.js";
import { bitsOf, formatOf, pick, rounderFor } from "./float.js";
import { add, multiply, normalize, split, type Wide, widen } from "./wide.js";

export interface QuarterTurns {
  /** An int32 whose two lowest bits are those of n. */
  readonly quadrant: Scalar;
  /** In the precision of the angle. */
  readonly r: Wide;
}

/** Two ways to reduce a positive angle: a quick one up to `limit`, and one for the rest. */
export interface Reduction {
  readonly limit: number;
  moderate(angle: Scalar): QuarterTurns;
  huge(angle: Scalar): QuarterTurns;
}

/** What `Math.PI / 2` lacks. */
export const HALF_PI_TAIL = 6.123233995736766e-17;

/** Terms of π/2. All but the last have 33 bits, so products with an n below 2²⁰ are exact. */
const HALF_PI_TERMS = {
  float32: [1.5707963267341256, 6.077100506506192e-11],
  float64: [1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32],
};

/** The fraction of 2/π, in digits of 24 bits. */
export const TWO_OVER_PI = [
  0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163,
  0xabdebb, 0xc561b7, 0x246e3a, 0x424dd2, 0xe00649, 0x2eea09, 0xd1921c, 0xfe1deb, 0x1cb129,
  0xa73ee8, 0x8235f5, 0x2ebb44, 0x84e99c, 0x7026b4, 0x5f7e41, 0x3991d6, 0x398353, 0x39f49c,
  0x845f8b, 0xbdf928, 0x3b1ff8, 0x97ffde, 0x05980f, 0xef2f11, 0x8b5a0a, 0x6d1f6d, 0x367ecf,
  0x27cb09, 0xb74f46, 0x3f669e, 0x5fea2d, 0x7527ba, 0xc7ebe5, 0xf17b3d, 0x0739f7, 0x8a5292,
  0xea6bfb, 0x5fb11f, 0x8d5d08, 0x560330,
];
export const DIGIT_BITS = 24;
/** Enough digits for the float64 nearest to a multiple of π/2, which is 2⁻⁶¹ from it. */
const WINDOW = 9;

function toPrecisionOf(angle: Scalar, rounded: Scalar, r: Wide): QuarterTurns {
  const head = r.head.cast(angle.dtype);
  const tail = angle.dtype === "float64" ? r.tail : r.head.sub(head.cast("float64"));
  return { quadrant: bitsOf(rounded).cast("int32"), r: { head, tail: tail.cast(angle.dtype) } };
}

/** Cody and Waite's method: subtracts n·π/2 a term at a time. */
function reduceModerate(angle: Scalar): QuarterTurns {
  const x = angle.cast("float64");
  const rounded = x.mulAdd(2 / Math.PI, rounderFor(x));
  const n = rounded.sub(rounderFor(x));
  const [first, ...others] = pick(HALF_PI_TERMS, angle);
  const r = others.reduce((rest, term) => add(rest, n.mul(-term)), widen(n.mulAdd(-first, x)));
  return toPrecisionOf(angle, rounded, angle.dtype === "float64" ? normalize(r) : r);
}

/**
 * Drops the leading digits of 2/π whose products with the angle are whole turns, and scales the
 * angle to match. A cascade of selects shifts the digits, as lanes cannot index a table.
 */
function skipWholeTurns(angle: Scalar): { x: Scalar; digits: Scalar[] } {
  let x = angle.cast("float64");
  let digits = TWO_OVER_PI.map((digit) => x.like(digit));
  for (let step = 32; step >= 1; step /= 2) {
    // From this exponent on, the lowest bit of x times the last skipped digit is a multiple of 4.
    const exponent = formatOf(x).fractionBits + 2 + step * DIGIT_BITS;
    if (exponent > formatOf(angle).bias) continue;
    const skips = x.ge(2 ** exponent);
    x = skips.select(x.mul(2 ** (-step * DIGIT_BITS)), x);
    digits = digits.map((digit, i, all) => skips.select(all[i + step] ?? 0, digit));
  }
  return { x, digits: digits.slice(0, WINDOW) };
}

/** Payne and Hanek's method, for a positive angle: sums exact products with 2/π, modulo 4. */
function reduceHuge(angle: Scalar): QuarterTurns {
  const { x, digits } = skipWholeTurns(angle);
  const halves = split(x);
  let rounded = x.like(rounderFor(x));
  let fraction = widen(x.like(0));
  for (const [i, digit] of digits.entries()) {
    for (const half of [halves.head, halves.tail]) {
      const term = half.mul(digit.mul(2 ** (-(i + 1) * DIGIT_BITS)));
      const sum = add(fraction, term.mul(0.25).round().mulAdd(-4, term));
      const whole = sum.head.round();
      rounded = rounded.add(whole);
      fraction = normalize({ head: sum.head.sub(whole), tail: sum.tail });
    }
  }
  const halfPi = { head: x.like(Math.PI / 2), tail: x.like(HALF_PI_TAIL) };
  return toPrecisionOf(angle, rounded, normalize(multiply(fraction, halfPi)));
}

export const IN_FLOAT64: Reduction = { limit: 2 ** 20, moderate: reduceModerate, huge: reduceHuge };
