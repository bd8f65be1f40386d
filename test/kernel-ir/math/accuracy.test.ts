import { describe, expect, test } from "@jest/globals";
import { decodeHalf, encodeHalf } from "../../../src/abstract/half.js";
import { expandMath } from "../../../src/kernel-ir/math/index.js";
import { apply, Scalar } from "../../../src/kernel-ir/scalar.js";
import { evaluator } from "./evaluate.js";
import { ORACLE, ulpError } from "./oracle.js";

const SAMPLES = Number(process.env.TRACEFN_MATH_SAMPLES ?? 100);

let seed = 1;
function random() {
  const draw = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  return draw() + (draw() - 0.5) / 2147483647;
}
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
    asin: [2, small, within(1), belowOne],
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

describe.each(["float32", "float64"] as const)("%s", (dtype) => {
  const round = dtype === "float32" ? Math.fround : Number;
  const [least, most] = dtype === "float32" ? [2 ** -149, 3.4e38] : [Number.MIN_VALUE, 1.79e308];
  const versionsOf = (name) => {
    const args = Array.from(
      { length: ORACLE[name].length },
      (_, i) => new Scalar("operand", dtype, [], i),
    );
    return [false, true].map((fused) => evaluator(expandMath(apply(name, ...args)), fused));
  };

  test.each(Object.entries(accuracyTable(dtype)))("%s is accurate", (name, [bound, ...ranges]) => {
    const versions = versionsOf(name);
    let worst = { error: 0, args: [] };
    for (let i = 0; i < SAMPLES * ranges.length; i++) {
      const args = [ranges[i % ranges.length]()].flat().map(round);
      const expected = ORACLE[name](...args);
      const error = Math.max(...versions.map((f) => ulpError(f(...args), expected, dtype)));
      if (error > worst.error) worst = { error, args };
    }
    expect(worst.error > bound ? worst : "within the bound").toBe("within the bound");
  });

  test.each(Object.keys(ORACLE))("%s has C's special values", (name) => {
    const values = [...SPECIAL, least, -least, round(most), -round(most)];
    if (!name.startsWith("erf")) values.push(1, -1, 0.5, -0.5, 2, -2, 3, -3);
    const isBinary = ORACLE[name].length === 2;
    const cases = values.flatMap((x) => (isBinary ? values.map((y) => [x, y]) : [[x]]));
    const agree = (actual, expected) =>
      Object.is(actual, expected) ||
      (![...SPECIAL, 1, -1].includes(expected) && Math.abs(actual / expected - 1) < 1e-6);
    for (const f of versionsOf(name)) {
      const standard = STANDARD[name] ?? Math[name];
      expect(cases.filter((args) => !agree(f(...args), round(standard(...args))))).toEqual([]);
    }
  });

  test("pow is exact where the result is a float", () => {
    const limit = dtype === "float32" ? 2n ** 24n : 2n ** 53n;
    for (const pow of versionsOf("pow")) {
      for (let base = 2n; base < 40n; base++) {
        for (let n = 1n; base ** n <= limit; n++) {
          expect(pow(-Number(base), Number(n))).toBe(Number((-base) ** n));
        }
        expect(pow(Number(base * base), 0.5)).toBe(Number(base));
      }
    }
  });

  test.each([
    ["tanh", 20],
    ["erf", 6],
  ])("%s reaches 1 and never passes it", (name, end) => {
    for (const f of versionsOf(name)) {
      expect(Math.max(...Array.from({ length: 2000 }, (_, i) => f((end * i) / 1000)))).toBe(1);
      expect([f(end), f(-end)]).toEqual([1, -1]);
    }
  });
});

test("the float64 nearest to a multiple of π/2 keeps its digits", () => {
  const cos = evaluator(expandMath(apply("cos", new Scalar("operand", "float64"))), false);
  const x = 6381956970095103 * 2 ** 797;
  expect(ulpError(cos(x), ORACLE.cos(x), "float64")).toBeLessThan(1);
});

describe.each(["float16", "bfloat16"] as const)("%s", (dtype) => {
  const cast = (from, to) => evaluator(expandMath(new Scalar("operand", from).cast(to)), false);
  const patterns = Array.from({ length: 2 ** 16 }, (_, bits) => bits);

  test("every value widens exactly", () => {
    const widen = cast(dtype, "float32");
    expect(patterns.filter((bits) => !Object.is(widen(bits), decodeHalf(bits, dtype)))).toEqual([]);
  });

  test("ties and their neighbours round to the nearest even value", () => {
    const narrow = cast("float32", dtype);
    const ties = patterns.map(
      (bits) => (decodeHalf(bits, dtype) + decodeHalf(bits + 1, dtype)) / 2,
    );
    const values = [...SPECIAL, 65519, 65520, 3.4e38, 1e-45]
      .concat(ties.flatMap((tie) => [tie, tie * (1 - 2 ** -23), tie * (1 + 2 ** -23)]))
      .map(Math.fround);
    const isRight = (x) =>
      Object.is(decodeHalf(narrow(x), dtype), decodeHalf(encodeHalf(x, dtype), dtype));
    expect(values.filter((x) => !isRight(x))).toEqual([]);
  });
});
