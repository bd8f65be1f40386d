/** NumPy's indexing. */
import { isFloat } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { formatShape, sequence } from "../../abstract/shape.js";
import { Tensor } from "../../abstract/tensor.js";
import { type Size, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { where } from "../elementwise/select.js";
import { gather } from "./gather.js";
import { stridedSlice } from "./strided-slice.js";

/** As an index, inserts an axis of size 1. */
export const newAxis = "newAxis";

/** Python's `start:stop:step`. What is null or left out takes Python's default. */
export type IndexRange = readonly [start?: Size | null, stop?: Size | null, step?: Size | null];

/** One entry of an index: see `at`. */
export type Index = number | Tensor | IndexRange | ":" | "..." | typeof newAxis;

type SliceIndex = Exclude<Index, Tensor>;

function isIndex(index: unknown): boolean {
  if (Array.isArray(index)) return index.length <= 3;
  if (typeof index === "string") return [":", "...", newAxis].includes(index);
  return index instanceof Tensor || Number.isInteger(index);
}

function takesAxis(index: Index): boolean {
  return index !== "..." && index !== newAxis;
}

function checkIndices({ type: { shape } }: Tensor, indices: readonly Index[]): void {
  const odd = indices.findIndex((index) => !isIndex(index));
  if (odd >= 0) {
    throw invalid(
      `entry ${odd} is ${describeValue(indices[odd])}. Use an integer, a tensor, ` +
        '[start, stop, step], ":", "..." or newAxis.',
    );
  }
  if (indices.indexOf("...") !== indices.lastIndexOf("...")) {
    throw invalid("an index may hold only one ellipsis.");
  }
  const named = indices.filter(takesAxis).length;
  if (shape !== null && named > shape.length) {
    throw invalid(`${named} axes are indexed, but ${formatShape(shape)} has ${shape.length}.`);
  }
  const tensors = indices.filter((index) => index instanceof Tensor);
  if (tensors.some((index) => index.dtype === "bool")) {
    throw invalid("a bool tensor is no index. Use booleanMask().");
  }
  // NumPy would pair their elements up, which gathering one axis after another does not.
  if (tensors.filter((index) => index.rank !== 0).length > 1) {
    throw invalid("all but one of the tensors in an index must be scalars. Use gatherNd().");
  }
}

/** A gather takes its index at run time, so a loop that varies it keeps its plan. */
function take(x: Tensor, index: Tensor, axis: number): Tensor {
  const i = index.isWeak || (isFloat(index.dtype) && index.rank === 0) ? toSizes(index) : index;
  const fromEnd = i.add(x.dim(axis));
  return gather(x, where(i.less(0).logicalAnd(fromEnd.greaterEqual(0)), fromEnd, i), { axis });
}

function takeAll(x: Tensor, indices: readonly Index[]): Tensor {
  const entries = indices.filter((index) => index !== newAxis);
  const gap = entries.includes("...") ? entries.indexOf("...") : entries.length;
  // From the ellipsis outwards, so that no gather moves the axis of a later one.
  const order = [...sequence(0, gap).reverse(), ...sequence(gap + 1, entries.length)];
  return order.reduce((y, i) => {
    const index = entries[i];
    return index instanceof Tensor ? take(y, index, i < gap ? i : i - entries.length) : y;
  }, x);
}

function sliceAll(x: Tensor, indices: readonly SliceIndex[]): Tensor {
  const maskOf = (isSet: (index: SliceIndex, i: number) => boolean): number =>
    indices.reduce<number>((mask, index, i) => (isSet(index, i) ? mask | (1 << i) : mask), 0);
  const ranges = indices.map((index): IndexRange => {
    if (typeof index === "string") return [];
    return typeof index === "number" ? [index, index + 1] : index;
  });
  const [begin, end, strides] = [0, 0, 1].map((unset, part) => ranges.map((r) => r[part] ?? unset));
  return stridedSlice(x, begin, end, {
    strides,
    beginMask: maskOf((index, i) => takesAxis(index) && ranges[i][0] == null),
    endMask: maskOf((index, i) => takesAxis(index) && ranges[i][1] == null),
    ellipsisMask: maskOf((index) => index === "..."),
    newAxisMask: maskOf((index) => index === newAxis),
    shrinkAxisMask: maskOf((index) => typeof index === "number"),
  });
}

/** The axes that a tensor index leaves behind, for the slice to pass over. */
function axesOf({ rank }: Tensor): ":"[] {
  if (rank !== null) return new Array<":">(rank).fill(":");
  throw invalid("beside other entries, a tensor needs a known rank. Give it with ensureShape().");
}

/** The row that `x.at(i)` names outside a trace, where a slice would be planned anew for each `i`. */
function eagerRow(x: Tensor, [index, ...others]: readonly Index[]): number | null {
  if (!(x instanceof EagerTensor) || typeof index !== "number" || others.length > 0) return null;
  const [length] = x.type.shape;
  return index >= -length && index < length ? (index + length) % length : null;
}

/**
 * Indexes as NumPy does: `x.at(0, [1, null, 2], "...", newAxis)` is `x[0, 1::2, ..., None]`.
 * - An integer takes one element of its axis, and drops the axis.
 * - `[start, stop, step]` takes a range, and `":"` the whole axis.
 * - `"..."` stands for the axes that no other entry names, and `newAxis` inserts one of size 1.
 * - A tensor of integers takes the elements that it names, and its axes take the place of that axis.
 *
 * Negative indices and bounds count from the end.
 */
export const at = api("at", "x, ...indices", (x: TensorLike, ...indices: Index[]): Tensor => {
  const input = toTensor(x);
  checkIndices(input, indices);
  const row = eagerRow(input, indices);
  if (row !== null) return gather(input, row);
  const taken = takeAll(input, indices);
  // Without a rank, only the slice can tell whether there is an axis for each ":".
  const isDone = (index: Index): boolean =>
    index instanceof Tensor || index === "..." || (index === ":" && input.rank !== null);
  if (taken !== input && indices.every(isDone)) return taken;
  return sliceAll(
    taken,
    indices.flatMap<SliceIndex>((index) => (index instanceof Tensor ? axesOf(index) : [index])),
  );
});
