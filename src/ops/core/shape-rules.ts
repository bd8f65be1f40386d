/** Pieces that many shape rules share. */
import { invalid } from "../../abstract/errors.js";
import {
  type Dim,
  formatShape,
  isKnown,
  MAX_RANK,
  normalizeAxis,
  type PartialShape,
  type Shape,
  unknownShape,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";

/** The rule of an op whose one output has the shape of its first input. */
export function likeFirst([{ shape }]: readonly TensorType[]): PartialShape[] {
  return [shape];
}

/** The shape of an input that must have this rank. */
export function withRank({ shape }: TensorType, rank: number, name: string): readonly Dim[] {
  if (shape === null || shape.length === rank) return shape ?? unknownShape(rank)!;
  throw invalid(`${name} must have rank ${rank}, but has shape ${formatShape(shape)}. Reshape it.`);
}

/** The shape of an input that must have at least this rank. */
export function withRankAtLeast({ shape }: TensorType, rank: number, name: string): PartialShape {
  if (shape === null || shape.length >= rank) return shape;
  throw invalid(
    `${name} must have rank ${rank} or more, but has shape ${formatShape(shape)}. Reshape it.`,
  );
}

/** All the elements of an input, or null unless each is known. */
export function knownValues({ values }: TensorType): Shape | null {
  return isKnown(values) ? values : null;
}

/** The value of an input that must hold one element, if it is known. */
export function scalarValue({ shape, values }: TensorType, name: string): Dim {
  if (shape?.some((dim) => dim !== null && dim !== 1)) {
    throw invalid(`${name} must be a scalar, but has shape ${formatShape(shape)}.`);
  }
  return values?.[0] ?? null;
}

/** What is known of the elements of an input that must be a vector, such as a shape. */
export function vectorValues(type: TensorType, name: string): PartialShape {
  const [length] = withRank(type, 1, name);
  if (length !== null && length > MAX_RANK) throw invalid(`${name} has ${length} elements.`);
  return type.values ?? unknownShape(length);
}

/** The axes as distinct, ascending and not negative. */
export function normalizeAxes(axes: Shape, rank: number): number[] {
  const normalized = axes.map((axis) => normalizeAxis(axis, rank)).sort((a, b) => a - b);
  if (new Set(normalized).size === axes.length) return normalized;
  throw invalid(`the axes ${formatShape(axes)} name one axis twice.`);
}

/** Applies `compute` to sizes, if all are known. */
export function ifKnown(dims: readonly Dim[], compute: (...sizes: number[]) => number): Dim {
  return isKnown(dims) ? compute(...dims) : null;
}
