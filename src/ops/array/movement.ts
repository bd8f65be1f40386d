/** Lowering that the ops which move elements share. */
import { type Shape, sizeOf } from "../../abstract/shape.js";
import { assemble, uniform } from "../../kernel-ir/compute.js";
import { denseLayout, isContiguous, type Layout } from "../../kernel-ir/layout.js";
import type { Piece, Value } from "../../kernel-ir/value.js";
import { region, reshape, slice } from "../../kernel-ir/views.js";

/** The index that is `start` on `axis`, and 0 on the others. */
export function cornerAt<T>(shape: readonly unknown[], axis: number, start: T): (T | 0)[] {
  return shape.map((_, i) => (i === axis ? start : 0));
}

export function sliceAlong(x: Value, axis: number, start: number, size: number): Value {
  return slice(x, cornerAt(x.shape, axis, start), x.shape.with(axis, size));
}

export function flip(x: Value, axes: readonly number[]): Value {
  const begin = x.shape.map((size, axis) => (axes.includes(axis) ? size - 1 : 0));
  const steps = x.shape.map((_, axis) => (axes.includes(axis) ? -1 : 1));
  return slice(x, begin, x.shape, steps);
}

export function concatenate(parts: readonly Value[], axis: number): Value {
  const filled = parts.filter(({ shape }) => shape[axis] > 0);
  if (filled.length <= 1) return filled.at(0) ?? parts[0];
  const total = filled.reduce((sum, { shape }) => sum + shape[axis], 0);
  const shape = parts[0].shape.with(axis, total);
  let start = 0;
  const pieces = filled.map((value) => {
    const target = region(shape, cornerAt(shape, axis, start), value.shape);
    start += value.shape[axis];
    return { value, target };
  });
  return assemble({ dtype: parts[0].dtype, shape }, pieces);
}

/** An array of `shape` that holds `pieces`, and `background`, which broadcasts, around them. */
export function overlay(background: Value, shape: Shape, pieces: readonly Piece[]): Value {
  const whole = { value: background, target: denseLayout(shape) };
  return assemble({ dtype: background.dtype, shape }, [whole, ...pieces]);
}

/** An array of `shape` with the elements of `x` at `target`, and the scalar `filler` elsewhere. */
export function embed(x: Value, shape: Shape, target: Layout, filler = uniform(0, x.dtype)): Value {
  if (sizeOf(x.shape) === sizeOf(shape) && isContiguous(target)) return reshape(x, shape);
  return overlay(filler, shape, [{ value: reshape(x, target.shape), target }]);
}
