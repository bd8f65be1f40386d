/** Logarithms, from x = 2ⁿ·(1 + f) and ln(1 + f) = 2·atanh(s), where s = f / (2 + f). */
import type { Scalar } from "../scalar.js";
import { LN2 } from "./exp.js";
import { bitsOf, formatOf, pick, polynomial } from "./float.js";
import { add, divide, multiply, normalize, orderedSum, type Wide, widen } from "./wide.js";

/** (2·atanh(s) - 2s) / s³ in s², for |s| ≤ 3 - 2√2. */
const LOG_SERIES = {
  float32: [0.66666776, 0.39977568, 0.2987146],
  float64: [
    0.6666666666666735, 0.3999999999940933, 0.28571428743694866, 0.22222198427811393,
    0.18183572430418507, 0.15313829869540713, 0.1479828527977287,
  ],
};

/** (2·atanh(s) - 2s - ⅔s³) / s⁵ in s², on the same interval, for the bits that `wideLog` gives. */
const WIDE_LOG_SERIES = {
  float32: [2 / 5, 2 / 7, 2 / 9, 2 / 11, 2 / 13],
  float64: [
    0.3999999999999998, 0.28571428571443863, 0.22222222217780538, 0.18181818845467945,
    0.15384558309700688, 0.13336269628150355, 0.1167566737327235, 0.11982761228219273,
  ],
};
const TWO_THIRDS_TAIL = { float32: 2 / 3 - Math.fround(2 / 3), float64: 3.700743415417188e-17 };

const SQRT_HALF_BITS = { float32: 0x3f3504f3n, float64: 0x3fe6a09e667f3bcdn };

/** x = 2ⁿ·(1 + f), with 1 + f between √½ and √2. */
interface Reduced {
  readonly n: Scalar;
  readonly f: Scalar;
}

function reduceNormal(x: Scalar): Reduced {
  const { fractionBits } = formatOf(x);
  const origin = pick(SQRT_HALF_BITS, x);
  const offset = bitsOf(x).sub(origin);
  const significand = offset
    .and(2 ** fractionBits - 1)
    .add(origin)
    .bitcast(x.dtype);
  return { n: offset.shr(fractionBits).cast("int32").cast(x.dtype), f: significand.sub(1) };
}

function reduce(x: Scalar): Reduced {
  const isSubnormal = x.lt(2 ** (1 - formatOf(x).bias));
  const { n, f } = reduceNormal(isSubnormal.select(x.mul(2 ** 64), x));
  return { n: isSubnormal.select(n.sub(64), n), f };
}

/** Whether `x` is anything but a positive normal float, by one signed comparison. */
function isUnusual(x: Scalar): Scalar {
  const unit = 1n << BigInt(formatOf(x).fractionBits);
  // One more in the exponent carries infinity and NaN into the sign.
  return bitsOf(x)
    .add(unit)
    .lt(2n * unit);
}

/** `logarithm` where `x` is positive and finite, and the special values elsewhere. */
function withSpecialValues(x: Scalar, logarithm: Scalar): Scalar {
  const positive = x.lt(Infinity).select(logarithm, x);
  return x.gt(0).select(positive, x.eq(0).select(x.like(-Infinity), NaN));
}

/** The logarithm of a reduced value, plus a small `correction`. */
function logReduced({ n, f }: Reduced, correction?: Scalar): Scalar {
  const s = f.div(f.add(2));
  const square = s.mul(s);
  // 2s = f - s·f, which leaves the exact f as the leading term.
  const excess = polynomial(square, pick(LOG_SERIES, f)).mul(square).sub(f);
  const ofSignificand = correction ? s.mulAdd(excess, correction).add(f) : s.mulAdd(excess, f);
  // The nearest float32 happens to be within 0.04 ULP of ln 2.
  if (f.dtype === "float32") return n.mulAdd(Math.LN2, ofSignificand);
  const [ln2Head, ln2Tail] = LN2.float64;
  return n.mulAdd(ln2Head, n.mulAdd(ln2Tail, ofSignificand));
}

export function log(x: Scalar): Scalar {
  const unusual = withSpecialValues(x, logReduced(reduce(x)));
  return isUnusual(x).selectRare(unusual, logReduced(reduceNormal(x)));
}

export function log1p(x: Scalar): Scalar {
  const sum = x.add(1);
  const lost = x.sub(sum.sub(1));
  const usual = logReduced(reduceNormal(sum), lost.div(sum));
  return x.eq(0).select(x, isUnusual(sum).selectRare(withSpecialValues(sum, usual), usual));
}

/** The logarithm to about 12 more bits than `x` has. The head alone holds the special values. */
export function wideLog(x: Scalar): Wide {
  const { n, f } = reduce(x);
  const s = divide(widen(f), orderedSum(f.like(2), f));
  const square = multiply(s, s);
  const higher = polynomial(square.head, pick(WIDE_LOG_SERIES, x)).mulAdd(
    square.head,
    pick(TWO_THIRDS_TAIL, x),
  );
  const series = multiply(multiply(square, s), orderedSum(f.like(2 / 3), higher));
  const [ln2Head, ln2Tail] = pick(LN2, x);
  const small = n.mulAdd(ln2Tail, s.tail.mulAdd(2, series.tail));
  const sum = add(add({ head: n.mul(ln2Head), tail: small }, s.head.mul(2)), series.head);
  const { head, tail } = normalize(sum);
  return { head: withSpecialValues(x, head), tail };
}
