/** Ops that make one tensor of several, or of copies of one. */
import { INDICES } from "../../abstract/dtype.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  type Dim,
  formatShape,
  isKnown,
  mergeShapes,
  normalizeAxis,
  type PartialShape,
  sequence,
  shapesAgree,
  stridesOf,
} from "../../abstract/shape.js";
import { Tensor } from "../../abstract/tensor.js";
import * as views from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { leading, nextAxes, nextAxis, stacking } from "../core/batching.js";
import {
  call,
  callMany,
  type Size,
  type Sizes,
  type TensorLike,
  toSizes,
  toTensor,
} from "../core/call.js";
import { reshapeLike, shapeOf } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { ifKnown, scalarValue, vectorValues, withRank } from "../core/shape-rules.js";
import { toList } from "./arguments.js";
import { range } from "./creation.js";
import { joinedValues } from "./known-values.js";
import { concatenate, cornerAt } from "./movement.js";
import { rank } from "./shapes.js";

/** The gradients of a list of inputs that one op computes together. */
function partialsOf(count: number, computeAll: () => Tensor[]): (() => Tensor)[] {
  let all: Tensor[] | undefined;
  return sequence(0, count).map((i) => () => (all ??= computeAll())[i]);
}

defineOp({
  name: "Pack",
  inputs: { values: "N * T" },
  outputs: { output: "T" },
  attrs: { axis: attr.int(0) },
  infer(parts, attrs) {
    const each = parts
      .map((part) => part.shape)
      .reduce((a, b) => mergeShapes(a, b, "the shapes of stacked tensors"));
    if (each === null) return [null];
    const axis = normalizeAxis(attrs.axis, each.length + 1);
    const shape = each.toSpliced(axis, 0, parts.length);
    return [{ shape, values: joinedValues(parts, axis, shape) }];
  },
  lower(parts, { attrs, outputs: [{ shape }] }) {
    const axis = normalizeAxis(attrs.axis, shape.length);
    const layers = parts.map((part) => views.reshape(part, shape.with(axis, 1)));
    return [concatenate(layers, axis)];
  },
  gradient: (dy, { inputs: { length: num }, attrs: { axis } }) =>
    partialsOf(num, () => callMany("Unpack", [dy], { num, axis })),
  batch: stacking({}, { axis: nextAxis }),
});

/** Joins tensors of one shape along a new axis, by default the first. */
export const stack = api(
  "stack",
  "values, { axis }",
  (values: readonly TensorLike[], { axis }: { axis?: number } = {}): Tensor =>
    call("Pack", toList(values), { axis }),
);

function sumOf(sizes: readonly Dim[]): Dim {
  return isKnown(sizes) ? sizes.reduce((sum, size) => sum + size, 0) : null;
}

function concatenatedShape(shapes: readonly PartialShape[], given: Dim): PartialShape {
  const first = shapes.find((shape) => shape !== null);
  if (first === undefined) return null;
  if (first.length === 0) throw invalid("scalars have no axis to join along. Use stack().");
  const axis = given === null ? null : normalizeAxis(given, first.length);
  const others = (shape: PartialShape): PartialShape =>
    shape && shape.map((size, i) => (axis === null || i === axis ? null : size));
  const merged = shapes.reduce((known, shape) => {
    if (shapesAgree(known, others(shape))) return mergeShapes(known, others(shape));
    throw invalid(
      `${formatShape(first)} and ${formatShape(shape)} cannot be joined: they must have one ` +
        `rank, and equal sizes on all axes but ${axis ?? "one"}.`,
    );
  }, others(first))!;
  if (axis === null) return merged;
  return merged.with(axis, sumOf(shapes.map((shape) => shape?.[axis] ?? null)));
}

defineOp({
  name: "ConcatV2",
  inputs: { values: "N * T", axis: "Tidx" },
  outputs: { output: "T" },
  types: { Tidx: INDICES },
  staticInputs: ["axis"],
  infer(inputs) {
    const [parts, axis] = [inputs.slice(0, -1), scalarValue(inputs.at(-1)!, "the axis")];
    const shape = concatenatedShape(
      parts.map((part) => part.shape),
      axis,
    );
    if (shape === null || axis === null) return [shape];
    return [{ shape, values: joinedValues(parts, normalizeAxis(axis, shape.length), shape) }];
  },
  lower(inputs, { valuesOf, outputs: [{ shape }] }) {
    const [axis] = valuesOf(inputs.length - 1);
    return [concatenate(inputs.slice(0, -1), normalizeAxis(axis, shape.length))];
  },
  gradient(dy, { inputs }) {
    let sizes: Tensor[] | undefined;
    const offsets = partialsOf(inputs.length - 1, () => {
      sizes = inputs.slice(0, -1).map(shapeOf);
      return callMany("ConcatOffset", [toSizes(inputs.at(-1)!), ...sizes]);
    });
    return offsets.map((offset, i) => () => call("Slice", [dy, offset(), sizes![i]]));
  },
  batch: stacking({ axis: nextAxes }),
});

/** Joins tensors along an axis that they have. Their other sizes must be equal. */
export const concat = api(
  "concat",
  "values, axis",
  (values: readonly TensorLike[], axis: Size): Tensor => {
    const parts = toList(values);
    if (typeof axis !== "number" && !(axis instanceof Tensor)) {
      throw invalid(`the axis is ${describeValue(axis)}. Pass it second: concat(values, 0).`);
    }
    // TensorFlow's op takes no fewer than two.
    if (parts.length === 1) return call("Identity", parts);
    return call("ConcatV2", [...parts, toSizes(axis)]);
  },
);

defineOp({
  name: "ConcatOffset",
  inputs: { concat_dim: "int32", shape: "N * shape_type" },
  outputs: { offset: "N * shape_type" },
  types: { shape_type: INDICES },
  staticInputs: ["concat_dim", "shape"],
  infer([concatDim, ...sizes]) {
    const shapes = sizes.map((type) => vectorValues(type, "shape"));
    const given = scalarValue(concatDim, "concat_dim");
    const whole = concatenatedShape(shapes, given);
    if (whole === null || given === null) return shapes.map(() => [whole?.length ?? null]);
    const axis = normalizeAxis(given, whole.length);
    let start: Dim = 0;
    return shapes.map((shape) => {
      const values = cornerAt(whole, axis, start);
      start = sumOf([start, shape?.[axis] ?? null]);
      return { shape: [whole.length], values };
    });
  },
});

defineOp({
  name: "Tile",
  inputs: { input: "T", multiples: "Tmultiples" },
  outputs: { output: "T" },
  types: { Tmultiples: INDICES },
  staticInputs: ["multiples"],
  infer([x, multiples]) {
    const counts = vectorValues(multiples, "multiples");
    if (counts === null) return [x.shape?.map(() => null) ?? null];
    if (counts.some((count) => count !== null && count < 0)) {
      throw invalid(`the multiples ${formatShape(counts)} must not be negative.`);
    }
    const shape = withRank(
      x,
      counts.length,
      `with the multiples ${formatShape(counts)}, the input`,
    );
    return [shape.map((size, axis) => ifKnown([size, counts[axis]], (a, b) => a * b))];
  },
  lower([x], { valuesOf, outputs }) {
    const copies = views.view(x, {
      shape: valuesOf(1).flatMap((count, axis) => [count, x.shape[axis]]),
      offset: 0,
      strides: stridesOf(x.shape).flatMap((stride) => [0, stride]),
    });
    return [views.reshape(copies, outputs[0].shape)];
  },
  gradient: (dy, { inputs: [x, multiples] }) => [
    () => {
      const interleaved = stack([toSizes(multiples), shapeOf(x)], { axis: 1 }).reshape([-1]);
      const axis = range(0, x.rank === null ? rank(x).mul(2) : 2 * x.rank, { delta: 2 });
      return reshapeLike(dy.reshape(interleaved).sum({ axis }), x);
    },
  ],
  batch: stacking({ multiples: leading(1) }),
});

/** Repeats the whole of `x` along each axis, `multiples[axis]` times. */
export const tile = api("tile", "x, multiples", (x: TensorLike, multiples: Sizes): Tensor =>
  call("Tile", [toTensor(x), toSizes(multiples)]),
);
