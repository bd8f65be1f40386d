/** Each scalar operation in JavaScript. A bool is 0 or 1, and a 16-bit float is its bits. */
import {
  type DenseDType,
  isBigInt,
  isFloat,
  isHalf,
  limitsOf,
  STORAGE_ARRAYS,
} from "../../abstract/dtype.js";
import { decodeHalf, encodeHalf } from "../../abstract/half.js";
import type { Scalar, ScalarOp } from "../../kernel-ir/scalar.js";

/** A bigint for the 64-bit integers. The operators take both kinds, which no type can say. */
export type Element = number;

export type Operation = (a: Element, b: Element, c: Element) => Element | boolean;

const SQRT_PI = Math.sqrt(Math.PI);
/** Below this `erf` is summed as a series, and above it `erfc` as a continued fraction. */
const ERF_SPLIT = 1;

function erf(x: number): number {
  if (!(Math.abs(x) < ERF_SPLIT)) return Math.sign(x) * (1 - erfc(Math.abs(x)));
  let sum = 1;
  for (let n = 24; n > 0; n--) sum = 1 + (sum * 2 * x * x) / (2 * n + 1);
  return (2 * x * sum * Math.exp(-x * x)) / SQRT_PI;
}

function erfc(x: number): number {
  if (x < ERF_SPLIT) return 1 - erf(x);
  let fraction = x;
  for (let n = 256; n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / SQRT_PI / fraction;
}

const OPERATIONS: Partial<Record<ScalarOp, Operation>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
  mulAdd: (a, b, c) => a * b + c,
  neg: (a) => -a,
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a) => ~a,
  shl: (a, b) => a << b,
  shr: (a, b) => a >> b,
  select: (a, b, c) => (a ? b : c),
  selectRare: (a, b, c) => (a ? b : c),
  round: (a) => (Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a)),
  pow: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b),
  sigmoid: (a) => (a < 0 ? Math.exp(a) / (1 + Math.exp(a)) : 1 / (1 + Math.exp(-a))),
  erf,
  erfc,
};

const same: Operation = (a) => a;

/** Where integers differ. */
const ON_INTEGERS: typeof OPERATIONS = {
  div: (a, b) => (b ? a / b : a),
  rem: (a, b) => (b ? a % b : b),
  abs: (a) => (a < 0 ? -a : a),
  min: (a, b) => (b < a ? b : a),
  max: (a, b) => (a < b ? b : a),
  ...{ floor: same, ceil: same, trunc: same, round: same },
};

/** Where a double would round a product, or take a uint32's top bit for a sign. */
const ON_WORDS: typeof OPERATIONS = {
  mul: Math.imul,
  mulAdd: (a, b, c) => Math.imul(a, b) + c,
  shr: (a, b) => (a < 0 ? a >> b : a >>> b),
};

function castOf(from: DenseDType, to: DenseDType): Operation {
  if (isHalf(from)) {
    const onward = castOf("float32", to);
    return (a) => onward(decodeHalf(a, from), 0, 0);
  }
  if (to === "bool") return (a) => Number(a) !== 0;
  if (isHalf(to)) return (a) => encodeHalf(Math.fround(Number(a)), to);
  if (isFloat(to)) return Number;
  const [low, high] = limitsOf(isBigInt(to) || to === "uint32" ? to : "int32") as number[];
  const whole: Operation = isFloat(from)
    ? (a) => (a < low ? low : a > high ? high : Math.trunc(a) || 0)
    : same;
  return (a) => {
    const value = BigInt(whole(a, 0, 0));
    return (isBigInt(to) ? value : Number(BigInt.asIntN(32, value))) as Element;
  };
}

export function elementsOf(dtype: DenseDType, buffer: ArrayBufferLike): Element[] {
  const Elements = STORAGE_ARRAYS[dtype];
  const length = buffer.byteLength / Elements.BYTES_PER_ELEMENT;
  return new Elements(buffer as ArrayBuffer, 0, length) as unknown as Element[];
}

function unrounded({ op, dtype, args }: Scalar): Operation {
  if (op === "cast") return castOf(args[0].dtype, dtype);
  if (op === "not" && dtype === "bool") return (a) => !a;
  const exact = isFloat(dtype) ? undefined : (!isBigInt(dtype) && ON_WORDS[op]) || ON_INTEGERS[op];
  const operation = exact ?? OPERATIONS[op];
  if (operation) return operation;
  const builtIn = Math[op as "max"];
  return args.length > 1 ? (a, b) => builtIn(a, b) : (a) => builtIn(a);
}

/** What a node that is no leaf makes of its arguments. Storing the result rounds or wraps it. */
export function operationOf(node: Scalar): (a: Element, b: Element, c: Element) => Element {
  const buffer = new ArrayBuffer(8);
  const result = elementsOf(node.dtype, buffer);
  const isBitcast = node.op === "bitcast";
  const stored = isBitcast ? elementsOf(node.args[0].dtype, buffer) : result;
  const operation = isBitcast ? same : unrounded(node);
  return (a, b, c) => {
    stored[0] = operation(a, b, c) as Element;
    return result[0];
  };
}
