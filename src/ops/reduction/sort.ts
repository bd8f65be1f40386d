/** Sorting. Equal elements keep their order, and NaN is greater than any number. */
import { byteWidth, type DenseDType, INDICES, limitsOf, NUMBERS } from "../../abstract/dtype.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { formatShape, normalizeAxis, sequence, sizeOf } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { callRoutine, convert, map, wrappingDType } from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import { range } from "../array/creation.js";
import { rank, size } from "../array/shapes.js";
import { attr } from "../core/attr.js";
import { stacked } from "../core/batching.js";
import {
  call,
  callMany,
  type Size,
  type Sizes,
  type TensorLike,
  toSizes,
  toTensor,
} from "../core/call.js";
import { reshapeLike } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { scalarValue, withRank, withRankAtLeast } from "../core/shape-rules.js";
import { where } from "../elementwise/select.js";

/** The routine compares signed integers: flipping the top bit keeps the order of unsigned ones. */
function flipUnsigned(x: Value, original: DenseDType): Value {
  if (original !== "uint32" && original !== "uint64") return x;
  const top = byteWidth(original) === 8 ? -(2n ** 63n) : -(2 ** 31);
  return map([x], (element) => element.xor(top));
}

defineOp({
  name: "TopKV2",
  inputs: { input: "T", k: "Tk" },
  outputs: { values: "T", indices: "index_type" },
  types: { T: NUMBERS, Tk: ["int16", ...INDICES] },
  // Without `sorted` any order will do, so the sorted one does.
  attrs: { sorted: attr.bool(true), index_type: attr.type(["int16", ...INDICES], "int32") },
  staticInputs: ["k"],
  infer([x, count], { index_type }) {
    withRank(count, 0, "k");
    const [shape, k] = [withRankAtLeast(x, 1, "the input"), scalarValue(count, "k")];
    const length = shape?.at(-1) ?? null;
    if (k !== null && (k < 0 || k > (length ?? k))) {
      throw invalid(`k is ${k}, but must be from 0 to the last size of ${formatShape(shape)}.`);
    }
    if (length !== null && length - 1 > limitsOf(index_type)[1]) {
      throw invalid(`${index_type} cannot number ${length} elements. Use a wider index_type.`);
    }
    const result = shape && shape.with(-1, k);
    return [result, result];
  },
  lower([x], { outputs: [{ shape }] }) {
    const dtype = wrappingDType(x.dtype);
    const [rows, length, k] = [sizeOf(shape.slice(0, -1)), x.shape.at(-1)!, shape.at(-1)!];
    const [values, indices] = callRoutine(
      { name: "sort", dtype, rows, length, k, descending: true },
      [flipUnsigned(convert(x, dtype), x.dtype)],
      [
        { dtype, shape },
        { dtype: "int32", shape },
      ],
    );
    return [flipUnsigned(values, x.dtype), indices];
  },
  gradient: (dy, { inputs: [x, k], outputs: [, indices] }) => [
    () => {
      const picks = toSizes(indices).reshape([-1, k]);
      const rowStarts = range(picks.dim(0)).mul(x.dim(-1)).expandDims(1);
      const inputs = [reshapeLike(dy, picks), picks.add(rowStarts), toSizes(x.size ?? size(x))];
      return reshapeLike(call("UnsortedSegmentSum", inputs), x);
    },
  ],
  batch: stacked,
});

/** The `k` greatest elements along the last axis, the greatest first, and their int32 indices. */
export const topK = api(
  "topK",
  "x, k",
  (x: TensorLike, k: Size = 1): { values: Tensor; indices: Tensor } => {
    const [values, indices] = callMany("TopKV2", [toTensor(x), toSizes(k)]);
    return { values, indices };
  },
);

export interface SortOptions {
  /** The default is the last. */
  axis?: number;
  /** The default is ascending. */
  direction?: "ascending" | "descending";
}

/** The permutation that swaps `axis` with the last. */
function swapWithLast(x: Tensor, axis: number): Sizes {
  if (x.rank !== null) {
    const index = normalizeAxis(axis, x.rank);
    return sequence(0, x.rank)
      .with(index, x.rank - 1)
      .with(-1, index);
  }
  const [axes, last] = [range(rank(x)), rank(x).sub(1)];
  const index = axis < 0 ? rank(x).add(axis) : axis;
  return where(axes.equal(index), last, where(axes.equal(last), index, axes));
}

function sorted(x: Tensor, part: "values" | "indices", options: SortOptions): Tensor {
  const { axis = -1, direction = "ascending" } = options;
  if (axis !== -1) {
    const order = swapWithLast(x, axis);
    return sorted(x.transpose(order), part, { direction }).transpose(order);
  }
  const length = x.dim(-1);
  if (direction === "descending") return topK(x, length)[part];
  if (direction !== "ascending") {
    throw invalid(`direction is ${describeValue(direction)}. Use "ascending" or "descending".`);
  }
  // Unlike negating, reversing suits every dtype. Doing it twice keeps ties in order.
  const reverse = (t: Tensor): Tensor => call("ReverseV2", [t, toSizes([-1])]);
  const result = reverse(topK(reverse(x), length)[part]);
  return part === "values" ? result : toSizes(length).sub(1).sub(result);
}

function sorter(
  name: string,
  part: "values" | "indices",
): (x: TensorLike, options?: SortOptions) => Tensor {
  return api(name, "x, { axis, direction }", (x, options = {}) =>
    sorted(toTensor(x), part, options),
  );
}

/** The elements in order along an axis. NaN is greater than any number. */
export const sort = sorter("sort", "values");

/** The int32 indices that put the elements in order along an axis. Equal ones keep their order. */
export const argsort = sorter("argsort", "indices");
