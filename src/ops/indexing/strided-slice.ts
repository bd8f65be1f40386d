import { INDICES } from "../../abstract/dtype.js";
import { api } from "../../abstract/public.js";
import { mergeShapes, type PartialShape, type Shape } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { Layout } from "../../kernel-ir/layout.js";
import { region, reshape, view } from "../../kernel-ir/views.js";
import { onesLike } from "../array/creation.js";
import { slicedValues } from "../array/known-values.js";
import { embed } from "../array/movement.js";
import { leading, stacking, withSize } from "../core/batching.js";
import { call, type Sizes, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { defineOp, type Lowering } from "../core/op.js";
import { vectorValues } from "../core/shape-rules.js";
import { MASKS, type Masks, select, type Selection } from "./selection.js";

const BOUNDS = ["begin", "end", "strides"];

/** In both ops the bounds are inputs 1 to 3. */
function inferSelection(
  whole: PartialShape,
  inputs: readonly TensorType[],
  masks: Masks,
): Selection | null {
  const bounds = BOUNDS.map((name, i) => vectorValues(inputs[i + 1], name));
  return select(whole, bounds, masks);
}

function selectedLayout(whole: Shape, { valuesOf, attrs }: Lowering<Masks>): Layout {
  const bounds = BOUNDS.map((_, i) => valuesOf(i + 1));
  const { starts, sizes, steps } = select(whole, bounds, attrs) as Record<keyof Selection, Shape>;
  return region(whole, starts, sizes, steps);
}

/** One more entry in front of the bounds takes all the examples. */
const keepingFirstAxis = stacking(
  { shape: withSize, begin: leading(0), end: leading(0), strides: leading(1) },
  {
    begin_mask: (mask) => (mask << 1) | 1,
    end_mask: (mask) => (mask << 1) | 1,
    ellipsis_mask: (mask) => mask << 1,
    new_axis_mask: (mask) => mask << 1,
    shrink_axis_mask: (mask) => mask << 1,
  },
);

defineOp({
  name: "StridedSlice",
  inputs: { input: "T", begin: "Index", end: "Index", strides: "Index" },
  outputs: { output: "T" },
  types: { Index: ["int16", ...INDICES] },
  attrs: MASKS,
  staticInputs: BOUNDS,
  infer(inputs, masks) {
    const selection = inferSelection(inputs[0].shape, inputs, masks);
    if (selection === null) return [null];
    const { starts, sizes, steps, shape } = selection;
    return [{ shape, values: slicedValues(inputs[0], starts, sizes, steps) }];
  },
  lower: ([x], lowering) => [
    reshape(view(x, selectedLayout(x.shape, lowering)), lowering.outputs[0].shape),
  ],
  gradient: (dy, { inputs: [x, ...bounds], attrs }) => [
    () => {
      const indices =
        bounds[0].dtype === "int64"
          ? [shapeOf(x).cast("int64"), ...bounds]
          : [shapeOf(x), ...bounds.map(toSizes)];
      return call("StridedSliceGrad", [...indices, dy], attrs);
    },
  ],
  batch: keepingFirstAxis,
});

defineOp({
  name: "StridedSliceGrad",
  inputs: { shape: "Index", begin: "Index", end: "Index", strides: "Index", dy: "T" },
  outputs: { output: "T" },
  types: { Index: INDICES },
  attrs: MASKS,
  staticInputs: ["shape", ...BOUNDS],
  infer(inputs, masks) {
    const whole = vectorValues(inputs[0], "shape");
    const selected = inferSelection(whole, inputs, masks)?.shape ?? null;
    mergeShapes(selected, inputs[4].shape, "the shapes of the slice and of dy");
    return [whole];
  },
  lower(inputs, lowering) {
    const [{ shape }] = lowering.outputs;
    return [embed(inputs[4], shape, selectedLayout(shape, lowering))];
  },
  gradient: (dy, { inputs, attrs }) => [
    ...[null, null, null, null],
    () => call("StridedSlice", [dy, ...inputs.slice(1, 4)], attrs),
  ],
  batch: keepingFirstAxis,
});

/** In each mask, bit `i` speaks of entry `i` of `begin`, `end` and `strides`. */
export interface StridedSliceOptions {
  /** The step on each axis; 1 by default. */
  strides?: Sizes;
  /** Starts at the first element in the step's direction, whatever `begin` says. */
  beginMask?: number;
  /** Goes on to the last element in the step's direction, whatever `end` says. */
  endMask?: number;
  /** Stands for all the axes that the other entries leave. */
  ellipsisMask?: number;
  /** Inserts an axis of size 1. */
  newAxisMask?: number;
  /** Takes the one element at `begin`, and drops the axis. */
  shrinkAxisMask?: number;
}

/** TensorFlow's general slice. `at` says the same more readably. */
export const stridedSlice = api(
  "stridedSlice",
  "x, begin, end, { strides, beginMask, endMask, ellipsisMask, newAxisMask, shrinkAxisMask }",
  (x: TensorLike, begin: Sizes, end: Sizes, options: StridedSliceOptions = {}): Tensor => {
    const start = toSizes(begin);
    const strides =
      options.strides ?? (Array.isArray(begin) ? begin.map(() => 1) : onesLike(start));
    return call("StridedSlice", [toTensor(x), start, toSizes(end), toSizes(strides)], {
      begin_mask: options.beginMask,
      end_mask: options.endMask,
      ellipsis_mask: options.ellipsisMask,
      new_axis_mask: options.newAxisMask,
      shrink_axis_mask: options.shrinkAxisMask,
    });
  },
);
