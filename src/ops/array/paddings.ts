/** Paddings: for each axis, how much lies before the elements and how much after. */
import { invalid } from "../../abstract/errors.js";
import {
  type Dim,
  dimsAgree,
  formatShape,
  MAX_RANK,
  sequence,
  type Shape,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { call, type Size, toSizes } from "../core/call.js";
import { fromValues } from "../core/from-values.js";
import { withRank } from "../core/shape-rules.js";

/** A `[before, after]` for each axis, or a matrix that holds them. */
export type Paddings = readonly (readonly Size[])[] | Tensor;

export function toPaddings(paddings: Paddings): Tensor {
  if (!Array.isArray(paddings)) return toSizes(paddings as Tensor);
  if (paddings.length === 0) return fromValues([], "int32", [0, 2]);
  const hasTensors = paddings.flat().some((size) => size instanceof Tensor);
  return hasTensors ? call("Pack", paddings.map(toSizes)) : toSizes(paddings);
}

/** Row-major paddings as pairs. */
export function pairsOf<T extends Dim>(values: readonly T[]): [before: T, after: T][] {
  return sequence(0, values.length / 2).map((axis) => [values[2 * axis], values[2 * axis + 1]]);
}

export function beforesOf(values: Shape): number[] {
  return pairsOf(values).map(([before]) => before);
}

/** What is known of paddings for `count` axes; null when not even their number is. */
export function inferPaddings(type: TensorType, count: Dim, name: string): [Dim, Dim][] | null {
  const [rows, columns] = withRank(type, 2, name);
  if (!dimsAgree(rows, count) || !dimsAgree(columns, 2) || (rows ?? 0) > MAX_RANK) {
    throw invalid(
      `${name} must hold a [before, after] for each of ${count ?? "the"} axes, ` +
        `but have shape ${formatShape(type.shape)}.`,
    );
  }
  if (type.values?.some((size) => size !== null && size < 0)) {
    throw invalid(`${name} must not be negative, but hold ${formatShape(type.values)}.`);
  }
  const length = rows ?? count;
  return length === null ? null : pairsOf(type.values ?? new Array<Dim>(2 * length).fill(null));
}
