/**
 * Ops whose result has as many rows as the data decides. Each works in two steps: kernels find the
 * positions to keep, and once their number is read, other kernels make the result.
 */
import { INDICES } from "../../abstract/dtype.js";
import { api } from "../../abstract/public.js";
import { sizeOf, stridesOf } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import {
  callRoutine,
  constant,
  convert,
  lookup,
  map,
  reduce,
  scatter,
  uniform,
  wrappingDType,
} from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import { iota, reshape } from "../../kernel-ir/views.js";
import { concatenate, sliceAlong } from "../array/movement.js";
import type { IndexOptions } from "../array/shapes.js";
import { attr } from "../core/attr.js";
import { call, callMany, type TensorLike, toSizes, toTensor, toTensors } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { withRank } from "../core/shape-rules.js";
import { cast } from "../elementwise/cast.js";
import { gather } from "./gather.js";
import { slice } from "./slice.js";

const out_idx = attr.type(INDICES, "int32");

/** For each element of a bool vector, how many are true up to it, with it unless `exclusive`. */
function runningCount(flags: Value, exclusive: boolean): Value {
  const [counts, [length]] = [convert(flags, "int32"), flags.shape];
  const routine = {
    name: "scan",
    dtype: "int32",
    outer: 1,
    length,
    inner: 1,
    combiner: "add",
    exclusive,
    reverse: false,
  } as const;
  return callRoutine(routine, [counts], [counts])[0];
}

/** The positions where the bool vector is true, in a vector with room to spare, and their number. */
function compact(flags: Value): Value[] {
  const [length] = flags.shape;
  // The last slot takes all the positions that are not kept.
  const operands = [flags, runningCount(flags, true), uniform(length, "int32")];
  const slots = map(operands, (isKept, slot, spare) => isKept.select(slot, spare));
  return [
    scatter(uniform(0, "int32", [length + 1]), slots, iota([length], 0), null),
    reduce("add", convert(flags, "int32"), [0]),
  ];
}

/** The outputs of an op that starts with those of `compact`, and their shapes. */
const COMPACTED = { positions: "int32", count: "int32" };
const compactedShapes = (length: number): number[][] => [[length + 1], []];

/** Runs such an op, and cuts its positions to their number. */
function runCompacting(op: string, inputs: readonly Tensor[]): Tensor[] {
  const [positions, count, ...others] = callMany(op, inputs);
  return [slice(positions, [0], [count.item()]), ...others];
}

defineOp({
  name: "_Nonzero",
  inputs: { x: "T" },
  outputs: COMPACTED,
  infer: ([{ shape }]) => compactedShapes(sizeOf(shape)!),
  lower: ([x]) => compact(map([reshape(x, [sizeOf(x.shape)])], (element) => element.cast("bool"))),
});

defineOp({
  name: "_Unravel",
  inputs: { positions: "int32", shape: "int32" },
  outputs: { indices: "int64" },
  staticInputs: ["shape"],
  infer: ([positions, shape]) => [[...positions.shape!, ...shape.shape!]],
  lower([positions, sizes], { valuesOf }) {
    const strides = constant(stridesOf(valuesOf(1)), "int32", sizes.shape);
    const operands = [reshape(positions, [...positions.shape, 1]), strides, sizes];
    return [map(operands, (position, stride, size) => position.div(stride).rem(size))];
  },
});

defineOp({
  name: "Where",
  inputs: { input: "T" },
  outputs: { index: "int64" },
  infer: ([{ shape }]) => [[null, shape?.length ?? null]],
  run: ([x]) => [call("_Unravel", [...runCompacting("_Nonzero", [x]), shapeOf(x)])],
});

/** For each element of a vector, the position of the first that equals it. NaN equals nothing. */
function firstOccurrences(x: Value): Value {
  const { shape } = x;
  const [length] = shape;
  if (length === 0) return uniform(0, "int32", shape);
  // Any order brings equal elements together, so unsigned ones may wrap into signed ones.
  const dtype = wrappingDType(x.dtype);
  const keys = convert(x, dtype);
  const routine = { name: "sort", dtype, rows: 1, length, k: length, descending: false } as const;
  const [sorted, order] = callRoutine(routine, [keys], [keys, { dtype: "int32", shape }]);
  const neighbours = [0, 1].map((start) => sliceAlong(sorted, 0, start, length - 1));
  const differs = map(neighbours, (a, b) => a.ne(b));
  const group = runningCount(concatenate([uniform(false, "bool", [1]), differs], 0), false);
  const leaders = scatter(uniform(length, "int32", shape), group, order, "min");
  return scatter(uniform(0, "int32", shape), order, lookup(leaders, group), null);
}

defineOp({
  name: "_FirstOfEach",
  inputs: { x: "T" },
  outputs: { ...COMPACTED, idx: "int32" },
  infer: ([{ shape }]) => [...compactedShapes(sizeOf(shape)!), shape],
  lower([x]) {
    const first = firstOccurrences(x);
    const isFirst = map([first, iota(x.shape, 0)], (a, b) => a.eq(b));
    return [...compact(isFirst), lookup(runningCount(isFirst, true), first)];
  },
});

defineOp({
  name: "Unique",
  inputs: { x: "T" },
  outputs: { y: "T", idx: "out_idx" },
  attrs: { out_idx },
  infer: ([x]) => [[null], withRank(x, 1, "x")],
  run([x], attrs) {
    const [positions, indices] = runCompacting("_FirstOfEach", [x]);
    return [gather(x, positions), cast(indices, attrs.out_idx)];
  },
});

/**
 * The distinct elements of a vector in the order that they first occur, and for each element of
 * `x` its index among them. No NaN equals another.
 */
export const unique = api(
  "unique",
  "x, { dtype }",
  (x: TensorLike, { dtype }: IndexOptions = {}): { values: Tensor; indices: Tensor } => {
    const [values, indices] = callMany("Unique", [toTensor(x)], { out_idx: dtype });
    return { values, indices };
  },
);

defineOp({
  name: "_NotAmong",
  inputs: { x: "T", y: "T" },
  outputs: COMPACTED,
  infer: ([{ shape }]) => compactedShapes(sizeOf(shape)!),
  lower([x, y]) {
    const first = sliceAlong(firstOccurrences(concatenate([y, x], 0)), 0, y.shape[0], x.shape[0]);
    return compact(map([first, uniform(y.shape[0], "int32")], (position, end) => position.ge(end)));
  },
});

defineOp({
  name: "ListDiff",
  inputs: { x: "T", y: "T" },
  outputs: { out: "T", idx: "out_idx" },
  attrs: { out_idx },
  infer([x, y]) {
    withRank(x, 1, "x");
    withRank(y, 1, "y");
    return [[null], [null]];
  },
  run([x, y], attrs) {
    const [positions] = runCompacting("_NotAmong", [x, y]);
    return [gather(x, positions), cast(positions, attrs.out_idx)];
  },
  gradient: (dy, { inputs: [x], outputs: [, positions] }) => [
    () => call("UnsortedSegmentSum", [dy, positions, toSizes(x.dim(0))]),
  ],
});

/** The elements of the vector `x` that are not in the vector `y`, in order, and their indices. */
export const setdiff1d = api(
  "setdiff1d",
  "x, y, { dtype }",
  (
    x: TensorLike,
    y: TensorLike,
    { dtype }: IndexOptions = {},
  ): { values: Tensor; indices: Tensor } => {
    const [values, indices] = callMany("ListDiff", toTensors([x, y]), { out_idx: dtype });
    return { values, indices };
  },
);
