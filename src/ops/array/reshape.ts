/** Ops that rearrange axes without choosing among the elements. */
import { INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  checkShape,
  dimsAgree,
  formatShape,
  isKnown,
  normalizeAxis,
  type PartialShape,
  sequence,
  sizeOf,
} from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { Value } from "../../kernel-ir/value.js";
import * as views from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { nextAxes, nextAxis, ranked, stacking, withSize } from "../core/batching.js";
import { call, type Size, type Sizes, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { reshapeLike, unbroadcast } from "../core/gradients.js";
import { staticType } from "../core/inference.js";
import { type Backward, defineOp, type Lowering, type Partials } from "../core/op.js";
import { prepend } from "../core/operand.js";
import { knownValues, scalarValue, vectorValues, withRank } from "../core/shape-rules.js";
import { range } from "./creation.js";
import { rank } from "./shapes.js";

const keepsElementOrder = {
  lower: ([x]: readonly Value[], { outputs }: Lowering<unknown>): Value[] => [
    views.reshape(x, outputs[0].shape),
  ],
  gradient: (dy: Tensor, { inputs: [x] }: Backward<unknown>): Partials => [
    () => reshapeLike(dy, x),
  ],
};

/** Fills in the size that `target` gives as -1. */
function reshapedShape(source: PartialShape, target: PartialShape): PartialShape {
  if (target === null) return null;
  const mismatch = (remedy: string): Error =>
    invalid(`${formatShape(source)} cannot be reshaped to ${formatShape(target)}: ${remedy}.`);
  const others = target.filter((size) => size !== -1);
  if (others.length < target.length - 1) throw mismatch("only one size may be -1");
  checkShape(others);
  const hasFreeSize = others.length < target.length;
  // With a size of 0 on both sides, TensorFlow finds the free size from the other sizes.
  const ignoresZeros = hasFreeSize && others.includes(0);
  const [total, fixed] = [source, others].map((shape) =>
    sizeOf(ignoresZeros ? (shape?.filter((size) => size !== 0) ?? null) : shape),
  );
  const isUnsure = total === null || fixed === null;
  const result = target.map((size) => (size !== -1 ? size : isUnsure ? null : total / fixed));
  const fits = result.every((size) => size === null || Number.isInteger(size));
  if (fits && dimsAgree(sizeOf(source), sizeOf(result))) return result;
  throw mismatch(`the sizes must multiply to ${sizeOf(source)}`);
}

defineOp({
  name: "Reshape",
  inputs: { tensor: "T", shape: "Tshape" },
  outputs: { output: "T" },
  types: { Tshape: INDICES },
  staticInputs: ["shape"],
  infer([{ shape, values }, target]) {
    const sizes =
      target.shape?.length === 0 ? (target.values ?? [null]) : vectorValues(target, "shape");
    return [{ shape: reshapedShape(shape, sizes), values }];
  },
  ...keepsElementOrder,
  batch: stacking({ shape: withSize }),
});

/** The same elements in another shape. One size may be -1, which stands for what is left. */
export const reshape = api("reshape", "x, shape", (x: TensorLike, shape: Sizes): Tensor =>
  call("Reshape", [toTensor(x), toSizes(shape)]),
);

defineOp({
  name: "ExpandDims",
  inputs: { input: "T", dim: "Tdim" },
  outputs: { output: "T" },
  types: { Tdim: INDICES },
  staticInputs: ["dim"],
  infer([{ shape, values }, dim]) {
    const axis = scalarValue(dim, "the axis");
    if (shape === null || axis === null) return [shape && [...shape, 1].map(() => null)];
    return [{ shape: shape.toSpliced(normalizeAxis(axis, shape.length + 1), 0, 1), values }];
  },
  ...keepsElementOrder,
  batch: stacking({ dim: nextAxes }),
});

/** Inserts an axis of size 1. */
export const expandDims = api("expandDims", "x, axis", (x: TensorLike, axis: Size): Tensor =>
  call("ExpandDims", [toTensor(x), toSizes(axis)]),
);

defineOp({
  name: "Squeeze",
  inputs: { input: "T" },
  outputs: { output: "T" },
  attrs: { squeeze_dims: attr.ints([]) },
  infer([{ shape, values }], { squeeze_dims }) {
    if (squeeze_dims.length === 0 || shape === null) {
      return [isKnown(shape) ? { shape: shape.filter((size) => size !== 1), values } : null];
    }
    const axes = squeeze_dims.map((axis) => normalizeAxis(axis, shape.length));
    const wide = axes.find((axis) => !dimsAgree(shape[axis], 1));
    if (wide !== undefined) {
      throw invalid(`axis ${wide} of ${formatShape(shape)} cannot be dropped: its size is not 1.`);
    }
    return [{ shape: shape.filter((_, axis) => !axes.includes(axis)), values }];
  },
  ...keepsElementOrder,
  batch([{ tensor }], { attrs: { squeeze_dims }, outputs: [{ shape }], size, run }) {
    if (squeeze_dims.length > 0) return run([tensor], { squeeze_dims: squeeze_dims.map(nextAxis) });
    return isKnown(shape) ? [reshape(tensor, [size, ...shape])] : undefined;
  },
});

/** Drops the given axes, which must have size 1, or else every axis of size 1. */
export const squeeze = api(
  "squeeze",
  "x, { axis }",
  (x: TensorLike, { axis }: { axis?: number | readonly number[] } = {}): Tensor => {
    if (Array.isArray(axis) && axis.length === 0) return call("Identity", [toTensor(x)]);
    return call("Squeeze", [toTensor(x)], {
      squeeze_dims: typeof axis === "number" ? [axis] : axis,
    });
  },
);

function checkPermutation(order: readonly number[], name: string): void {
  if (order.toSorted((a, b) => a - b).some((axis, i) => axis !== i)) {
    const last = order.length - 1;
    throw invalid(`${name} ${formatShape(order)} must hold each of 0 to ${last} once.`);
  }
}

function fromEnd<T>(order: readonly (T | number)[]): (T | number)[] {
  const countsBack = (axis: unknown): axis is number =>
    typeof axis === "number" && axis < 0 && axis >= -order.length;
  return order.map((axis) => (countsBack(axis) ? axis + order.length : axis));
}

defineOp({
  name: "Transpose",
  inputs: { x: "T", perm: "Tperm" },
  outputs: { y: "T" },
  types: { Tperm: INDICES },
  staticInputs: ["perm"],
  infer([x, perm]) {
    const axes = vectorValues(perm, "perm");
    if (axes === null) return [x.shape?.map(() => null) ?? null];
    const shape = withRank(x, axes.length, `with perm ${formatShape(axes)}, x`);
    if (!isKnown(axes)) return [axes.map(() => null)];
    checkPermutation(fromEnd(axes), "perm");
    return [fromEnd(axes).map((axis) => shape[axis])];
  },
  lower: ([x], { valuesOf }) => [views.permute(x, fromEnd(valuesOf(1)))],
  gradient: (dy, { inputs: [x, perm] }) => [
    () => {
      const order = knownValues(staticType(perm));
      if (order) return transpose(dy, inverseOf(fromEnd(order)));
      return transpose(dy, call("InvertPermutation", [toSizes(perm).floorMod(rank(x))]));
    },
  ],
  batch: stacking({ perm: (perm) => prepend(0, nextAxes(perm)) }),
});

/** Axis `i` of the result is axis `perm[i]` of `x`. Without `perm`, the axes are reversed. */
export const transpose = api("transpose", "x, perm", (x: TensorLike, perm?: Sizes): Tensor => {
  const input = toTensor(x);
  const reversed = (): Sizes =>
    input.rank === null
      ? range(rank(input).sub(1), -1, { delta: -1 })
      : sequence(0, input.rank).reverse();
  // TensorFlow's kernel can crash on a negative axis, so none is exported.
  const order = Array.isArray(perm) ? fromEnd(perm) : (perm ?? reversed());
  return call("Transpose", [input, toSizes(order)]);
});

function inverseOf(order: readonly number[]): number[] {
  const inverse = new Array<number>(order.length);
  order.forEach((target, i) => (inverse[target] = i));
  return inverse;
}

defineOp({
  name: "InvertPermutation",
  inputs: { x: "T" },
  outputs: { y: "T" },
  types: { T: INDICES },
  staticInputs: ["x"],
  infer([x]) {
    const [shape, order] = [withRank(x, 1, "x"), knownValues(x)];
    if (order) checkPermutation(order, "the permutation");
    return [{ shape, values: order ? inverseOf(order) : undefined }];
  },
});

defineOp({
  name: "BroadcastTo",
  inputs: { input: "T", shape: "Tidx" },
  outputs: { output: "T" },
  types: { Tidx: INDICES },
  staticInputs: ["shape"],
  infer([{ shape: from }, sizes]) {
    const to = vectorValues(sizes, "shape");
    if (from === null || to === null) return [to];
    const lead = to.length - from.length;
    if (lead < 0 || from.some((size, axis) => size !== 1 && !dimsAgree(size, to[lead + axis]))) {
      throw invalid(
        `${formatShape(from)} does not broadcast to ${formatShape(to)}. ` +
          "Counted from the last axis, each of its sizes must match or be 1.",
      );
    }
    return [to];
  },
  lower: ([x], { outputs }) => [views.broadcast(x, outputs[0].shape)],
  gradient: (dy, { inputs: [x] }) => [() => unbroadcast(dy, x)],
  batch: ranked(([x, shape], { outputs, size, run }) =>
    run([x.aligned(outputs[0].shape!.length), prepend(size, shape.tensor)]),
  ),
});

/** Repeats `x` along new leading axes and axes of size 1. */
export const broadcastTo = api("broadcastTo", "x, shape", (x: TensorLike, shape: Sizes): Tensor =>
  call("BroadcastTo", [toTensor(x), toSizes(shape)]),
);
