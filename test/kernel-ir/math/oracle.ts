/**
 * The math functions from their defining series, on BigInt fixed-point numbers. They share no
 * table and no algorithm with the kernels.
 */

/** `significand`·2^`exponent`. */
export type Exact = [significand: bigint, exponent: number];

const BITS = 256;
const POINT = BigInt(BITS);
const ONE = 1n << POINT;

const abs = (a: bigint) => (a < 0n ? -a : a);
const mul = (a: bigint, b: bigint) => (a * b) / ONE;
const div = (a: bigint, b: bigint) => (a << POINT) / b;
const lengthOf = (a: bigint) => abs(a).toString(2).length;

function exact(x: number): Exact {
  const [bits] = new BigUint64Array(Float64Array.of(Math.abs(x)).buffer);
  const field = Number(bits >> 52n);
  const significand = BigInt.asUintN(52, bits) + (field > 0 ? 1n << 52n : 0n);
  return [x < 0 ? -significand : significand, Math.max(field, 1) - 1075];
}

const toFixed = ([significand, exponent]: Exact) => significand << BigInt(exponent + BITS);
const fixed = (x: number) => toFixed(exact(x));
const result = (a: bigint): Exact => [a, -BITS];

/** Sums terms, each made from the one before, until they vanish. */
function sum(first: bigint, next: (term: bigint, k: bigint) => bigint): bigint {
  let total = 0n;
  for (let term = first, k = 1n; term !== 0n; term = next(term, k++)) total += term;
  return total;
}

function sqrt(a: bigint): bigint {
  if (a === 0n) return a;
  let root = 1n << BigInt((lengthOf(a) + BITS + 2) >> 1);
  for (let next; (next = (root + div(a, root)) / 2n) < root;) root = next;
  return root;
}

/** Machin's formula, to enough bits to take whole turns out of any float64. */
const LONG_POINT = POINT + 1100n;
const arccot = (n: bigint) =>
  sum((1n << LONG_POINT) / n, (term, k) => (-term * (2n * k - 1n)) / (n * n * (2n * k + 1n)));
const LONG_PI = 16n * arccot(5n) - 4n * arccot(239n);
const PI = LONG_PI >> (LONG_POINT - POINT);
const SQRT_PI = sqrt(PI);

/** The series of atan, or with `sign` 1 of atanh. */
const arcSeries = (a: bigint, sign: bigint) =>
  sum(a, (term, k) => (sign * mul(mul(term, a), a) * (2n * k - 1n)) / (2n * k + 1n));
const LN2 = 2n * arcSeries(ONE / 3n, 1n);

function exp(a: bigint): Exact {
  return [sum(ONE, (term, k) => mul(term, a % LN2) / k), Number(a / LN2) - BITS];
}

function log([significand, exponent]: Exact): bigint {
  const length = lengthOf(significand);
  const m = significand << BigInt(BITS - length);
  return 2n * arcSeries(div(m - ONE, m + ONE), 1n) + BigInt(exponent + length) * LN2;
}

function sin(x: number, quarterTurns: bigint): bigint {
  const long = (fixed(x) << (LONG_POINT - POINT)) + (quarterTurns * LONG_PI) / 2n;
  const a = (long % (2n * LONG_PI)) >> (LONG_POINT - POINT);
  return sum(a, (term, k) => -mul(mul(term, a), a) / (2n * k * (2n * k + 1n)));
}

function atan2(y: bigint, x: bigint): bigint {
  if (y === 0n && x < 0n) return PI;
  if (4n * abs(y) < x) return arcSeries(div(y, x), -1n);
  return 2n * atan2(y, x + sqrt(mul(x, x) + mul(y, y)));
}

function erf(a: bigint): bigint {
  if (abs(a) > 8n * ONE) return a < 0n ? -ONE : ONE;
  const series = sum(a, (term, k) => (2n * mul(mul(term, a), a)) / (2n * k + 1n));
  return div(2n * series, mul(SQRT_PI, toFixed(exp(mul(a, a)))));
}

function erfc(a: bigint): Exact {
  if (a < 6n * ONE) return result(ONE - erf(a));
  // Laplace's continued fraction.
  let denominator = a;
  for (let k = 60n; k > 0n; k--) denominator = a + div((k * ONE) / 2n, denominator);
  const [significand, exponent] = exp(-mul(a, a));
  return [div(significand, mul(SQRT_PI, denominator)), exponent];
}

const expOf = (x: number) => toFixed(exp(fixed(x)));
const inverse = ([significand, exponent]: Exact): Exact => {
  const shift = BITS + lengthOf(significand);
  return [(1n << BigInt(shift)) / significand, -shift - exponent];
};
const leg = (x: number, sign: bigint) => sqrt(abs(mul(fixed(x), fixed(x)) + sign * ONE));

/** Each is good to far more than 53 bits for arguments of magnitude 2⁻⁹⁰ and up. */
export const ORACLE = {
  exp: (x) => exp(fixed(x)),
  expm1: (x) => result(expOf(x) - ONE),
  log: (x) => result(log(exact(x))),
  log1p: (x) => result(log(result(ONE + fixed(x)))),
  pow: (x, y) => exp(mul(log(exact(x)), fixed(y))),
  sigmoid: (x) => inverse(result(ONE + expOf(-x))),
  erf: (x) => result(erf(fixed(x))),
  erfc: (x) => erfc(fixed(x)),
  sin: (x) => result(sin(x, 0n)),
  cos: (x) => result(sin(x, 1n)),
  tan: (x) => result(div(sin(x, 0n), sin(x, 1n))),
  asin: (x) => result(atan2(fixed(x), leg(x, -1n))),
  acos: (x) => result(atan2(leg(x, -1n), fixed(x))),
  atan: (x) => result(atan2(fixed(x), ONE)),
  atan2: (y, x) => result(atan2(fixed(y), fixed(x))),
  sinh: (x) => result((expOf(x) - expOf(-x)) / 2n),
  cosh: (x) => result((expOf(x) + expOf(-x)) / 2n),
  tanh: (x) => result(div(expOf(x) - expOf(-x), expOf(x) + expOf(-x))),
  asinh: (x) => result(BigInt(Math.sign(x)) * log(result(abs(fixed(x)) + leg(x, 1n)))),
  acosh: (x) => result(log(result(fixed(x) + leg(x, -1n)))),
  atanh: (x) => result(log(result(div(ONE + fixed(x), ONE - fixed(x)))) / 2n),
} satisfies Record<string, (...args: number[]) => Exact>;

const FORMATS = {
  float32: { precision: 24, least: -149, overflow: 128 },
  float64: { precision: 53, least: -1074, overflow: 1024 },
};

/** How far `actual` is from `expected`, in units of the last place. */
export function ulpError(actual: number, expected: Exact, dtype: keyof typeof FORMATS): number {
  const { precision, least, overflow } = FORMATS[dtype];
  const top = expected[0] === 0n ? least : lengthOf(expected[0]) + expected[1];
  if (top > overflow) return actual === Number(expected[0]) * Infinity ? 0 : Infinity;
  if (!Number.isFinite(actual)) return Infinity;
  const unit = Math.max(top - precision, least);
  const scaled = ([significand, exponent]: Exact) => significand << BigInt(exponent - unit + 16);
  return Number(abs(scaled(exact(actual)) - scaled(expected))) / 2 ** 16;
}
