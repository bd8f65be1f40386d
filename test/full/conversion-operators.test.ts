/** JavaScript itself is the oracle for what its operators make of symbolic values. */
import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { evaluate, expectSame } from "../autograph/support.js";

// prettier-ignore
const NUMBERS = [
  0, -0, 1, -1, 0.5, -0.5, 0.49999999999999994, 2.5, -7, 8, 33, 1000, 2 ** 31, -(2 ** 32) - 3,
  2 ** 53 + 2, 1e300, 5e-324, Infinity, -Infinity, NaN,
];
const pairsOf = (values, dtype) =>
  values.flatMap((a) => values.map((b) => [a, b].map((value) => tf.tensor(value, { dtype }))));
const of = (expressions) =>
  `(x, y) => { let a = x.item(), b = y.item(); return [${expressions.join(", ")}]; }`;
const between = (operators: string) => operators.split(" ").map((operator) => `a ${operator} b`);
const COMPARISONS = between("< <= > >= == != === !== && || ??");

test("numbers", () => {
  const functions = [
    ..."abs ceil floor round trunc sign fround clz32 sqrt"
      .split(" ")
      .map((name) => `Math.${name}(a)`),
    ..."Math.min Math.max Math.imul Object.is".split(" ").map((name) => `${name}(a, b)`),
    ..."isNaN isFinite isInteger isSafeInteger".split(" ").map((name) => `Number.${name}(a)`),
  ];
  const mixed = [
    "a + true",
    "a * '2'",
    "a == '1'",
    "a < null",
    "a - undefined",
    "(a > 0) + (b > 0)",
    "(a > 0) == b",
  ];
  const unary = ["-a", "~a", "!a", "Boolean(a)", "a++", "--b"];
  const operators = between("+ - * / % & | ^ << >> >>>");
  expectSame(
    of([...operators, ...COMPARISONS, ...functions, ...mixed, ...unary]),
    pairsOf(NUMBERS, "float64"),
  );
});

test("the functions that round agree to the last digits, and exactly at special values", () => {
  const names =
    "exp expm1 log log1p log2 log10 cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh";
  const expressions = [
    ...names.split(" ").map((name) => `Math.${name}(a)`),
    "a ** b",
    "Math.atan2(a, b)",
    "Math.hypot(a, b)",
  ];
  const f = evaluate(of(expressions));
  const traced = tf.trace(f);
  const wrong = pairsOf(NUMBERS, "float64").flatMap((args) => {
    const [expected, actual] = [f(...args), traced(...args)];
    const isClose = (i) =>
      Object.is(expected[i], actual[i]) || Math.abs(actual[i] / expected[i] - 1) < 1e-15;
    return expressions.flatMap((text, i) =>
      isClose(i) ? [] : `${text} at ${args.map((x) => x.item())}: ${actual[i]}`,
    );
  });
  expect(wrong).toEqual([]);
});

test("whole powers and their logarithms are whole", () => {
  const inputs = [2, 3, 5, 7, 15].map((n) => [tf.tensor(n), tf.tensor(10)]);
  expectSame(
    of([
      "2 ** a",
      "b ** a",
      "3 ** a",
      "Math.log2(2 ** a)",
      "Math.log10(b ** a)",
      "Math.cbrt(a ** 3)",
    ]),
    inputs,
  );
});

test("bigints", () => {
  const others = [
    "b ? a / b : 0n",
    "b ? a % b : 0n",
    "a << b % 9n",
    "a >> (b & 127n)",
    "a ** (b & 1n)",
    "-a",
    "~a",
    "Number(a)",
    "a > 2.5",
    "a == 2 ** 53",
    "BigInt(Number(a % 9n))",
    "a++",
  ];
  const values = [0n, 1n, -1n, 7n, -20n, 2n ** 53n + 1n];
  expectSame(
    of([...between("+ - & | ^"), "a * (b % 99n)", ...COMPARISONS, ...others]),
    pairsOf(values, "int64"),
  );
});

test.each([
  ["a * a", 2n ** 32n, /64 bits/],
  ["a + a", 2n ** 62n, /64 bits/],
  ["a / -1n", -(2n ** 63n), /64 bits/],
  ["1n / a", 0n, /Division by zero/],
  ["a + 1", 0n, /Cannot mix BigInt/],
])("%s fails for %s rather than wrap", (expression, value, message) => {
  const f = tf.trace(evaluate(of([expression])));
  expect(() => f(tf.tensor(value), tf.tensor(0))).toThrow(message);
});
