/** What the math functions must achieve on every device, and the arguments that show it. */
import { randomStream } from "../../support/data.js";
import { ORACLE, ulpError } from "./oracle.js";

/**
 * Draws from each range. After changing an algorithm raise it, and run with fused multiply-add too,
 * which Node 20 has only under --experimental-wasm-relaxed-simd.
 */
const SAMPLES = Number(process.env.TRACEFN_MATH_SAMPLES ?? 60);

const stream = randomStream(1);
const random = () => stream() + stream() / 2 ** 32;
const between = (low, high) => () => low + (high - low) * random();
const binades = (low, high) => () => 2 ** Math.floor(between(low, high)()) * (1 + random());
const signed = (draw) => () => (random() < 0.5 ? -draw() : draw());
const offset = (origin, draw) => () => origin + draw();
const within = (limit) => between(-limit, limit);

/** For each function its greatest error in ULP, then the ranges to draw its arguments from. */
export function accuracyTable(dtype) {
  const [least, most, precision] = dtype === "float32" ? [-149, 128, 23] : [-1074, 1024, 52];
  const small = signed(binades(-60, 0));
  const large = binades(0, most);
  const positive = binades(least, most);
  const nearZero = binades(-precision, -1);
  const nearOne = offset(1, signed(nearZero));
  const belowOne = signed(() => 1 - nearZero());
  const underflow = between((least - 2) * Math.LN2, (least + precision + 2) * Math.LN2);
  const overflow = offset(most * Math.LN2, within(2));
  const exponents = [small, within(2), within(40), within(most * Math.LN2), underflow, overflow];
  const nearAxis = () => (Math.ceil(binades(0, 24)()) * Math.PI) / 2;
  const angles = [small, within(7), within(2 ** 21), signed(large), nearAxis];
  const powers = (drawBase) => () => {
    const base = drawBase();
    return [base, between(least - 2, most + 2)() / Math.log2(base)];
  };
  const pairs = (first, second) => () => [first(), second()];
  const moderate = signed(binades(-40, 40));
  return {
    exp: [2.5, ...exponents],
    expm1: [2, ...exponents],
    sigmoid: [2.5, ...exponents],
    log: [1.5, positive, between(0, 4), nearOne, binades(least, least + precision)],
    log1p: [1.5, small, between(-1, 3), large, belowOne],
    pow: [
      1.5,
      pairs(between(0, 9), within(9)),
      ...[positive, between(0.5, 2), nearOne].map(powers),
    ],
    erf: [2.8, small, within(1), within(7)],
    erfc: [2, small, within(1), within(7), between(9, 10.5), between(6, 28)],
    sin: [1, ...angles],
    cos: [1, ...angles],
    tan: [1.5, ...angles],
    asin: [2.1, small, within(1), belowOne],
    acos: [1.5, small, within(1), belowOne],
    atan: [2, small, within(3), signed(large)],
    atan2: [2, pairs(within(1), within(1)), pairs(moderate, moderate)],
    sinh: [2, ...exponents],
    cosh: [2, ...exponents],
    tanh: [2.8, small, within(1), within(4), within(22)],
    asinh: [2, small, within(3), moderate, signed(large)],
    acosh: [2.5, offset(1, nearZero), between(1, 4), large],
    atanh: [2, small, within(1), belowOne],
  };
}

export const SPECIAL = [0, -0, Infinity, -Infinity, NaN];
const atLimits = (low, high) => (x) => (Math.abs(x) > 1e30 ? (x < 0 ? low : high) : undefined);

/** JavaScript's functions, where they follow C. */
const STANDARD = {
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  erf: (x) => atLimits(-1, 1)(x) ?? (Math.abs(x) < 1e-20 ? x * 1.1283791670955126 : x * Infinity),
  erfc: (x) => atLimits(2, 0)(x) ?? 1 - x,
  pow: (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
};

export const times = (length, make) => Array.from({ length }, (_, i) => make(i));

const rounderOf = (dtype) => (dtype === "float32" ? Math.fround : Number);

/** Lists of arguments, from each of the ranges. */
export function drawCalls(ranges, dtype) {
  return ranges.flatMap((draw) => times(SAMPLES, () => [draw()].flat().map(rounderOf(dtype))));
}

/** The calls whose results are more than `bound` ULP off. */
export function inaccurate(name, dtype, bound, calls, results) {
  return calls
    .map((args, i) => ({ args, ulps: ulpError(results[i], ORACLE[name](...args), dtype) }))
    .filter(({ ulps }) => !(ulps <= bound));
}

/** Lists of arguments at the edges, with `least` as the least positive one. */
export function specialCalls(name, dtype, least) {
  const most = dtype === "float32" ? Math.fround(3.4e38) : 1.79e308;
  const values = [...SPECIAL, least, -least, most, -most];
  if (!name.startsWith("erf")) values.push(1, -1, 0.5, -0.5, 2, -2, 3, -3);
  const isBinary = ORACLE[name].length === 2;
  return values.flatMap((x) => (isBinary ? values.map((y) => [x, y]) : [[x]]));
}

export function standardValue(name, dtype, args) {
  return rounderOf(dtype)((STANDARD[name] ?? Math[name])(...args));
}

export function agree(actual, expected) {
  if (Object.is(actual, expected)) return true;
  return ![...SPECIAL, 1, -1].includes(expected) && Math.abs(actual / expected - 1) < 1e-6;
}
