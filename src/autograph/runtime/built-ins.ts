/** The functions of JavaScript itself that would misread a symbolic value, written for one. */
import type { Tensor } from "../../abstract/tensor.js";
import * as ops from "../../ops/functions.js";
import { fromNumber } from "./bigints.js";
import { branch, overOptions, type Truth } from "./branch.js";
import { guardPrimitive } from "./contents.js";
import { checkIdentityIsKnown } from "./identity.js";
import { isWhole, MATH } from "./numbers.js";
import {
  asOperand,
  binary,
  logical,
  not,
  numberOf,
  sampleOf,
  stringOf,
  truthOf,
} from "./operators.js";
import { isUndecided, kindOf, Symbolic, tensorOf } from "./symbolic.js";

type Scalar = (...args: unknown[]) => unknown;

function ofNumber(test: (x: Tensor) => Tensor): Scalar {
  return (x) => kindOf(x) === "number" && new Symbolic(test(tensorOf(x)));
}

function isNaNValue(x: unknown): unknown {
  return binary("!==", x, x);
}

function sameValueZero(a: unknown, b: unknown): unknown {
  return logical("||", binary("===", a, b), () =>
    logical("&&", isNaNValue(a), () => isNaNValue(b)),
  );
}

function sameValue(a: unknown, b: unknown): unknown {
  if (kindOf(a) !== "number" || kindOf(b) !== "number") return binary("===", a, b);
  const [x, y] = [a, b].map((value) => binary("/", 1, value));
  return logical("&&", sameValueZero(a, b), () => sameValueZero(x, y));
}

function mathFunction(name: string): [unknown, Scalar] {
  const native = Math[name as "max"];
  const isVariadic = ["max", "min", "hypot"].includes(name);
  const converted: Scalar = (...args) => {
    // JavaScript's own error.
    if (args.some((arg) => kindOf(arg) === "bigint")) native(...(args.map(sampleOf) as number[]));
    const used = isVariadic ? args : Array.from({ length: native.length }, (_, i) => args[i]);
    return new Symbolic(MATH[name](...used.map(numberOf)));
  };
  return [native, converted];
}

const SCALAR_FUNCTIONS = new Map<unknown, Scalar>([
  ...Object.keys(MATH).map(mathFunction),
  [Number, (x) => new Symbolic(numberOf(x))],
  [Boolean, truthOf],
  [String, stringOf],
  [BigInt, (x) => (kindOf(x) === "bigint" ? x : new Symbolic(fromNumber(numberOf(x))))],
  [isNaN, (x) => new Symbolic(ops.isNan(numberOf(x)))],
  [isFinite, (x) => new Symbolic(ops.isFinite(numberOf(x)))],
  [Number.isNaN, ofNumber(ops.isNan)],
  [Number.isFinite, ofNumber(ops.isFinite)],
  [Number.isInteger, ofNumber(isWhole)],
  [Number.isSafeInteger, ofNumber((x) => isWhole(x).logicalAnd(x.abs().less(2 ** 53)))],
  [Object.is, sameValue],
  [Array.isArray, Array.isArray],
]);

export function isScalarFunction(fn: unknown): boolean {
  return SCALAR_FUNCTIONS.has(fn);
}

/** Those of them that take an object as it is. The others make a number of it. */
const TAKE_OBJECTS = new Set<unknown>([
  ...[Boolean, Object.is, Array.isArray],
  ...[Number.isNaN, Number.isFinite, Number.isInteger, Number.isSafeInteger],
]);

export function callScalar(fn: unknown, args: readonly unknown[]): unknown {
  if (fn === Object.is) checkIdentityIsKnown(args[0], args[1]);
  if (fn === String) guardPrimitive(args[0]);
  return overArguments(fn, fn === String || TAKE_OBJECTS.has(fn) ? args : args.map(asOperand));
}

/** Calls `fn` for each way that the unions among its arguments can turn out. */
function overArguments(fn: unknown, args: readonly unknown[], known = 0): unknown {
  if (!args.slice(known).some(isUndecided)) {
    return (args.some(isUndecided) ? SCALAR_FUNCTIONS.get(fn)! : (fn as Scalar))(...args);
  }
  return overOptions(args[known], (option) =>
    overArguments(fn, args.with(known, option), known + 1),
  );
}

/** What `hit` gives for the first of `indices` that passes `test`. Those after it are not tested. */
function search(
  indices: readonly number[],
  test: (index: number) => unknown,
  hit: (index: number) => unknown,
  miss: unknown,
): unknown {
  let isPending: Truth = true;
  let result = miss;
  for (const index of indices) {
    const passes = truthOf(logical("&&", isPending, () => test(index)));
    const before = result;
    result = branch(
      passes,
      () => hit(index),
      () => before,
    );
    isPending = logical("&&", isPending, () => not(passes)) as Truth;
    if (isPending === false) break;
  }
  return result;
}

/** `test` is the method's callback, and `sought` its argument. */
type Search = (items: unknown[], test: (index: number) => unknown, sought: unknown) => unknown;

const all = (items: unknown[]): number[] => [...items.keys()];
const present = (items: unknown[]): number[] => all(items).filter((index) => index in items);
const itself = (index: number): number => index;
const yes = (): boolean => true;

/** The methods of arrays that decide by a callback's result, or by equality. */
export const SEARCHES = new Map<unknown, Search>([
  [[].some, (items, test) => search(present(items), test, yes, false)],
  [[].every, (items, test) => not(search(present(items), (i) => not(test(i)), yes, false))],
  [[].find, (items, test) => search(all(items), test, (i) => items[i], undefined)],
  [[].findLast, (items, test) => search(all(items).reverse(), test, (i) => items[i], undefined)],
  [[].findIndex, (items, test) => search(all(items), test, itself, -1)],
  [[].findLastIndex, (items, test) => search(all(items).reverse(), test, itself, -1)],
  [[].includes, (items, _, x) => search(all(items), (i) => sameValueZero(items[i], x), yes, false)],
  [
    [].indexOf,
    (items, _, x) => search(present(items), (i) => binary("===", items[i], x), itself, -1),
  ],
]);
