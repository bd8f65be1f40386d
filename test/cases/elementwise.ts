import * as tf from "../../src/index.js";
import { call } from "../../src/ops/core/call.js";
import type { Case } from "../support/case.js";
import { ints, positive, sample } from "../support/data.js";

type Reference = (...elements: number[]) => number | boolean;

const raw =
  (op: string, attrs?) =>
  (...inputs: tf.Tensor[]) =>
    call(op, inputs, attrs);

/** A row for a public function or a raw op, checked against a function of JavaScript numbers. */
function row(
  name: string,
  reference: Reference,
  inputs: tf.Tensor[],
  fn = tf[name] ?? raw(name),
): Case {
  const columns = inputs.map((x) => [...x.dataSync()].map(Number));
  const want = columns[0].map((_, i) => reference(...columns.map((column) => column[i])));
  return { name: `${name} of ${inputs[0].dtype}`, fn, inputs, want };
}

const rows = (references: Record<string, Reference>, ...inputs: tf.Tensor[]) =>
  Object.entries(references).map(([name, reference]) => row(name, reference, inputs));

const reals = tf.tensor([-2.3, -0.7, 0.2, 1.4, 3.6, 6.8, -5.1]);
const others = tf.tensor([0.9, -1.6, -2.7, 0.3, -1.1, 2.5, 1.9]);
const dividends = ints([7, -7, 7, -7, 6, 0, -2147483648]);
const divisors = ints([2, 2, -2, -2, -3, 5, 3]);
const special = tf.tensor([0, 1, Infinity, -Infinity, NaN]);
const flags = [tf.tensor([true, true, false, false]), tf.tensor([true, false, true, false])];

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const [SELU_SCALE, SELU_DEPTH] = [1.0507009873554805, 1.7580993408473766];

const unaryOfNumbers = {
  ...{ neg: (x) => -x, abs: Math.abs, sign: Math.sign, round: Math.round },
  ...{ square: (x) => x * x, relu: (x) => Math.max(x, 0) },
  relu6: (x) => Math.min(Math.max(x, 0), 6),
};

const binaryOfNumbers = {
  ...{ add: (x, y) => x + y, Add: (x, y) => x + y, sub: (x, y) => x - y, mul: (x, y) => x * y },
  ...{ maximum: Math.max, minimum: Math.min, squaredDifference: (x, y) => (x - y) ** 2 },
  ...{ equal: (x, y) => x === y, less: (x, y) => x < y, lessEqual: (x, y) => x <= y },
  ...{ notEqual: (x, y) => x !== y, greater: (x, y) => x > y, greaterEqual: (x, y) => x >= y },
  ReluGrad: (dy, x) => (x > 0 ? dy : 0),
  Relu6Grad: (dy, x) => (x > 0 && x < 6 ? dy : 0),
};

const divisions = {
  floorDiv: (x, y) => Math.floor(x / y),
  floorMod: (x, y) => x - y * Math.floor(x / y),
  truncateDiv: (x, y) => Math.trunc(x / y),
  truncateMod: (x, y) => x % y,
  Mod: (x, y) => x % y,
};

const unaryOfFloats = {
  ...{ floor: Math.floor, ceil: Math.ceil, rint: Math.round, reciprocal: (x) => 1 / x },
  ...{ exp: Math.exp, expm1: Math.expm1, sin: Math.sin, cos: Math.cos, tan: Math.tan },
  ...{ atan: Math.atan, sinh: Math.sinh, cosh: Math.cosh, tanh: Math.tanh, asinh: Math.asinh },
  sigmoid,
  logSigmoid: (x) => Math.log(sigmoid(x)),
  silu: (x) => x * sigmoid(x),
  softplus: (x) => Math.log(1 + Math.exp(x)),
  softsign: (x) => x / (1 + Math.abs(x)),
  leakyRelu: (x) => (x > 0 ? x : 0.2 * x),
  elu: (x) => (x > 0 ? x : Math.expm1(x)),
  selu: (x) => (x > 0 ? SELU_SCALE * x : SELU_DEPTH * Math.expm1(x)),
};

const binaryOfFloats = {
  ...{ div: (x, y) => x / y, Div: (x, y) => x / y, divideNoNan: (x, y) => x / y },
  ...{ xdivy: (x, y) => x / y, multiplyNoNan: (x, y) => x * y, atan2: Math.atan2 },
  ReciprocalGrad: (y, dy) => -dy * y * y,
  SqrtGrad: (y, dy) => dy / (2 * y),
  RsqrtGrad: (y, dy) => (-dy * y ** 3) / 2,
  TanhGrad: (y, dy) => dy * (1 - y * y),
  SigmoidGrad: (y, dy) => dy * y * (1 - y),
  LeakyReluGrad: (dy, x) => (x > 0 ? dy : 0.2 * dy),
  EluGrad: (dy, y) => (y < 0 ? dy * (y + 1) : dy),
  SeluGrad: (dy, y) => dy * (y < 0 ? y + SELU_DEPTH : SELU_SCALE),
  SoftplusGrad: (dy, x) => dy * sigmoid(x),
  SoftsignGrad: (dy, x) => dy / (1 + Math.abs(x)) ** 2,
};

const bitwise = {
  ...{ bitwiseAnd: (x, y) => x & y, bitwiseOr: (x, y) => x | y, bitwiseXor: (x, y) => x ^ y },
  leftShift: (x, y) => x << Math.min(Math.max(y, 0), 31),
  rightShift: (x, y) => x >> Math.min(Math.max(y, 0), 31),
};

const families: Case[] = [
  ...rows({ ...unaryOfNumbers, ...unaryOfFloats }, reals),
  ...rows({ ...unaryOfNumbers, invert: (x) => ~x }, ints([-9, -1, 0, 4, 7])),
  ...rows(
    { sqrt: Math.sqrt, rsqrt: (x) => x ** -0.5, log: Math.log, log1p: Math.log1p },
    positive([7]),
  ),
  ...rows({ asin: Math.asin, acos: Math.acos, atanh: Math.atanh }, reals.div(8)),
  ...rows({ acosh: Math.acosh }, positive([7]).add(1)),
  ...rows({ isNan: Number.isNaN, isInf: (x) => Math.abs(x) === Infinity, isFinite }, special),
  ...rows({ ...binaryOfNumbers, ...divisions, ...binaryOfFloats }, reals, others),
  ...rows(binaryOfNumbers, ints([3, -4, 5, 0, 9]), ints([3, 2, -1, 7, 6])),
  ...rows({ ...divisions, Div: divisions.truncateDiv }, dividends, divisors),
  ...rows(bitwise, dividends, ints([1, 2, 31, 32, -1, 5, 100])),
  ...rows({ pow: Math.pow }, positive([7]), others),
  ...rows({ pow: Math.pow }, ints([2, -3, 0, -1, -1, 10]), ints([30, 5, 0, 1001, 2 ** 30, 9])),
  ...rows(
    { xlogy: (x, y) => x * Math.log(y), xlog1py: (x, y) => x * Math.log1p(y) },
    reals,
    positive([7]),
  ),
  ...rows({ logicalNot: (x) => !x }, flags[1]),
  ...rows(
    {
      logicalAnd: (x, y) => x + y === 2,
      logicalOr: (x, y) => x + y > 0,
      logicalXor: (x, y) => x !== y,
    },
    ...flags,
  ),
];

const zeros = tf.zeros([5]);
const guarded = (name: string, ...inputs: tf.Tensor[]): Case => ({
  name: `${name} gives 0 whatever the other side is`,
  fn: tf[name],
  inputs,
  want: [0, 0, 0, 0, 0],
  noGradient: "the inputs are not finite",
});

const matrix = tf.tensor([
  [-1, -2],
  [3, -4],
]);
const rounds = "rounding is a staircase";

export const cases: Case[] = [
  ...families,
  ...["multiplyNoNan", "divideNoNan"].map((name) => guarded(name, special, zeros)),
  ...["xdivy", "xlogy", "xlog1py"].map((name) => guarded(name, zeros, special)),
  { name: "erf", fn: tf.erf, inputs: [tf.tensor([-1, 0.5])], want: [-0.8427008, 0.5204999] },
  { name: "erfc", fn: tf.erfc, inputs: [tf.tensor([-1, 0.5])], want: [1.8427008, 0.4795001] },
  { name: "gelu", fn: tf.gelu, inputs: [tf.tensor([-1, 2])], want: [-0.1586553, 1.9544997] },
  {
    name: "approximate gelu",
    fn: (x) => x.gelu({ approximate: true }),
    inputs: [tf.tensor([-1, 2])],
    want: [-0.158808, 1.9545977],
  },
  {
    name: "leakyRelu with a slope above 1",
    fn: (x) => x.leakyRelu({ alpha: 2 }),
    inputs: [matrix],
    want: [
      [-2, -4],
      [3, -8],
    ],
  },
  {
    name: "prelu broadcasts alpha",
    fn: tf.prelu,
    inputs: [matrix, tf.tensor([[0.5], [0.25]])],
    want: [
      [-0.5, -1],
      [3, -1],
    ],
  },
  {
    name: "softplus far out",
    fn: tf.softplus,
    inputs: [tf.tensor([-200, 0, 200])],
    want: [0, Math.LN2, 200],
  },
  {
    name: "round takes halves to even",
    fn: tf.round,
    inputs: [tf.tensor([-2.5, -1.5, 0.5, 1.5, 2.5])],
    want: [-2, -2, 0, 2, 2],
    noGradient: rounds,
  },
  { name: "both sides broadcast", fn: tf.mul, inputs: [sample([3, 1, 5]), sample([2, 1])] },
  { name: "pow broadcasts", fn: tf.pow, inputs: [positive([3, 1]), sample([5])] },
  {
    name: "cube of a negative",
    fn: (x) => x.pow(3),
    inputs: [matrix],
    want: [
      [-1, -8],
      [27, -64],
    ],
  },
  {
    name: "int64 pow wraps",
    fn: tf.pow,
    inputs: [tf.tensor([3n]), tf.tensor([12345n])],
    want: [BigInt.asIntN(64, 3n ** 12345n)],
  },
  {
    name: "addN",
    fn: (x, y) => tf.addN([x, y, x]),
    inputs: [matrix, matrix],
    want: [
      [-3, -6],
      [9, -12],
    ],
  },
  {
    name: "where broadcasts",
    fn: tf.where,
    inputs: [tf.tensor([true, false]), matrix, tf.tensor(9)],
    want: [
      [-1, 9],
      [3, 9],
    ],
  },
  {
    name: "Select by rows",
    fn: raw("Select"),
    inputs: [tf.tensor([true, false]), matrix, matrix.neg()],
    want: [
      [-1, -2],
      [-3, 4],
    ],
  },
  {
    name: "Select by elements",
    fn: raw("Select"),
    inputs: [matrix.less(0), matrix.neg(), matrix],
    want: [
      [1, 2],
      [3, 4],
    ],
  },
  {
    name: "Select by a scalar",
    fn: raw("Select"),
    inputs: [tf.tensor(false), matrix, matrix.neg()],
    want: [
      [1, 2],
      [-3, 4],
    ],
  },
  {
    name: "clipByValue",
    fn: tf.clipByValue,
    inputs: [matrix, tf.tensor(-3), tf.tensor(2)],
    want: [
      [-1, -2],
      [2, -3],
    ],
  },
  {
    name: "clipByValue broadcasts",
    fn: (x, low) => x.clipByValue(low, 2),
    inputs: [matrix, tf.tensor([0, -3])],
    want: [
      [0, -2],
      [2, -3],
    ],
  },
  {
    name: "Equal of shapes that may differ, and do",
    fn: raw("Equal", { incompatible_shape_error: false }),
    inputs: [ints([1, 2]), ints([1, 2, 3])],
    want: false,
  },
  {
    name: "NotEqual of shapes that may differ, and broadcast",
    fn: raw("NotEqual", { incompatible_shape_error: false }),
    inputs: [ints([1, 2]), ints([2])],
    want: [true, false],
  },
  {
    name: "cast truncates",
    fn: (x) => x.cast("int8"),
    inputs: [reals],
    want: [-2, 0, 0, 1, 3, 6, -5],
  },
  { name: "cast wraps", fn: (x) => x.cast("uint8"), inputs: [ints([-1, 257])], want: [255, 1] },
  {
    name: "cast to bool",
    fn: (x) => x.cast("bool"),
    inputs: [special],
    want: [false, true, true, true, true],
  },
  {
    name: "cast between floats",
    fn: (x) => x.cast("float64"),
    inputs: [matrix],
    want: [
      [-1, -2],
      [3, -4],
    ],
  },
  {
    name: "Cast with Truncate",
    fn: (x) => call("Cast", [x], { DstT: "bfloat16", Truncate: true }).cast("float32"),
    inputs: [tf.tensor([1.999, -1.0059, NaN])],
    want: [1.9921875, -1, NaN],
    noGradient: rounds,
  },
];
