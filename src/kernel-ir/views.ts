/** Index maps: values that rearrange another's elements and cost nothing until they are read. */
import { internal } from "../abstract/errors.js";
import { formatShape, sameShape, type Shape, sizeOf, stridesOf } from "../abstract/shape.js";
import { compose, denseLayout, isContiguous, type Layout } from "./layout.js";
import type { Value } from "./value.js";

/** The general index map: `layout` gives row-major positions in `source`. */
export function view(source: Value, layout: Layout): Value {
  const { shape, offset, strides } = layout;
  const { dtype } = source;
  if (sizeOf(shape) === 0) return { kind: "uniform", dtype, shape, value: 0 };
  checkBounds(layout, source.shape);
  if (source.kind === "uniform") return { ...source, shape };
  if (sameShape(shape, source.shape) && isContiguous(layout)) return source;
  if (source.kind === "view") {
    const composed = compose(layout, source);
    if (composed) return view(source.source, composed);
  }
  return { kind: "view", dtype, source, shape, offset, strides };
}

/** Kernels trust their layouts, so none may reach outside its array. */
export function checkBounds({ shape, offset, strides }: Layout, within: Shape): void {
  let [lowest, highest] = [offset, offset];
  shape.forEach((size, axis) => {
    lowest += Math.min(0, strides[axis] * (size - 1));
    highest += Math.max(0, strides[axis] * (size - 1));
  });
  if (!(lowest >= 0 && highest < sizeOf(within))) {
    throw internal(`a view of shape ${formatShape(shape)} reaches outside ${formatShape(within)}`);
  }
}

export function reshape(x: Value, shape: Shape): Value {
  if (sizeOf(shape) !== sizeOf(x.shape)) {
    throw internal(`${formatShape(x.shape)} was reshaped to ${formatShape(shape)}`);
  }
  return view(x, denseLayout(shape));
}

/** Axis `i` of the result is axis `order[i]` of `x`. */
export function permute(x: Value, order: readonly number[]): Value {
  const strides = stridesOf(x.shape);
  return view(x, {
    shape: order.map((axis) => x.shape[axis]),
    offset: 0,
    strides: order.map((axis) => strides[axis]),
  });
}

export function broadcast(x: Value, shape: Shape): Value {
  if (sameShape(x.shape, shape)) return x;
  const lead = shape.length - x.shape.length;
  const dense = stridesOf(x.shape);
  const strides = shape.map((_, axis) =>
    axis < lead || x.shape[axis - lead] === 1 ? 0 : dense[axis - lead],
  );
  return view(x, { shape, offset: 0, strides });
}

/** The box of `shape` that starts at `begin` in an array of shape `whole`. Steps may be negative. */
export function region(whole: Shape, begin: Shape, shape: Shape, steps?: Shape): Layout {
  const strides = stridesOf(whole);
  return {
    shape,
    offset: begin.reduce((offset, start, axis) => offset + start * strides[axis], 0),
    strides: steps ? strides.map((stride, axis) => stride * steps[axis]) : strides,
  };
}

export function slice(x: Value, begin: Shape, shape: Shape, steps?: Shape): Value {
  return view(x, region(x.shape, begin, shape, steps));
}

/** The int32 array whose element at `i` is `offset + Σ strides[axis] * i[axis]`, never negative. */
export function positions(layout: Layout): Value {
  const { shape, offset, strides } = layout;
  const reach = shape.reduce((sum, size, axis) => sum + Math.abs(strides[axis]) * size, offset);
  return view({ kind: "positions", dtype: "int32", shape: [reach + 1] }, layout);
}

/** The int32 array whose elements are their own index along `axis`. */
export function iota(shape: Shape, axis: number): Value {
  return positions({ shape, offset: 0, strides: shape.map((_, i) => (i === axis ? 1 : 0)) });
}
