import { describe, expect, test } from "@jest/globals";
import { decodeHalf, encodeHalf } from "../../../src/abstract/half.js";
import * as tf from "../../../src/index.js";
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
function accuracyTable(dtype) {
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

const SPECIAL = [0, -0, Infinity, -Infinity, NaN];
const atLimits = (low, high) => (x) => (Math.abs(x) > 1e30 ? (x < 0 ? low : high) : undefined);

/** JavaScript's functions, where they follow C. */
const STANDARD = {
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  erf: (x) => atLimits(-1, 1)(x) ?? (Math.abs(x) < 1e-20 ? x * 1.1283791670955126 : x * Infinity),
  erfc: (x) => atLimits(2, 0)(x) ?? 1 - x,
  pow: (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
};

/** Runs a function's kernel on a list of arguments, or of lists of them. */
function run(name, dtype, calls) {
  const rows = calls.map((args) => [args].flat());
  const columns = rows[0].map((_, i) =>
    tf.tensor(
      rows.map((args) => args[i]),
      { dtype },
    ),
  );
  return tf[name](...columns).toArray();
}

const times = (length, make) => Array.from({ length }, (_, i) => make(i));

describe.each(["float32", "float64"] as const)("%s", (dtype) => {
  const round = dtype === "float32" ? Math.fround : Number;
  const [least, most] = dtype === "float32" ? [2 ** -149, 3.4e38] : [Number.MIN_VALUE, 1.79e308];

  test.each(Object.entries(accuracyTable(dtype)))("%s is accurate", (name, [bound, ...ranges]) => {
    const calls = ranges.flatMap((draw) => times(SAMPLES, () => [draw()].flat().map(round)));
    const errors = run(name, dtype, calls).map((actual, i) => ({
      args: calls[i],
      ulps: ulpError(actual, ORACLE[name](...calls[i]), dtype),
    }));
    expect(errors.filter(({ ulps }) => !(ulps <= bound))).toEqual([]);
  });

  test.each(Object.keys(ORACLE))("%s has C's special values", (name) => {
    const values = [...SPECIAL, least, -least, round(most), -round(most)];
    if (!name.startsWith("erf")) values.push(1, -1, 0.5, -0.5, 2, -2, 3, -3);
    const isBinary = ORACLE[name].length === 2;
    const calls = values.flatMap((x) => (isBinary ? values.map((y) => [x, y]) : [[x]]));
    const standard = STANDARD[name] ?? Math[name];
    const agree = (actual, expected) =>
      Object.is(actual, expected) ||
      (![...SPECIAL, 1, -1].includes(expected) && Math.abs(actual / expected - 1) < 1e-6);
    const results = run(name, dtype, calls);
    expect(calls.filter((args, i) => !agree(results[i], round(standard(...args))))).toEqual([]);
  });

  test("pow is exact where the result is a float", () => {
    const limit = dtype === "float32" ? 2n ** 24n : 2n ** 53n;
    const rows = [];
    for (let base = 2n; base < 40n; base++) {
      for (let n = 1n; base ** n <= limit; n++) rows.push([-base, n, (-base) ** n].map(Number));
      rows.push([base * base, 0.5, base].map(Number));
    }
    expect(
      run(
        "pow",
        dtype,
        rows.map(([x, y]) => [x, y]),
      ),
    ).toEqual(rows.map((row) => row[2]));
  });

  test.each([
    ["tanh", 20],
    ["erf", 6],
  ])("%s reaches 1 and never passes it", (name, end) => {
    expect(
      Math.max(
        ...run(
          name,
          dtype,
          times(20_000, (i) => (end * i) / 10_000),
        ),
      ),
    ).toBe(1);
    expect(run(name, dtype, [end, -end])).toEqual([1, -1]);
  });
});

test("float64 exp(1) is Math.E", () => {
  expect(run("exp", "float64", [1])).toEqual([Math.E]);
});

test("the float64 nearest to a multiple of π/2 keeps its digits", () => {
  const x = 6381956970095103 * 2 ** 797;
  expect(ulpError(run("cos", "float64", [x])[0], ORACLE.cos(x), "float64")).toBeLessThan(1);
});

describe.each(["float16", "bfloat16"] as const)("%s", (dtype) => {
  const values = times(2 ** 16, (bits) => decodeHalf(bits, dtype));

  test("every value widens exactly", () => {
    const widened = tf.tensor(values, { dtype }).cast("float32").dataSync();
    expect(values.filter((x, i) => !Object.is(widened[i], x))).toEqual([]);
  });

  test("ties and their neighbours round to the nearest even value", () => {
    const ties = values.slice(1).map((x, i) => (x + values[i]) / 2);
    const inputs = [...SPECIAL, 65519, 65520, 3.4e38, 1e-45]
      .concat(ties.flatMap((tie) => [tie, tie * (1 - 2 ** -23), tie * (1 + 2 ** -23)]))
      .map(Math.fround);
    const narrowed = tf.tensor(Float32Array.from(inputs)).cast(dtype).toArray();
    expect(inputs.filter((x, i) => !Object.is(narrowed[i], values[encodeHalf(x, dtype)]))).toEqual(
      [],
    );
  });
});
