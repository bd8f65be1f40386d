/** WGSL functions that make the primitives behave as on the CPU. A shader gets those that it calls. */

/**
 * A compiler may assume that no float is NaN or infinite, and may regroup arithmetic. So special
 * values are told by their bits, and `pin` passes a result through a sum with a zero that the
 * compiler cannot see. Division and square roots may be some ULP off: where `fma` rounds only once,
 * it gives their exact residual, and one Newton step corrects them.
 */
const FLOATS = `
fn pin(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) + parameters.zero); }

fn magnitudeBits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffffu; }

fn isNotANumber(x: f32) -> bool { return magnitudeBits(x) > 0x7f800000u; }

fn isFiniteNotZero(x: f32) -> bool { return magnitudeBits(x) - 1u < 0x7f7fffffu; }

fn notANumber() -> f32 { return bitcast<f32>(0x7fc00000u + parameters.zero); }

fn withSignOf(x: f32, other: f32) -> f32 {
  return bitcast<f32>(magnitudeBits(x) | (bitcast<u32>(other) & 0x80000000u));
}

fn fmaRoundsOnce() -> bool {
  let x = pin(1.000244140625);
  return fma(x, x, pin(-1.00048828125)) > 0.0;
}

fn closerOf(rough: f32, residual: f32, corrected: f32, newResidual: f32) -> f32 {
  let isCloser = magnitudeBits(newResidual) < magnitudeBits(residual);
  return select(rough, corrected, fmaRoundsOnce() & isFiniteNotZero(corrected) & isCloser);
}

fn divideFloats(dividend: f32, divisor: f32) -> f32 {
  // The reciprocal of a greater divisor is subnormal.
  let scale = select(1.0, 0.25, magnitudeBits(divisor) > 0x7e800000u);
  let a = pin(dividend * scale);
  let b = pin(divisor * scale);
  let rough = pin(a / b);
  let residual = pin(fma(-rough, b, a));
  let corrected = pin(fma(residual, pin(1.0 / b), rough));
  return closerOf(rough, residual, corrected, fma(-corrected, b, a));
}

fn squareRoot(x: f32) -> f32 {
  let rough = pin(sqrt(x));
  let residual = pin(fma(-rough, rough, x));
  let corrected = pin(fma(residual, pin(0.5 * inverseSqrt(x)), rough));
  let root = closerOf(rough, residual, corrected, fma(-corrected, corrected, x));
  return select(select(x, root, isFiniteNotZero(x)), notANumber(), bitcast<u32>(x) > 0x80000000u);
}

fn significandAndExponent(magnitude: u32) -> vec2u {
  let exponent = max(magnitude >> 23u, 1u);
  return vec2u(magnitude - ((exponent - 1u) << 23u), exponent);
}

fn remainderOfFloats(x: f32, y: f32) -> f32 {
  if (magnitudeBits(x) >= 0x7f800000u || magnitudeBits(y) == 0u || isNotANumber(y)) {
    return notANumber();
  }
  if (magnitudeBits(x) < magnitudeBits(y)) { return x; }
  let a = significandAndExponent(magnitudeBits(x));
  let b = significandAndExponent(magnitudeBits(y));
  var rest = a.x % b.x;
  for (var left = a.y - b.y; left > 0u; left -= min(left, 8u)) {
    rest = (rest << min(left, 8u)) % b.x;
  }
  let shift = min(countLeadingZeros(rest) - 8u, b.y - 1u);
  let bits = select((rest << shift) + ((b.y - 1u - shift) << 23u), 0u, rest == 0u);
  return withSignOf(bitcast<f32>(bits), x);
}`;

/** As in WASM, a float that is out of range saturates, and NaN becomes 0. */
const CONVERSIONS = `
fn floatToUint32(x: f32) -> u32 {
  let bits = bitcast<u32>(x);
  return select(select(u32(x), 0xffffffffu, bits >= 0x4f800000u), 0u, bits > 0x7f800000u);
}

fn floatToInt32(x: f32) -> i32 {
  let limit = bitcast<i32>(0x7fffffffu + (bitcast<u32>(x) >> 31u));
  return select(select(i32(x), limit, magnitudeBits(x) >= 0x4f000000u), 0i, isNotANumber(x));
}

fn floatToUint64(x: f32) -> vec2u {
  let bits = bitcast<u32>(x);
  if (bits < 0x4f800000u || bits > 0x7f800000u) { return vec2u(floatToUint32(x), 0u); }
  if (bits >= 0x5f800000u) { return vec2u(0xffffffffu); }
  let parts = significandAndExponent(bits);
  return shiftLeft64(vec2u(parts.x, 0u), parts.y - 150u);
}

fn floatToInt64(x: f32) -> vec2u {
  let isNegative = bitcast<i32>(x) < 0i;
  let magnitude = floatToUint64(bitcast<f32>(magnitudeBits(x)));
  let limit = select(vec2u(0xffffffffu, 0x7fffffffu), vec2u(0u, 0x80000000u), isNegative);
  return select(negateIf64(magnitude, isNegative), limit, isNegative64(magnitude));
}

fn uint64ToFloat(x: vec2u) -> f32 {
  let dropped = 32u - countLeadingZeros(x.y);
  let kept = shiftRight64(x, dropped);
  // The lowest bit says whether any was dropped, so that the one rounding sees no false tie.
  let sticky = u32(any(shiftLeft64(kept, dropped) != x));
  return pin(pin(f32(kept.x | sticky)) * bitcast<f32>((127u + dropped) << 23u));
}

fn int64ToFloat(x: vec2u) -> f32 {
  return withSignOf(uint64ToFloat(abs64(x)), bitcast<f32>(x.y));
}`;

/** A divisor of 0 counts as 1. Signs are handled here, as drivers disagree about them. */
const INTEGERS = `
fn divideUint32(a: u32, b: u32) -> u32 { return a / max(b, 1u); }

fn remainderUint32(a: u32, b: u32) -> u32 { return a % max(b, 1u); }

fn negateIf32(x: u32, negates: bool) -> u32 { return select(x, 0u - x, negates); }

fn abs32(x: i32) -> u32 { return negateIf32(bitcast<u32>(x), x < 0i); }

fn divideInt32(a: i32, b: i32) -> i32 {
  return bitcast<i32>(negateIf32(divideUint32(abs32(a), abs32(b)), (a ^ b) < 0i));
}

fn remainderInt32(a: i32, b: i32) -> i32 {
  return bitcast<i32>(negateIf32(remainderUint32(abs32(a), abs32(b)), a < 0i));
}

fn wholeProduct(a: u32, b: u32) -> vec2u {
  let lower = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let upper = (a & 0xffffu) * (b >> 16u) + (lower & 0xffffu);
  return vec2u(a * b, (a >> 16u) * (b >> 16u) + (lower >> 16u) + (upper >> 16u));
}`;

const PAIRS = `
fn extend64(x: i32) -> vec2u { return vec2u(bitcast<u32>(x), bitcast<u32>(x >> 31u)); }

fn add64(a: vec2u, b: vec2u) -> vec2u { return a + b + vec2u(0u, u32(a.x + b.x < a.x)); }

fn subtract64(a: vec2u, b: vec2u) -> vec2u { return a - b - vec2u(0u, u32(a.x < b.x)); }

fn multiply64(a: vec2u, b: vec2u) -> vec2u {
  return wholeProduct(a.x, b.x) + vec2u(0u, a.x * b.y + a.y * b.x);
}

fn isNegative64(x: vec2u) -> bool { return x.y >= 0x80000000u; }

fn negateIf64(x: vec2u, negates: bool) -> vec2u {
  return select(x, subtract64(vec2u(), x), negates);
}

fn abs64(x: vec2u) -> vec2u { return negateIf64(x, isNegative64(x)); }

fn lessUint64(a: vec2u, b: vec2u) -> bool { return select((a.y < b.y), (a.x < b.x), a.y == b.y); }

fn lessInt64(a: vec2u, b: vec2u) -> bool {
  return lessUint64(a ^ vec2u(0u, 0x80000000u), b ^ vec2u(0u, 0x80000000u));
}

fn shiftLeft64(x: vec2u, count: u32) -> vec2u {
  let n = count & 31u;
  let near = vec2u(x.x << n, (x.y << n) | ((x.x >> 1u) >> (31u - n)));
  return select(near, vec2u(0u, near.x), (count & 32u) != 0u);
}

fn shiftRight64(x: vec2u, count: u32) -> vec2u {
  let n = count & 31u;
  let near = vec2u((x.x >> n) | ((x.y << 1u) << (31u - n)), x.y >> n);
  return select(near, vec2u(near.y, 0u), (count & 32u) != 0u);
}

fn shiftRightSigned64(x: vec2u, count: u32) -> vec2u {
  let signs = vec2u(0u - (x.y >> 31u));
  return shiftRight64(x ^ signs, count) ^ signs;
}

fn leadingZeros64(x: vec2u) -> u32 {
  return select(countLeadingZeros(x.y), 32u + countLeadingZeros(x.x), x.y == 0u);
}

fn quotientAndRemainder64(a: vec2u, b: vec2u) -> vec4u {
  if (all(b == vec2u())) { return vec4u(a, 0u, 0u); }
  if ((a.y | b.y) == 0u) { return vec4u(a.x / b.x, 0u, a.x % b.x, 0u); }
  var quotient = vec2u();
  var rest = a;
  for (var bit = i32(leadingZeros64(b)) - i32(leadingZeros64(a)); bit >= 0i; bit--) {
    let part = shiftLeft64(b, u32(bit));
    let fits = !lessUint64(rest, part);
    rest = select(rest, subtract64(rest, part), fits);
    quotient = shiftLeft64(quotient, 1u) | vec2u(u32(fits), 0u);
  }
  return vec4u(quotient, rest);
}

fn divideUint64(a: vec2u, b: vec2u) -> vec2u { return quotientAndRemainder64(a, b).xy; }

fn remainderUint64(a: vec2u, b: vec2u) -> vec2u { return quotientAndRemainder64(a, b).zw; }

fn divideInt64(a: vec2u, b: vec2u) -> vec2u {
  return negateIf64(divideUint64(abs64(a), abs64(b)), isNegative64(a ^ b));
}

fn remainderInt64(a: vec2u, b: vec2u) -> vec2u {
  return negateIf64(remainderUint64(abs64(a), abs64(b)), isNegative64(a));
}`;

const FUNCTIONS = new Map(
  [FLOATS, CONVERSIONS, INTEGERS, PAIRS]
    .flatMap((group) => group.trim().split("\n\n"))
    .map((text) => [/^fn (\w+)/.exec(text)![1], text]),
);

/** The functions that `code` calls, and those that they call. */
export function libraryFor(code: string): string[] {
  const needed = new Set<string>();
  const visit = (text: string): void => {
    for (const [, name] of text.matchAll(/\b(\w+)\(/g)) {
      const callee = FUNCTIONS.get(name);
      if (callee === undefined || needed.has(callee)) continue;
      needed.add(callee);
      visit(callee);
    }
  };
  visit(code);
  return [...needed];
}
