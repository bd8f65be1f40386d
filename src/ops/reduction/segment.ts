/** Reductions of the rows that share an id. */
import { type DenseDType, INDICES, NUMBERS } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { mergeShapes, type Shape, sizeOf } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { identityOf, map, scatter, uniform } from "../../kernel-ir/compute.js";
import type { Combiner, Value } from "../../kernel-ir/value.js";
import { reshape, slice } from "../../kernel-ir/views.js";
import { ranked, unfold } from "../core/batching.js";
import { call, type Size, type TensorLike, toIndices, toSizes, toTensor } from "../core/call.js";
import { checkedIndices } from "../core/indices.js";
import { defineOp, type Lowering } from "../core/op.js";
import { exampleNumbers, moveAxis, type Operand } from "../core/operand.js";
import { scalarValue, withRank, withRankAtLeast } from "../core/shape-rules.js";
import { add, maximum } from "../elementwise/arithmetic.js";
import { cast } from "../elementwise/cast.js";
import { where } from "../elementwise/select.js";
import { rowAddresses } from "../indexing/addresses.js";
import { max } from "./reductions.js";
import { segmentGradient, type SegmentKind } from "./segment-gradients.js";

const COMBINERS = { Sum: "add", Mean: "add", Prod: "mul", Max: "max", Min: "min" } as const;

const GREATEST_FINITE: Partial<Record<DenseDType, number>> = {
  float16: 65504,
  bfloat16: (2 - 2 ** -7) * 2 ** 127,
  float32: (2 - 2 ** -23) * 2 ** 127,
  float64: Number.MAX_VALUE,
};

/** What TensorFlow starts an unsorted segment from: never an infinity. */
function finiteIdentity(combiner: Combiner, dtype: DenseDType): number | bigint {
  const identity = identityOf(combiner, dtype);
  const isFinite = Number.isFinite(Number(identity));
  return isFinite ? identity : Math.sign(Number(identity)) * GREATEST_FINITE[dtype]!;
}

/** Gives `x` trailing axes of size 1, so that it broadcasts along the rows of `shape`. */
function alongRows(x: Value, shape: Shape): Value {
  return reshape(
    x,
    shape.map((_, axis) => x.shape[axis] ?? 1),
  );
}

/** Gives each example `count` segments of its own. An id that is out of range stays so. */
function batchedIds(ids: Operand, count: Tensor, size: Size): Tensor {
  const [own, limit] = [ids.stacked(size), count].map((x) => x.cast("int64"));
  const skipped = where(own.less(limit), exampleNumbers(size, ids.rank), toSizes(size));
  return where(own.less(0), own, own.add(skipped.cast("int64").mul(limit)));
}

function unsortedSegments(
  kind: Exclude<SegmentKind, "Mean">,
): (data: TensorLike, ids: TensorLike, count: Size) => Tensor {
  const [name, combiner] = [`UnsortedSegment${kind}`, COMBINERS[kind]];
  defineOp({
    name,
    inputs: { data: "T", segment_ids: "Tindices", num_segments: "Tnumsegments" },
    outputs: { output: "T" },
    types: { T: NUMBERS, Tindices: ["int16", ...INDICES], Tnumsegments: INDICES },
    staticInputs: ["num_segments"],
    infer([{ shape }, ids, segments]) {
      const count = scalarValue(segments, "the number of segments");
      if (count !== null && count < 0) throw invalid(`the number of segments is ${count}.`);
      if (shape === null || ids.shape === null) return [null];
      const rank = ids.shape.length;
      mergeShapes(shape.slice(0, rank), ids.shape, "the data's leading sizes and the ids' shape");
      return [[count, ...shape.slice(rank)]];
    },
    lower([data, ids], lowering) {
      const [{ dtype, shape }] = lowering.outputs;
      const [count, ...row] = shape;
      const empty = uniform(finiteIdentity(combiner, dtype), dtype, shape);
      if (sizeOf(data.shape) === 0) return [empty];
      // Counted from 1, so that 0 stands for every negative id.
      const numbers = checkedIndices(
        lowering,
        map([ids], (id) => id.max(-1).add(1)),
        {
          input: 1,
          limit: count + 1,
          within: `${count} segments`,
        },
      );
      const neutral = uniform(identityOf(combiner, dtype), dtype);
      const kept = map([alongRows(numbers, data.shape), data, neutral], (number, x, otherwise) =>
        number.eq(0).select(otherwise, x),
      );
      const rows = map([numbers], (number) => number.sub(1).max(0));
      return [scatter(empty, rowAddresses(rows, row), kept, combiner)];
    },
    gradient: (dy, backward) => [() => segmentGradient("UnsortedSegment", kind, dy, backward)],
    batch: ranked(([data, ids, { tensor: segments }], { size, run }) => {
      const count = toSizes(segments).reshape([]);
      const all = batchedIds(ids, count, size);
      return [unfold(run([data.stacked(size), all, count.mul(size)])[0], size, count)];
    }),
  });
  return api(name, "data, ids, count", (data, ids, count) =>
    call(name, [toTensor(data), toIndices(ids), toSizes(count)]),
  );
}

/**
 * For each of `count` segments, the sum of the rows of `data` that have its number in `ids`. The
 * ids may come in any order, and cover several leading axes. A negative id drops its row.
 */
export const unsortedSegmentSum = unsortedSegments("Sum");

/** Like `unsortedSegmentSum`. An empty segment gives 1. */
export const unsortedSegmentProd = unsortedSegments("Prod");

/** Like `unsortedSegmentSum`. An empty segment gives the least finite value of the dtype. */
export const unsortedSegmentMax = unsortedSegments("Max");

/** Like `unsortedSegmentSum`. An empty segment gives the greatest finite value of the dtype. */
export const unsortedSegmentMin = unsortedSegments("Min");

function checkSorted({ check }: Lowering<unknown>, ids: Value): void {
  const pairs = ids.shape[0] - 1;
  if (pairs < 1) return;
  const neighbours = [slice(ids, [0], [pairs]), slice(ids, [1], [pairs])];
  check(
    map(neighbours, (id, next) => id.le(next)),
    (position, inputs) => {
      const [id, next] = inputs[1].dataSync().subarray(position);
      return `the ids fall from ${id} to ${next} after position ${position}. Sort them, or use an unsorted op.`;
    },
  );
}

function lowerSorted(
  kind: SegmentKind,
  [data, ids]: readonly Value[],
  lowering: Lowering<unknown>,
): Value {
  const [{ dtype, shape }] = lowering.outputs;
  const [count, ...row] = shape;
  checkSorted(lowering, ids);
  const rows = checkedIndices(lowering, ids, { input: 1, limit: count, within: "segment ids" });
  const combiner = COMBINERS[kind];
  const empty = uniform(identityOf(combiner, dtype), dtype, shape);
  const totals = scatter(empty, rowAddresses(rows, row), data, combiner);
  if (kind === "Sum" || kind === "Prod") return totals;
  const sizes = scatter(uniform(0, "int32", [count]), rows, uniform(1, "int32"), "add");
  return map([totals, alongRows(sizes, shape)], (total, size) =>
    size.eq(0).select(0, kind === "Mean" ? total.div(size.cast(total.dtype)) : total),
  );
}

function sortedSegments(kind: SegmentKind): (data: TensorLike, ids: TensorLike) => Tensor {
  const name = `Segment${kind}`;
  defineOp({
    name: `_${name}`,
    inputs: { data: "T", segment_ids: "Tindices", num_segments: "int64" },
    outputs: { output: "T" },
    staticInputs: ["num_segments"],
    infer: ([data, , count]) => [data.shape!.with(0, count.values![0])],
    lower: (inputs, lowering) => [lowerSorted(kind, inputs, lowering)],
  });
  defineOp({
    name,
    inputs: { data: "T", segment_ids: "Tindices" },
    outputs: { output: "T" },
    types: { T: NUMBERS, Tindices: INDICES },
    infer([data, ids]) {
      const shape = withRankAtLeast(data, 1, "the data");
      mergeShapes(shape && [shape[0]], withRank(ids, 1, "the ids"), "the numbers of rows and ids");
      return [shape && shape.with(0, null)];
    },
    run([data, ids]) {
      const count = add(maximum(cast(max(ids), "int64"), -1), 1);
      return [call(`_${name}`, [data, ids, count])];
    },
    gradient: (dy, backward) => [() => segmentGradient("Segment", kind, dy, backward)],
    batch: ranked(([data, ids], { run }) =>
      ids.isBatched
        ? undefined
        : [moveAxis(run([moveAxis(data.tensor, 0, 1), ids.tensor])[0], 1, 0)],
    ),
  });
  return api(name, "data, ids", (data, ids) => call(name, [toTensor(data), toIndices(ids)]));
}

/**
 * Row `i` of the result is the sum of the rows of `data` whose id is `i`. The ids are sorted and
 * not negative, and the last decides the number of rows. An empty segment gives 0.
 */
export const segmentSum = sortedSegments("Sum");

/** Like `segmentSum`. An empty segment gives 0. */
export const segmentMean = sortedSegments("Mean");

/** Like `segmentSum`. An empty segment gives 1. */
export const segmentProd = sortedSegments("Prod");

/** Like `segmentSum`. An empty segment gives 0. */
export const segmentMax = sortedSegments("Max");

/** Like `segmentSum`. An empty segment gives 0. */
export const segmentMin = sortedSegments("Min");
