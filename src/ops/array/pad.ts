import { INDICES, NUMBERS } from "../../abstract/dtype.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { type Dim, formatShape, type PartialShape, type Shape } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map } from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import { region, reshape } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { stacking, unchanged, withNoMargins } from "../core/batching.js";
import { call, callMany, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { reshapeLike, shapeOf } from "../core/gradients.js";
import { defineOp, type Lowering } from "../core/op.js";
import { ifKnown, scalarValue } from "../core/shape-rules.js";
import { zerosLike } from "./creation.js";
import { concatenate, cornerAt, embed, flip, sliceAlong } from "./movement.js";
import { beforesOf, inferPaddings, type Paddings, pairsOf, toPaddings } from "./paddings.js";

/** The shape of `x` with the paddings added, or with `sign` -1, taken away. */
function paddedShape({ shape }: TensorType, paddings: TensorType, sign = 1): PartialShape {
  const pairs = inferPaddings(paddings, shape?.length ?? null, "the paddings");
  const padded = (pair: Dim[], axis: number): Dim =>
    ifKnown([shape?.[axis] ?? null, ...pair], (size, a, b) => size + sign * (a + b));
  return pairs && pairs.map(padded);
}

function lowerPad(x: Value, { valuesOf, outputs }: Lowering<unknown>, filler?: Value): Value[] {
  const [{ shape }] = outputs;
  return [embed(x, shape, region(shape, beforesOf(valuesOf(1)), x.shape), filler)];
}

function unpad(dy: Tensor, x: Tensor, paddings: Tensor): Tensor {
  const [before] = callMany("Unpack", [toSizes(paddings)], { num: 2, axis: 1 });
  return call("Slice", [dy, before, shapeOf(x)]);
}

const padding = {
  inputs: { input: "T", paddings: "Tpaddings" },
  outputs: { output: "T" },
  types: { Tpaddings: INDICES },
  staticInputs: ["paddings"],
  batch: stacking({ paddings: withNoMargins, constant_values: unchanged }),
};

defineOp({
  name: "Pad",
  ...padding,
  infer: ([x, paddings]) => [paddedShape(x, paddings)],
  lower: ([x], lowering) => lowerPad(x, lowering),
  gradient: (dy, { inputs: [x, paddings] }) => [() => unpad(dy, x, paddings)],
});

defineOp({
  name: "PadV2",
  ...padding,
  inputs: { ...padding.inputs, constant_values: "T" },
  infer([x, paddings, filler]) {
    scalarValue(filler, "constant_values");
    return [paddedShape(x, paddings)];
  },
  lower: ([x, , filler], lowering) => lowerPad(x, lowering, reshape(filler, [])),
  gradient: (dy, { inputs: [x, paddings, filler] }) => [
    () => unpad(dy, x, paddings),
    null,
    () => {
      const isBorder = call("PadV2", [zerosLike(x), paddings, toTensor(1, x.dtype)]);
      return reshapeLike(dy.mul(isBorder).sum(), filler);
    },
  ],
});

const mode = attr.oneOf(["REFLECT", "SYMMETRIC"]);

/** How many elements at an edge are left out of its mirror image. */
const SKIPPED = { REFLECT: 1, SYMMETRIC: 0 };

function checkMirrors(inner: PartialShape, { values }: TensorType, skipped: number): void {
  values?.forEach((width, i) => {
    const axis = Math.floor(i / 2);
    const size = inner?.[axis] ?? null;
    if (size === null || width === null || width <= Math.max(size - skipped, 0)) return;
    throw invalid(
      `a padding of ${width} is more than axis ${axis} of ${formatShape(inner)} has to mirror. ` +
        "Pad by less, or more than once.",
    );
  });
}

/** Folds `step` over the axes that have any padding. */
function eachPaddedAxis(
  x: Value,
  paddings: Shape,
  step: (x: Value, axis: number, before: number, after: number) => Value,
): Value {
  return pairsOf(paddings).reduce(
    (y, [before, after], axis) => (before + after > 0 ? step(y, axis, before, after) : y),
    x,
  );
}

defineOp({
  name: "MirrorPad",
  ...padding,
  attrs: { mode },
  infer([x, paddings], attrs) {
    const shape = paddedShape(x, paddings);
    checkMirrors(x.shape, paddings, SKIPPED[attrs.mode]);
    return [shape];
  },
  lower: ([input], { attrs, valuesOf }) => [
    eachPaddedAxis(input, valuesOf(1), (x, axis, before, after) => {
      const skipped = SKIPPED[attrs.mode];
      const image = (start: number, size: number): Value =>
        flip(sliceAlong(x, axis, start, size), [axis]);
      const end = x.shape[axis] - skipped;
      return concatenate([image(skipped, before), x, image(end - after, after)], axis);
    }),
  ],
  gradient: (dy, { inputs: [, paddings], attrs }) => [
    () => call("MirrorPadGrad", [dy, paddings], attrs),
  ],
});

defineOp({
  name: "MirrorPadGrad",
  ...padding,
  types: { T: NUMBERS, Tpaddings: INDICES },
  attrs: { mode },
  infer([dy, paddings], attrs) {
    const shape = paddedShape(dy, paddings, -1);
    checkMirrors(shape, paddings, SKIPPED[attrs.mode]);
    return [shape];
  },
  lower: ([input], { attrs, valuesOf }) => [
    eachPaddedAxis(input, valuesOf(1), (dy, axis, before, after) => {
      const skipped = SKIPPED[attrs.mode];
      const size = dy.shape[axis] - before - after;
      const inner = sliceAlong(dy, axis, before, size);
      const foldedBack = (from: number, width: number, to: number): Value => {
        const border = flip(sliceAlong(dy, axis, from, width), [axis]);
        const target = region(inner.shape, cornerAt(inner.shape, axis, to), border.shape);
        return embed(border, inner.shape, target);
      };
      const low = foldedBack(0, before, skipped);
      const high = foldedBack(before + size, after, size - skipped - after);
      return map([inner, low, high], (a, b, c) => a.add(b).add(c));
    }),
  ],
  gradient: (dy, { inputs: [, paddings], attrs }) => [
    () => call("MirrorPad", [dy, paddings], attrs),
  ],
});

export interface PadOptions {
  /** Padded by 2, `[1, 2, 3]` starts `3, 2, 1` with "reflect", and `2, 1, 1` with "symmetric". */
  mode?: "constant" | "reflect" | "symmetric";
  /** The scalar that "constant", the default mode, pads with. Zero by default. */
  constantValues?: TensorLike;
}

/** Adds elements at both ends of each axis: `pad(x, [[1, 1], [0, 2]])`. */
export const pad = api(
  "pad",
  "x, paddings, { mode, constantValues }",
  (
    x: TensorLike,
    paddings: Paddings,
    { mode = "constant", constantValues }: PadOptions = {},
  ): Tensor => {
    const inputs = [toTensor(x), toPaddings(paddings)];
    if (mode === "reflect" || mode === "symmetric") {
      if (constantValues !== undefined) throw invalid(`"${mode}" has no use for constantValues.`);
      return call("MirrorPad", inputs, { mode: mode.toUpperCase() });
    }
    if (mode !== "constant") {
      const modes = '"constant", "reflect" or "symmetric"';
      throw invalid(`the mode must be ${modes}, but is ${describeValue(mode)}.`);
    }
    if (constantValues === undefined) return call("Pad", inputs);
    return call("PadV2", [...inputs, toTensor(constantValues, inputs[0].dtype)]);
  },
);
