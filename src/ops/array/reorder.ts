/** Ops that change the order of the elements along an axis. */
import { INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  dimsAgree,
  formatShape,
  mergeShapes,
  normalizeAxis,
  stridesOf,
} from "../../abstract/shape.js";
import { Tensor } from "../../abstract/tensor.js";
import { lookup, map } from "../../kernel-ir/compute.js";
import { iota, reshape } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { fold, nextAxes, ranked, stacking, unfold } from "../core/batching.js";
import {
  call,
  type Size,
  type Sizes,
  type TensorLike,
  toIndices,
  toSizes,
  toTensor,
} from "../core/call.js";
import { checkedIndices } from "../core/indices.js";
import { defineOp } from "../core/op.js";
import { knownValues, normalizeAxes, withRank, withRankAtLeast } from "../core/shape-rules.js";
import { addresses } from "../indexing/addresses.js";
import { slicedValues } from "./known-values.js";
import { concatenate, flip, sliceAlong } from "./movement.js";

defineOp({
  name: "ReverseV2",
  inputs: { tensor: "T", axis: "Tidx" },
  outputs: { output: "T" },
  types: { Tidx: INDICES },
  staticInputs: ["axis"],
  infer([x, axis]) {
    withRank(axis, 1, "axis");
    const [{ shape }, given] = [x, knownValues(axis)];
    if (shape === null || given === null) return [shape];
    const axes = normalizeAxes(given, shape.length);
    const begin = shape.map((size, i) => (axes.includes(i) ? size && size - 1 : 0));
    const steps = shape.map((_, i) => (axes.includes(i) ? -1 : 1));
    return [{ shape, values: slicedValues(x, begin, shape, steps) }];
  },
  lower: ([x], { valuesOf }) => [flip(x, normalizeAxes(valuesOf(1), x.shape.length))],
  gradient: (dy, { inputs: [, axis] }) => [() => call("ReverseV2", [dy, axis])],
  batch: stacking({ axis: nextAxes }),
});

/** Turns `x` around along one axis or several. */
export const reverse = api("reverse", "x, axis", (x: TensorLike, axis: Size | Sizes): Tensor => {
  const isLone = axis instanceof Tensor ? axis.rank === 0 : !Array.isArray(axis);
  return call("ReverseV2", [toTensor(x), toSizes(isLone ? [axis as Size] : axis)]);
});

defineOp({
  name: "ReverseSequence",
  inputs: { input: "T", seq_lengths: "Tlen" },
  outputs: { output: "T" },
  types: { Tlen: INDICES },
  attrs: { seq_dim: attr.int(), batch_dim: attr.int(0) },
  infer([x, lengths], { seq_dim, batch_dim }) {
    const [count] = withRank(lengths, 1, "seq_lengths");
    if (seq_dim === batch_dim || Math.min(seq_dim, batch_dim) < 0) {
      throw invalid(`the axes ${seq_dim} and ${batch_dim} must differ, and not be negative.`);
    }
    const shape = withRankAtLeast(x, Math.max(seq_dim, batch_dim) + 1, "input");
    if (shape === null || dimsAgree(shape[batch_dim], count)) return [shape];
    throw invalid(
      `there are ${count} lengths for axis ${batch_dim} of ${formatShape(shape)}. ` +
        "Give one for each sequence.",
    );
  },
  lower([x, lengths], lowering) {
    const [{ shape }, { seq_dim, batch_dim }] = [x, lowering.attrs];
    const within = `a length along axis ${seq_dim} of ${formatShape(shape)}`;
    const safe = checkedIndices(lowering, lengths, { input: 1, limit: shape[seq_dim] + 1, within });
    const ones = shape.map(() => 1);
    const operands = [
      iota(ones.with(seq_dim, shape[seq_dim]), seq_dim),
      reshape(safe, ones.with(batch_dim, shape[batch_dim])),
    ];
    const source = map(operands, (i, length) => i.lt(length).select(length.sub(1).sub(i), i));
    const strides = stridesOf(shape);
    const others = { shape, offset: 0, strides: strides.with(seq_dim, 0) };
    return [lookup(x, addresses(source, strides[seq_dim], others))];
  },
  gradient: (dy, { inputs: [, lengths], attrs }) => [
    () => call("ReverseSequence", [dy, lengths], attrs),
  ],
  batch: ranked(([x, lengths], { attrs: { batch_dim }, size, run }) => {
    const [reversed] = run([fold(x.stacked(size), batch_dim), fold(lengths.stacked(size))]);
    return [unfold(reversed, size, lengths.sizes().at(0), batch_dim)];
  }),
});

/** Turns around the first `lengths[i]` steps of sequence `i`, and leaves the rest where they are. */
export const reverseSequence = api(
  "reverseSequence",
  "x, lengths, { seqAxis, batchAxis }",
  (
    x: TensorLike,
    lengths: TensorLike,
    { seqAxis = 1, batchAxis = 0 }: { seqAxis?: number; batchAxis?: number } = {},
  ): Tensor => {
    const attrs = { seq_dim: seqAxis, batch_dim: batchAxis };
    return call("ReverseSequence", [toTensor(x), toIndices(lengths)], attrs);
  },
);

defineOp({
  name: "Roll",
  inputs: { input: "T", shift: "Tshift", axis: "Taxis" },
  outputs: { output: "T" },
  types: { Tshift: INDICES, Taxis: INDICES },
  staticInputs: ["shift", "axis"],
  infer([x, shift, axis]) {
    const shape = withRankAtLeast(x, 1, "input");
    const listed = mergeShapes(shift.shape, axis.shape, "the shapes of shift and axis");
    if (listed !== null && listed.length > 1) {
      throw invalid(`shift and axis must be scalars or vectors, not ${formatShape(listed)}.`);
    }
    if (shape !== null) knownValues(axis)?.forEach((i) => normalizeAxis(i, shape.length));
    if (knownValues(shift)?.some((places) => !Number.isSafeInteger(places))) {
      throw invalid("a shift must be less than 2 ** 53 in size. Reduce it with floorMod().");
    }
    return [shape];
  },
  lower: ([input], { valuesOf }) => [
    valuesOf(1).reduce((x, shift, i) => {
      const axis = normalizeAxis(valuesOf(2)[i], x.shape.length);
      const size = x.shape[axis];
      if (size === 0 || shift % size === 0) return x;
      const wrapped = ((shift % size) + size) % size;
      const kept = size - wrapped;
      return concatenate([sliceAlong(x, axis, kept, wrapped), sliceAlong(x, axis, 0, kept)], axis);
    }, input),
  ],
  gradient: (dy, { inputs: [, shift, axis] }) => [() => call("Roll", [dy, shift.neg(), axis])],
  batch: stacking({ axis: nextAxes }),
});

/** Moves the elements `shift` places along `axis`; those that leave one end enter at the other. */
export const roll = api(
  "roll",
  "x, shift, axis",
  (x: TensorLike, shift: Size | Sizes, axis: Size | Sizes): Tensor =>
    call("Roll", [toTensor(x), toSizes(shift), toSizes(axis)]),
);
