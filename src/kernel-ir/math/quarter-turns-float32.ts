/** The reductions of `quarter-turns.ts` for a device that has no float64. */
import type { Scalar } from "../scalar.js";
import { bitsOf, rounderFor } from "./float.js";
import { DIGIT_BITS, type QuarterTurns, type Reduction, TWO_OVER_PI } from "./quarter-turns.js";
import { add, multiply, normalize, widen } from "./wide.js";

/** Terms of π/2. All but the last have 12 bits, so products with an n below 2¹² are exact. */
const HALF_PI_TERMS = [
  1.57080078125, -0.000004453584551811218, -8.706138032721356e-10, 6.223371969669989e-14,
];

/** 2/π in words of 32 bits, after one for its whole part. */
const WORDS = Array.from({ length: 8 }, (_, i) => {
  const digits = TWO_OVER_PI.slice(0, 10);
  const fraction = digits.reduce((sum, digit) => (sum << BigInt(DIGIT_BITS)) + BigInt(digit), 0n);
  return BigInt.asUintN(32, fraction >> BigInt(digits.length * DIGIT_BITS - 32 * i));
});

function moderate(x: Scalar): QuarterTurns {
  const rounded = x.mulAdd(2 / Math.PI, rounderFor(x));
  const n = rounded.sub(rounderFor(x));
  const [first, ...others] = HALF_PI_TERMS;
  const r = others.reduce((rest, term) => add(rest, n.mul(-term)), widen(n.mulAdd(-first, x)));
  return { quadrant: bitsOf(rounded), r: normalize(r) };
}

/** Multiplies the significand by the 96 bits of 2/π that count modulo 4, in integers. */
function huge(x: Scalar): QuarterTurns {
  const bits = x.bitcast("uint32");
  const significand = bits.and(0x7fffff).or(0x800000).cast("uint64");
  // The bit of `WORDS` whose product with the last bit of x is 2.
  const start = bits.shr(23).sub(120);
  const [skipped, shift] = [start.shr(5), start.and(31)];
  const word = (i: number): Scalar =>
    [1, 2, 3, 4].reduce((rest, n) => skipped.eq(n).select(WORDS[i + n], rest), bits.like(WORDS[i]));
  const words = [0, 1, 2, 3].map(word);
  const [high, middle, low] = [0, 1, 2].map((i) => {
    const carried = words[i + 1].shr(1).shr(shift.xor(31));
    return words[i].shl(shift).or(carried).cast("uint64").mul(significand);
  });
  // Two bits before the point, and 62 after it.
  const turns = high.shl(32).add(middle).add(low.shr(32));
  const fraction = turns.shl(2).bitcast("int64");
  const head = fraction.cast("float32");
  // An infinite angle has no place on the circle: x - x is then NaN.
  const tail = fraction.sub(head.cast("int64")).cast("float32").add(x.sub(x));
  const unit = (Math.PI / 2) * 2 ** -64;
  const r = multiply(
    { head, tail },
    { head: x.like(unit), tail: x.like(unit - Math.fround(unit)) },
  );
  return {
    quadrant: turns
      .add(2n ** 61n)
      .shr(62)
      .cast("int32"),
    r: normalize(r),
  };
}

export const IN_FLOAT32: Reduction = { limit: 2 ** 12, moderate, huge };
