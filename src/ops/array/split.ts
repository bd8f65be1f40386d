/** Ops that cut one tensor into several. */
import { INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  checkCount,
  type Dim,
  dimsAgree,
  formatShape,
  normalizeAxis,
  sequence,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { ArrayType, Value } from "../../kernel-ir/value.js";
import { reshape } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { nextAxes, nextAxis, stacking } from "../core/batching.js";
import {
  callMany,
  type Size,
  type Sizes,
  type TensorLike,
  toSizes,
  toTensor,
} from "../core/call.js";
import { type Backward, defineOp, type Inferred } from "../core/op.js";
import { ifKnown, scalarValue, withRank } from "../core/shape-rules.js";
import { zerosLike } from "./creation.js";
import { concat, stack } from "./join.js";
import { slicedValues } from "./known-values.js";
import { cornerAt, sliceAlong } from "./movement.js";

/** The gradient of each part, which is zero where none arrived. */
function partGradients({ upstream, outputs }: Backward<unknown>): Tensor[] {
  return upstream.map((dy, i) => dy ?? zerosLike(outputs[i]));
}

defineOp({
  name: "Unpack",
  inputs: { value: "T" },
  outputs: { output: "num * T" },
  attrs: { num: attr.int(), axis: attr.int(0) },
  infer([x], { num, ...attrs }) {
    const { shape } = x;
    if (num < 0) throw invalid(`num must not be negative, but is ${num}.`);
    if (shape === null) return sequence(0, num).map(() => null);
    const axis = normalizeAxis(attrs.axis, shape.length);
    if (!dimsAgree(shape[axis], num)) {
      throw invalid(`axis ${axis} of ${formatShape(shape)} does not have the size num, ${num}.`);
    }
    return sequence(0, num).map((i) => ({
      shape: shape.toSpliced(axis, 1),
      values: slicedValues(x, cornerAt(shape, axis, i), shape.with(axis, 1)),
    }));
  },
  lower([x], { attrs, outputs }) {
    const axis = normalizeAxis(attrs.axis, x.shape.length);
    return outputs.map(({ shape }, i) => reshape(sliceAlong(x, axis, i, 1), shape));
  },
  gradient: (_, backward) => [() => stack(partGradients(backward), { axis: backward.attrs.axis })],
  batch: stacking({}, { axis: nextAxis }),
});

/** The slices of `x` along an axis, without that axis. `num` gives its size where a trace cannot. */
export const unstack = api(
  "unstack",
  "x, { axis, num }",
  (x: TensorLike, { axis = 0, num }: { axis?: number; num?: number } = {}): Tensor[] => {
    const input = toTensor(x);
    const { shape } = input.type;
    const count = num ?? shape?.[normalizeAxis(axis, shape.length)] ?? null;
    if (count !== null) return callMany("Unpack", [input], { num: count, axis });
    throw invalid(`axis ${axis} of ${formatShape(shape)} has no known size. Pass it as num.`);
  },
);

/** The types of `count` parts of `x`, whose sizes `sizesFor` finds from that of the axis. */
function inferParts(
  x: TensorType,
  splitDim: TensorType,
  count: number,
  sizesFor: (total: Dim) => readonly Dim[],
): Inferred[] {
  if (count < 1) throw invalid(`there must be one part or more, not ${count}.`);
  checkCount(count);
  const [{ shape }, given] = [x, scalarValue(splitDim, "the axis")];
  if (shape === null || given === null) {
    return sequence(0, count).map(() => shape?.map(() => null) ?? null);
  }
  const axis = normalizeAxis(given, shape.length);
  let start: Dim = 0;
  return sizesFor(shape[axis]).map((size) => {
    const part = shape.with(axis, size);
    const values = slicedValues(x, cornerAt(shape, axis, start), part);
    start = ifKnown([start, size], (a, b) => a + b);
    return { shape: part, values };
  });
}

function lowerParts(x: Value, given: number, parts: readonly ArrayType[]): Value[] {
  const axis = normalizeAxis(given, x.shape.length);
  let end = 0;
  return parts.map(({ shape }) => {
    end += shape[axis];
    return sliceAlong(x, axis, end - shape[axis], shape[axis]);
  });
}

function equalSizes(total: Dim, count: number): Dim[] {
  if (total !== null && total % count !== 0) {
    throw invalid(`a size of ${total} does not split into ${count} equal parts. List their sizes.`);
  }
  return new Array<Dim>(count).fill(total === null ? null : total / count);
}

defineOp({
  name: "Split",
  inputs: { split_dim: "int32", value: "T" },
  outputs: { output: "num_split * T" },
  attrs: { num_split: attr.int() },
  staticInputs: ["split_dim"],
  infer: ([axis, x], { num_split }) =>
    inferParts(x, axis, num_split, (total) => equalSizes(total, num_split)),
  lower: ([, x], { valuesOf, outputs }) => lowerParts(x, valuesOf(0)[0], outputs),
  gradient: (_, backward) => [null, () => concat(partGradients(backward), backward.inputs[0])],
  batch: stacking({ split_dim: nextAxes }),
});

/** Fills in the size that is given as -1. */
function listedSizes(total: Dim, sizes: readonly Dim[]): Dim[] {
  const others = sizes.filter((size) => size !== -1);
  if (others.length < sizes.length - 1 || others.some((size) => size !== null && size < 0)) {
    throw invalid(`of the sizes ${formatShape(sizes)}, one may be -1, and no other negative.`);
  }
  const left = ifKnown([total, ...others], (...all) => all.reduce((rest, size) => rest - size));
  if (left !== null && (others.length < sizes.length ? left < 0 : left !== 0)) {
    throw invalid(`the sizes ${formatShape(sizes)} must add up to that of the axis, ${total}.`);
  }
  return sizes.map((size) => (size === -1 ? left : size));
}

defineOp({
  name: "SplitV",
  inputs: { value: "T", size_splits: "Tlen", split_dim: "int32" },
  outputs: { output: "num_split * T" },
  types: { Tlen: ["int8", ...INDICES] },
  attrs: { num_split: attr.int() },
  staticInputs: ["size_splits", "split_dim"],
  infer([x, sizes, axis], { num_split }) {
    const [length] = withRank(sizes, 1, "size_splits");
    if (!dimsAgree(length, num_split)) {
      throw invalid(`there are ${length} sizes for ${num_split} parts. Give one for each.`);
    }
    return inferParts(x, axis, num_split, (total) =>
      listedSizes(total, sizes.values ?? new Array<Dim>(num_split).fill(null)),
    );
  },
  lower: ([x], { valuesOf, outputs }) => lowerParts(x, valuesOf(2)[0], outputs),
  gradient: (_, backward) => [() => concat(partGradients(backward), backward.inputs[2])],
  batch: stacking({ split_dim: nextAxes }),
});

/**
 * Cuts `x` along an axis, by default the first: into a number of equal parts, or into parts of the
 * listed sizes. One size may be -1, which stands for what is left.
 */
export const split = api(
  "split",
  "x, numOrSizes, { axis }",
  (x: TensorLike, numOrSizes: number | Sizes, { axis = 0 }: { axis?: Size } = {}): Tensor[] => {
    if (typeof numOrSizes === "number") {
      return callMany("Split", [toSizes(axis), toTensor(x)], { num_split: numOrSizes });
    }
    const sizes = toSizes(numOrSizes);
    const count = sizes.size;
    if (count === null) {
      throw invalid("the number of sizes is not known. List them in an array.");
    }
    const inputs = [toTensor(x), sizes, toSizes(axis)];
    return callMany("SplitV", inputs, { num_split: count });
  },
);
