/** Ops that read elements at indices which a tensor holds. */
import { INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  formatShape,
  isKnown,
  mergeShapes,
  normalizeAxis,
  sizeOf,
  stridesOf,
  unknownShape,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { lookup, mapStored, uniform } from "../../kernel-ir/compute.js";
import { reshape } from "../../kernel-ir/views.js";
import { isSmall, type Values } from "../array/known-values.js";
import { rank, size } from "../array/shapes.js";
import { attr } from "../core/attr.js";
import { nextAxes, ranked } from "../core/batching.js";
import { call, type Size, type TensorLike, toIndices, toSizes, toTensor } from "../core/call.js";
import { reshapeLike, shapeOf } from "../core/gradients.js";
import { checkedIndices } from "../core/indices.js";
import { staticType } from "../core/inference.js";
import { defineOp } from "../core/op.js";
import { moveAxis } from "../core/operand.js";
import { scalarValue, withRankAtLeast } from "../core/shape-rules.js";
import {
  addresses,
  batchedPoints,
  numbered,
  POINT_ATTRS,
  pointedRows,
  pointedShape,
  rowAddresses,
} from "./addresses.js";
import { slice } from "./slice.js";

function batchRank(batchDims: number, indexRank: number): number {
  if (Math.abs(batchDims) <= indexRank) return batchDims < 0 ? batchDims + indexRank : batchDims;
  throw invalid(`batchDims is ${batchDims}, but the indices have only rank ${indexRank}.`);
}

/** What is known of the elements gathered from a vector, such as a shape. */
function gatheredValues({ shape, values }: TensorType, indices: TensorType): Values {
  if (shape?.length !== 1 || !isSmall(indices.shape) || !isKnown(indices.values)) return undefined;
  // An index that is out of range stays unknown, and is reported when the op runs.
  return values && indices.values.map((index) => values[index] ?? null);
}

/** Where it can, it repeats neither a shared table nor shared indices. */
const batchGather = ranked<{ batch_dims: number }>(([x, indices, axis], { attrs, size, run }) => {
  const [batch, given] = [
    batchRank(attrs.batch_dims, indices.rank),
    scalarValue(axis.type, "the axis"),
  ];
  if (batch === 0 && !indices.isBatched) {
    return run([x.tensor, indices.tensor, nextAxes(axis.tensor)], { batch_dims: 0 });
  }
  if (batch === 0 && !x.isBatched && given !== null) {
    const [picked] = run([x.tensor, indices.tensor, axis.tensor], { batch_dims: 0 });
    return [moveAxis(picked, normalizeAxis(given, x.rank), 0)];
  }
  const inputs = [x.stacked(size), indices.stacked(size), nextAxes(axis.tensor)];
  return run(inputs, { batch_dims: batch + 1 });
});

defineOp({
  name: "GatherV2",
  inputs: { params: "Tparams", indices: "Tindices", axis: "Taxis" },
  outputs: { output: "Tparams" },
  types: { Tindices: ["int16", ...INDICES], Taxis: INDICES },
  attrs: { batch_dims: attr.int(0) },
  staticInputs: ["axis"],
  infer([x, indices, axisType], { batch_dims }) {
    const [whole, given] = [withRankAtLeast(x, 1, "params"), scalarValue(axisType, "the axis")];
    if (whole === null || indices.shape === null) return [null];
    const batch = batchRank(batch_dims, indices.shape.length);
    if (given === null) return [unknownShape(whole.length - 1 + indices.shape.length - batch)];
    const axis = normalizeAxis(given, whole.length);
    if (axis < batch)
      throw invalid(`axis ${axis} is one of the ${batch} batch axes. Use a later one.`);
    const shape = [
      ...mergeShapes(
        whole.slice(0, batch),
        indices.shape.slice(0, batch),
        "the batch sizes of params and indices",
      )!,
      ...whole.slice(batch, axis),
      ...indices.shape.slice(batch),
      ...whole.slice(axis + 1),
    ];
    return [{ shape, values: gatheredValues(x, indices) }];
  },
  lower([x, indices], lowering) {
    const [{ dtype, shape }] = lowering.outputs;
    if (sizeOf(shape) === 0) return [uniform(0, dtype, shape)];
    const axis = normalizeAxis(lowering.valuesOf(2)[0], x.shape.length);
    const batch = batchRank(lowering.attrs.batch_dims, indices.shape.length);
    const within = `axis ${axis} of ${formatShape(x.shape)}`;
    const safe = checkedIndices(lowering, indices, { input: 1, limit: x.shape[axis], within });
    const picks = indices.shape.slice(batch);
    const aligned = x.shape.map((n, i) => (i < batch ? n : 1)).toSpliced(axis, 1, ...picks);
    const strides = stridesOf(x.shape);
    const others = { shape, offset: 0, strides: strides.toSpliced(axis, 1, ...picks.map(() => 0)) };
    return [lookup(x, addresses(reshape(safe, aligned), strides[axis], others))];
  },
  gradient: (dy, { inputs: [x, indices, axis], attrs }) => [
    () => {
      const [rows, count] = gatheredRows(x, indices, axis, attrs.batch_dims);
      // Rows that outweigh their table are not worth keeping until the other lookups' arrive.
      const isSparse = isFirstAxis(x, axis) && (dy.size ?? 0) < (x.size ?? Infinity);
      if (isSparse) return { table: x, indices: rows, rows: dy };
      return reshapeLike(call("UnsortedSegmentSum", [dy, rows, count]), x);
    },
  ],
  batch: batchGather,
});

function isFirstAxis({ rank }: Tensor, axis: Tensor): boolean {
  const given = scalarValue(staticType(axis), "the axis");
  return given === 0 || (rank !== null && given === -rank);
}

/** Takes the axes of `x` up to `axis` as one list of rows: gives those gathered, and their number. */
function gatheredRows(x: Tensor, indices: Tensor, axis: Tensor, batchDims: number): Tensor[] {
  if (isFirstAxis(x, axis)) {
    return [indices.dtype === "int16" ? toSizes(indices) : indices, toSizes(x.dim(0))];
  }
  const leadingRank = toSizes(axis).floorMod(rank(x)).add(1);
  const rows = numbered(slice(shapeOf(x), [0], [leadingRank]));
  return [gather(rows, indices, { axis: -1, batchDims }), size(rows)];
}

export interface GatherOptions {
  /** The axis that the indices choose along; by default the first after the batch axes. */
  axis?: Size;
  /** How many leading axes `x` and `indices` share, each batch having indices of its own. */
  batchDims?: number;
}

/** The slices of `x` at `indices`, whose axes take the place of `axis`. None may be negative. */
export const gather = api(
  "gather",
  "x, indices, { axis, batchDims }",
  (x: TensorLike, indices: TensorLike, { batchDims = 0, axis }: GatherOptions = {}): Tensor => {
    const picks = toIndices(indices);
    axis ??= batchDims < 0 ? rank(picks).add(batchDims) : batchDims;
    return call("GatherV2", [toTensor(x), picks, toSizes(axis)], { batch_dims: batchDims });
  },
);

defineOp({
  name: "GatherNd",
  inputs: { params: "Tparams", indices: "Tindices" },
  outputs: { output: "Tparams" },
  types: { Tindices: ["int16", ...INDICES] },
  attrs: POINT_ATTRS,
  infer: ([x, points]) => [pointedShape(withRankAtLeast(x, 1, "params"), points.shape)],
  lower([x, points], lowering) {
    const { rows, rowShape, isValid } = pointedRows(lowering, x.shape, points, 1);
    const found = lookup(x, rowAddresses(rows, rowShape));
    if (isValid === null) return [found];
    const mask = reshape(isValid, [...rows.shape, ...rowShape.map(() => 1)]);
    return [mapStored([mask, found, uniform(0, x.dtype)], (ok, a, zero) => ok.select(a, zero))];
  },
  gradient: (dy, { inputs: [x, points], attrs }) => [
    // ScatterNd takes no lone point, so there is always a list of them.
    () =>
      call(
        "ScatterNd",
        [points.expandDims(0), dy.expandDims(0), shapeOf(x).cast(points.dtype)],
        attrs,
      ),
  ],
  batch: ranked(([x, points], { size, run }) =>
    run([x.tensor, x.isBatched ? batchedPoints(points, size) : points.tensor]),
  ),
});

/**
 * Each vector along the last axis of `indices` is an index into the leading axes of `x`, and is
 * replaced by the element or slice that it names: `gatherNd(x, [[0, 1], [2, 0]])` has two.
 */
export const gatherNd = api(
  "gatherNd",
  "x, indices",
  (x: TensorLike, indices: TensorLike): Tensor =>
    call("GatherNd", [toTensor(x), toIndices(indices)]),
);
