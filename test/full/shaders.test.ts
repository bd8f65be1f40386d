/** The WGSL of kernels and routines against the CPU, on each path that the sizes choose between. */
import { expect, test } from "@jest/globals";
import { DENSE, INTEGERS, isBigInt, isFloat, limitsOf } from "../../src/abstract/dtype.js";
import {
  assemble,
  callRoutine,
  constant,
  convert,
  lookup,
  map,
  reduce,
  scatter,
  uniform,
} from "../../src/kernel-ir/compute.js";
import * as pooling from "../../src/kernel-ir/pooling.js";
import { apply, type Scalar } from "../../src/kernel-ir/scalar.js";
import type { Value } from "../../src/kernel-ir/value.js";
import { iota, permute, region, reshape, slice } from "../../src/kernel-ir/views.js";
import { rowAddresses } from "../../src/ops/indexing/addresses.js";
import { bits, normal, truncatedNormal } from "../../src/ops/random/philox.js";
import { Refusal } from "../../src/webgpu/shaders/dispatch.js";
import {
  axis,
  below,
  convolutions,
  filled,
  floats,
  indices,
  product,
  random,
  small,
  times,
  withEpilogue,
} from "../support/shader-operands.js";
import { onShaders, type Row, testShaders } from "../support/shaders.js";

const FLOATS = [0, 0.5, 1, 1.5, 2.5, 3, 6, 0.1, 255.9, 65520, 1e-20, 3e38, Infinity]
  .concat(
    [2 ** 24, 2 ** 31, 2 ** 32, 2 ** 40, 2 ** 63, 2 ** 64].flatMap((x) => [x, x - x / 2 ** 24]),
  )
  .flatMap((x) => [x, -x])
  .concat(NaN);

function edgesOf(dtype) {
  if (isFloat(dtype)) return FLOATS;
  if (dtype === "bool") return [false, true];
  const [low, high] = limitsOf(dtype).map(BigInt);
  const drawn = times(12, () => (BigInt(below(2 ** 32)) ** 2n) >> BigInt(below(64)));
  const ties = [2n ** 24n + 1n, 2n ** 40n + 2n ** 16n, 2n ** 40n + 2n ** 16n + 1n];
  const all = [0n, 1n, 2n, 7n, 2n ** 32n, low, high, ...ties, ...drawn].flatMap((x) => [x, -x]);
  const span = high - low + 1n;
  return all
    .map((x) => low + ((((x - low) % span) + span) % span))
    .map(isBigInt(dtype) ? BigInt : Number);
}

const column = (values, dtype) => constant(values, dtype, [values.length, 1]);
const row = (values, dtype) => constant(values, dtype, [values.length]);

/** One shader, whose result has a layer for each expression: compiling is what takes the time. */
function layered(operands: Value[], build: (...args: Scalar[]) => Scalar[], count = 24) {
  return map([iota([count, 1, 1], 0), ...operands], (layer, ...args) =>
    build(...args).reduceRight(
      (rest, x, i) => layer.eq(i).select(x.cast(rest.dtype), rest),
      args[0],
    ),
  );
}

const comparisons = (a, b) => [a.eq(b), a.ne(b), a.lt(b), a.le(b)];
const withoutZeroSign = (x) => x.eq(0).select(0, x);

function integerPrimitives(dtype) {
  const edges = edgesOf(dtype);
  const width = limitsOf(dtype)[1].toString(2).length;
  return layered([column(edges, dtype), row(edges, dtype)], (a, b) => {
    const count = b.and(2 ** Math.ceil(Math.log2(width)) - 1);
    const binary = ["add", "sub", "mul", "div", "rem", "min", "max", "and", "or", "xor"];
    const unary = [a.neg(), a.abs(), a.not(), a.mulAdd(b, a), a.shl(count), a.shr(count)];
    return [...binary.map((op) => a[op](b)), ...unary, ...comparisons(a, b)];
  });
}

function floatPrimitives() {
  return layered([column(FLOATS, "float32"), row(FLOATS, "float32")], (a, b) => [
    ...["add", "sub", "mul", "rem"].map((op) => a[op](b)),
    ...["neg", "abs", "sqrt", "floor", "ceil", "trunc", "round"].map((op) => a[op]()),
    ...[a.min(b), a.max(b), a.max(0)].map(withoutZeroSign),
    ...comparisons(a, b),
    a.div(b),
    a.isNaN(),
  ]);
}

function temptingAlgebra() {
  return layered([column(FLOATS, "float32"), row(FLOATS, "float32")], (a, b) => [
    ...[a.mul(0), a.add(0), a.sub(a), a.div(a), a.add(a.neg()), a.add(b).sub(b), a.div(3)],
    ...[a.like(1).sub(a).add(1e-10), a.mul(a).sub(a.mul(a)), a.mul(1e30).mul(1e-30)],
    ...[a.mul(b.lt(1).cast("float32")), a.lt(b).not(), a.lt(b).select(a, b), a.lt(Infinity)],
    ...[a.like(3e38).mul(2), a.sqrt().mul(a.sqrt()), a.mul(0.1).add(b)],
  ]);
}

const STORED = DENSE.filter((dtype) => dtype !== "float64");
const SOME = ["bool", "int8", "uint16", "float32", "int64"] as const;

function castsFrom(dtype) {
  const x = row(edgesOf(dtype), dtype);
  const exact = (y) =>
    isFloat(y.dtype)
      ? y.cast("float32").isNaN().select(y.like(7), y).cast("float32").bitcast("int32")
      : y;
  const casts = (a) => STORED.map((to) => exact(a.cast(to)));
  return layered([uniform(0, "int64"), x], (_, a) => casts(a), STORED.length);
}

/** Pieces that share words with their neighbours. */
function interleaved(dtype) {
  const piece = (begin) => ({
    value: small([5, 7], dtype),
    target: region([5, 21], [0, begin], [5, 7], [1, 3]),
  });
  return assemble({ dtype, shape: [5, 21] }, [2, 0, 1].map(piece));
}

const sum = (...terms) => map(terms, (...xs) => xs.reduce((a, b) => a.add(b)));
const many = (count, shape) => times(count, () => floats(shape));

function rowScatter(combiner, dtype, [rows, width], count, draw = small) {
  const at = rowAddresses(indices([count], rows), [width]);
  return scatter(draw([rows, width], dtype), at, draw([count, width], dtype), combiner);
}

function scan(dtype, [outer, length, inner], options = {}) {
  const shape = [outer, length, inner];
  const settings = { combiner: "add", exclusive: false, reverse: false, ...options } as const;
  const routine = { name: "scan", dtype, outer, length, inner, ...settings } as const;
  return callRoutine(routine, [small(shape, dtype)], [{ dtype, shape }]);
}

function sort(dtype, [rows, length], k, descending) {
  const edges = edgesOf(dtype);
  const x = filled([rows, length], dtype, () =>
    random() < 0.5 ? edges[below(edges.length)] : below(99),
  );
  const outputs = [dtype, "int32"].map((type) => ({ dtype: type, shape: [rows, k] }));
  return callRoutine({ name: "sort", dtype, rows, length, k, descending }, [x], outputs);
}

function pools(dtype, channels) {
  const [y, x] = [axis(9, 3, 2, 1), axis(8, 2, 3, 0)];
  const [input, output] = ["input", "output"].map((side) => [2, y[side], x[side], channels]);
  const pool = { input, output, window: { batch: 2, y, x, channels } };
  const images = filled(input, dtype, () => (isFloat(dtype) && random() < 0.1 ? NaN : below(5)));
  const ofMaxima = [
    pooling.max(pool, images),
    pooling.maxGradient(pool, images, small(output, dtype)),
  ];
  if (!isFloat(dtype)) return ofMaxima;
  return [
    ...ofMaxima,
    pooling.average(pool, small(input)),
    pooling.averageGradient(pool, small(output)),
  ];
}

const depthwise = (channels, y, x) => convolutions(3, y, x, [channels, channels, channels]);

const ofRows = (combiner, x) =>
  reshape(reduce(combiner, x, [x.shape.length - 1]), x.shape.with(-1, 1));

/** The steps of a softmax, in arithmetic that is exact. Some values are needed afterwards too. */
function byRows(x) {
  const greatest = ofRows("max", x);
  const distances = map([x, greatest], (x, most) => most.sub(x).mul(x).add(1).mul(3));
  const total = map([ofRows("add", distances)], (sum) => sum.add(1).mul(2).sub(7).max(3));
  return [
    map([distances, total, small(x.shape.slice(-1), x.dtype)], (a, b, c) => a.sub(b).mul(c)),
    greatest,
  ];
}

/** A step that reads what other rows, or other columns, have stored must wait for them all. */
function acrossRows(read) {
  const x = small([96, 96]);
  const shifted = map([x, ofRows("max", x)], (x, most) => x.sub(most));
  return [shifted, sum(read(shifted), x)];
}

/** The counter carries into its high half. */
const STREAM = [
  uniform(0x123456789abcdefn, "uint64", [1]),
  row([2n ** 64n - 3n, 2n ** 32n - 1n], "uint64"),
] as const;

const each = (items, name, build): Row[] => items.map((x) => [`${name} ${x}`, () => build(x)]);

const ROWS: Row[] = [
  ...each(INTEGERS, "the primitives of", integerPrimitives),
  ["the primitives of float32", floatPrimitives],
  ["algebra that would change a value", temptingAlgebra],
  ...each(STORED, "casts from", castsFrom),
  ...each(SOME, "strided stores of", interleaved),
  ...each(SOME, "runs, and a ragged end, of", (dtype) =>
    map([small([2 ** 14 + 3], dtype)], (x) => x.max(x.like(1)).eq(x).select(x, 0)),
  ),
  [
    "runs beside operands that are broadcast, transposed and out of step",
    () =>
      sum(
        floats([132, 136]),
        floats([132, 1]),
        floats([136]),
        permute(floats([136, 132]), [1, 0]),
        slice(floats([133, 137]), [1, 1], [132, 136]),
        convert(iota([132, 136], 1), "float32"),
      ),
  ],
  [
    "a map in place, to another dtype",
    () => convert(reduce("add", small([2 ** 14, 2]), [1]), "int32"),
  ],
  [
    "a lookup of rows",
    () => lookup(small([50, 64], "int16"), rowAddresses(indices([300], 50), [64])),
  ],
  [
    "more buffers than a shader binds",
    () => [
      sum(...many(20, [5, 3])),
      reduce("max", sum(...many(9, [5, 3])), [1]),
      scatter(floats([4]), sum(...times(6, () => indices([9], 1))), sum(...many(6, [9])), "add"),
    ],
  ],
  ...each(
    [
      [1, 70_001],
      [3, 4096],
      [5000, 3],
      [300, 100],
    ],
    "sums of rows of",
    (shape) => reduce("add", small(shape), [1]),
  ),
  ...each(
    [
      [9000, 5],
      [500, 64],
      [3, 8000],
    ],
    "sums of columns of",
    (shape) => reduce("add", small(shape), [0]),
  ),
  ...each(SOME, "reductions of", (dtype) => [
    reduce("min", small([7, 90], dtype), [1]),
    reduce("add", small([40, 512], dtype), [0]),
  ]),
  [
    "extremes with NaN",
    () =>
      [0, 1].map((along) =>
        reduce(
          "max",
          filled([40, 50], "float32", (i) => (i % 499 ? -i : NaN)),
          [along],
        ),
      ),
  ],
  ...each(
    [
      [70, 10],
      [5, 3, 1001],
      [9, 4096],
    ],
    "steps that keep to rows of",
    (shape) => byRows(small(shape)),
  ),
  ...each(["int8", "int64"], "steps that keep to rows of", (dtype) =>
    byRows(small([130, 128], dtype)),
  ),
  ["rows that are read as columns", () => acrossRows((x) => permute(x, [1, 0]))],
  ["rows whose first element all others read", () => acrossRows((x) => slice(x, [0, 0], [96, 1]))],
  ["rows' sums that are read along a row", () => acrossRows((x) => reduce("add", x, [1]))],
  ["many short rows", () => sum(small([1024, 3]), small([3]))],
  [
    "more operands than a function takes",
    () => {
      const rows = small([260, 2], "int32");
      return sum(...times(260, (i) => slice(rows, [i, 0], [1, 2])));
    },
  ],
  ["colliding sums in the CPU's order", () => rowScatter("add", "float32", [20, 6], 700, floats)],
  ["70,000 updates of two elements", () => rowScatter("add", "float32", [2, 1], 70_000)],
  ["long stretches of colliding rows", () => rowScatter("add", "int64", [3, 5], 2500)],
  ["atomic sums", () => rowScatter("add", "int32", [9, 2], 500)],
  ...each(["min", "mul"], "a scatter with", (combiner) =>
    rowScatter(combiner, "int8", [30, 3], 50),
  ),
  ...each(["bool", "float32"], "the last update wins in", (dtype) =>
    rowScatter(null, dtype, [30, 3], 90),
  ),
  [
    "rows that overlap in part",
    () => scatter(floats([12]), sum(indices([9, 1], 8), iota([9, 4], 1)), floats([9, 4]), "add"),
  ],
  ["a short scan", () => scan("int32", [3, 20, 5], { combiner: "mul", exclusive: true })],
  ["a long scan", () => scan("float32", [1, 70_001, 1])],
  ["a long scan backward", () => scan("int64", [2, 300, 3], { reverse: true, exclusive: true })],
  ["a short sort", () => sort("int32", [5, 40], 40, true)],
  ["a long sort", () => sort("float32", [2, 4500], 4500, false)],
  [
    "the first of a long sort",
    () => [...sort("int64", [3, 1100], 5, true), ...sort("int64", [3, 1100], 100, true)],
  ],
  ["pools of odd channels", () => pools("float32", 3)],
  ["pools in runs, with an epilogue", () => pools("float32", 8).map(withEpilogue)],
  ["pools of int64", () => pools("int64", 4)],
  ["depthwise convolution", () => depthwise(3, axis(5, 2, 1, 0), axis(7, 3, 2, 2, 2))],
  [
    "depthwise convolution in runs, with an epilogue",
    () => depthwise(8, axis(17, 3, 2, 1), axis(16, 3, 1, 1)).map(withEpilogue),
  ],
  [
    "a ragged product with an epilogue",
    () => withEpilogue(product([37, 530, 70], { transposed: [true, false] })),
  ],
  [
    "a convolution's gradient, in runs and groups",
    () => convolutions(3, axis(11, 3, 1, 1), axis(12, 2, 1, 0, 2), [8, 16, 2])[1],
  ],
  [
    "random bits",
    () => [
      bits(STREAM, { dtype: "uint32", shape: [1001] }),
      bits(STREAM, { dtype: "uint64", shape: [64] }),
    ],
  ],
  [
    "normal numbers",
    () => [
      normal(STREAM, { dtype: "float32", shape: [4000] }),
      truncatedNormal(STREAM, { dtype: "float32", shape: [4001] }),
    ],
    4e-7,
  ],
];

testShaders(ROWS, [
  ["Dawn", "hardware"],
  ["Deno", "software"],
]);

test("float64 is refused, even inside an expression", () => {
  const widened = map([floats([3])], (x) => apply("sin", x.cast("float64")).cast("float32"));
  for (const value of [widened, small([3], "float64"), ...scan("float64", [1, 3, 1])]) {
    expect(() => onShaders([[sum(value, value)]])).toThrow(Refusal);
  }
});
