/**
 * Follows the elements of small tensors through the ops that move them, so that a shape built
 * from `shape(x)` stays as well known as that of `x`.
 */
import {
  type Dim,
  isKnown,
  type PartialShape,
  sequence,
  type Shape,
  sizeOf,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { region } from "../../kernel-ir/views.js";
import { MAX_TRACKED_VALUES } from "../core/inference.js";

export type Values = readonly Dim[] | undefined;

/** Whether the elements of a tensor of this shape are worth following. */
export function isSmall(shape: PartialShape): shape is Shape {
  return isKnown(shape) && [sizeOf(shape), ...shape].every((size) => size <= MAX_TRACKED_VALUES);
}

/** What is known of the box of `x` that starts at `begin`. */
export function slicedValues(
  { shape: whole, values }: TensorType,
  begin: PartialShape,
  shape: PartialShape,
  steps?: PartialShape,
): Values {
  if (!values || !isKnown(whole) || !isKnown(begin) || !isSmall(shape)) return undefined;
  if (steps !== undefined && !isKnown(steps)) return undefined;
  const { offset, strides } = region(whole, begin, shape, steps);
  const positions = shape.reduce(
    (starts, size, axis) =>
      starts.flatMap((start) => sequence(0, size).map((i) => start + i * strides[axis])),
    [offset],
  );
  return positions.map((position) => values[position]);
}

/** What is known of `parts` once they are joined along `axis` into a tensor of `shape`. */
export function joinedValues(
  parts: readonly TensorType[],
  axis: number,
  shape: PartialShape,
): Values {
  if (!isSmall(shape) || !parts.some((part) => part.values)) return undefined;
  if (!parts.every((part) => isKnown(part.shape))) return undefined;
  if (sizeOf(shape) === 0) return [];
  const rows = sizeOf(shape.slice(0, axis));
  return sequence(0, rows).flatMap((row) =>
    parts.flatMap((part) => {
      const length = sizeOf(part.shape)! / rows;
      return sequence(row * length, (row + 1) * length).map((i) => part.values?.[i] ?? null);
    }),
  );
}
