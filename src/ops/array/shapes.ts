/** Ops that read shapes. Once the shapes are known, each is a constant. */
import { INDICES } from "../../abstract/dtype.js";
import { api } from "../../abstract/public.js";
import {
  broadcastShapes,
  type Dim,
  isKnown,
  normalizeAxis,
  type PartialShape,
  sameShape,
  sequence,
  type Shape,
  sizeOf,
} from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { attr } from "../core/attr.js";
import type { BatchRule } from "../core/batching.js";
import { call, type Size, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { fromValues } from "../core/from-values.js";
import { defineOp, type Inferred } from "../core/op.js";
import { Operand } from "../core/operand.js";
import { vectorValues } from "../core/shape-rules.js";

const out_type = attr.type(INDICES, "int32");

export interface IndexOptions {
  dtype?: "int32" | "int64";
}

/** All examples have one shape, so they share what `measure` makes of it. */
function measuring(measure: (shape: Tensor) => Tensor): BatchRule {
  return (inputs, { outputs }) =>
    inputs.map((x, i) => {
      const { dtype, shape, values } = outputs[i];
      if (isKnown(values)) return Operand.shared(fromValues(values, dtype, shape as Shape));
      return Operand.shared(measure(x.sizes().cast(dtype)));
    });
}

function vectorOf(values: PartialShape): Inferred {
  return values === null ? [null] : { shape: [values.length], values };
}

function scalarOf(value: Dim): Inferred {
  return { shape: [], values: [value] };
}

defineOp({
  name: "Shape",
  inputs: { input: "T" },
  outputs: { output: "out_type" },
  attrs: { out_type },
  readsShapesOnly: true,
  infer: ([input]) => [vectorOf(input.shape)],
  batch: measuring((sizes) => sizes),
});

defineOp({
  name: "ShapeN",
  inputs: { input: "N * T" },
  outputs: { output: "N * out_type" },
  attrs: { out_type },
  readsShapesOnly: true,
  infer: (inputs) => inputs.map((input) => vectorOf(input.shape)),
  batch: measuring((sizes) => sizes),
});

defineOp({
  name: "Size",
  inputs: { input: "T" },
  outputs: { output: "out_type" },
  attrs: { out_type },
  readsShapesOnly: true,
  infer: ([input]) => [scalarOf(sizeOf(input.shape))],
  batch: measuring((sizes) => sizes.prod()),
});

defineOp({
  name: "Rank",
  inputs: { input: "T" },
  outputs: { output: "int32" },
  readsShapesOnly: true,
  infer: ([input]) => [scalarOf(input.shape?.length ?? null)],
  batch: measuring((sizes) => size(sizes)),
});

defineOp({
  name: "BroadcastArgs",
  inputs: { s0: "T", s1: "T" },
  outputs: { r0: "T" },
  types: { T: INDICES },
  staticInputs: ["s0", "s1"],
  infer: ([a, b]) => [vectorOf(broadcastShapes(vectorValues(a, "s0"), vectorValues(b, "s1")))],
});

/** As TensorFlow has it: every axis of size 1 counts, unless the shapes are the same. */
function broadcastAxes(shape: Shape, other: Shape): number[] {
  if (sameShape(shape, other)) return [];
  const rank = broadcastShapes(shape, other).length;
  return sequence(0, rank).filter((axis) => (shape[axis - rank + shape.length] ?? 1) === 1);
}

defineOp({
  name: "BroadcastGradientArgs",
  inputs: { s0: "T", s1: "T" },
  outputs: { r0: "T", r1: "T" },
  types: { T: INDICES },
  staticInputs: ["s0", "s1"],
  infer(inputs) {
    const [a, b] = inputs.map((input, i) => vectorValues(input, `s${i}`));
    if (!isKnown(a) || !isKnown(b)) return [[null], [null]];
    return [vectorOf(broadcastAxes(a, b)), vectorOf(broadcastAxes(b, a))];
  },
});

/** The shape of `x` as a vector, which under a trace has each call's sizes. */
export const shape = api(
  "shape",
  "x, { dtype }",
  (x: TensorLike, { dtype }: IndexOptions = {}): Tensor =>
    call("Shape", [toTensor(x)], { out_type: dtype }),
);

/** The number of elements of `x`, as a scalar. */
export const size = api(
  "size",
  "x, { dtype }",
  (x: TensorLike, { dtype }: IndexOptions = {}): Tensor =>
    call("Size", [toTensor(x)], { out_type: dtype }),
);

/** The number of axes of `x`, as a scalar. */
export const rank = api("rank", "x", (x: TensorLike): Tensor => call("Rank", [toTensor(x)]));

/**
 * The size of one axis: a number where it is known, else a scalar tensor that, like a number,
 * takes the dtype of the tensor beside it.
 */
export const dim = api("dim", "x, axis", (x: Tensor, axis: number): Size => {
  const known = toTensor(x).type.shape;
  const index = known ? normalizeAxis(axis, known.length) : axis;
  if (known?.[index] != null) return known[index];
  const bounds = [[index], [index + 1], [1]].map(toSizes);
  const result = call("StridedSlice", [shape(x), ...bounds], { shrink_axis_mask: 1 });
  result.isWeak = true;
  return result;
});
