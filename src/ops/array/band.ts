/** Bands: neighbouring diagonals of a matrix, stored as the rows of an array. */
import { invalid } from "../../abstract/errors.js";
import { type Dim, formatShape, sequence, type Shape, stridesOf } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Layout } from "../../kernel-ir/layout.js";
import { attr } from "../core/attr.js";
import { ifKnown, knownValues } from "../core/shape-rules.js";

/** Which end of its row a short diagonal touches: those above the main one, and those below. */
export const align = attr.oneOf(
  ["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"],
  "RIGHT_LEFT",
);

/** The first and last diagonal. The main one is 0, and those above it are positive. */
export interface Band {
  readonly low: number;
  readonly high: number;
}

export function toBand(k: Shape): Band {
  const [low, high = low] = k;
  if (low <= high) return { low, high };
  throw invalid(`the diagonals ${formatShape(k)} must be given with the lower one first.`);
}

export function inferBand(k: TensorType): Band | null {
  const length = k.shape?.at(0) ?? 1;
  if ((k.shape?.length ?? 0) > 1 || length < 1 || length > 2) {
    throw invalid(`k must be one diagonal or a pair, but has shape ${formatShape(k.shape)}.`);
  }
  const values = knownValues(k);
  return values && toBand(values);
}

/** The shape of the array that stores a band of these matrices. */
export function bandShape(matrices: readonly Dim[], { low, high }: Band): Dim[] {
  const longest = ifKnown(matrices.slice(-2), (rows, columns) => {
    const outside = [low, high].find((k) => k !== 0 && (k <= -rows || k >= columns));
    if (outside === undefined)
      return Math.min(rows + Math.min(high, 0), columns - Math.max(low, 0));
    throw invalid(`a ${rows} by ${columns} matrix has no diagonal ${outside}.`);
  });
  return [...matrices.slice(0, -2), ...(low < high ? [high - low + 1] : []), longest];
}

/** Where each diagonal lies in the matrices and in the array that stores the band. */
export function diagonalsOf(
  matrices: Shape,
  stored: Shape,
  { low, high }: Band,
  alignment: string,
): { inMatrices: Layout; inBand: Layout }[] {
  const [batch, [rows, columns]] = [matrices.slice(0, -2), matrices.slice(-2)];
  const longest = stored.at(-1)!;
  const [above, below] = alignment.split("_");
  return sequence(low, high + 1).map((k) => {
    const [row, column] = [Math.max(-k, 0), Math.max(k, 0)];
    const length = Math.max(0, Math.min(rows - row, columns - column));
    const margin = (k > 0 ? above : below) === "LEFT" ? 0 : longest - length;
    const walk = (whole: Shape, offset: number, step: number): Layout => ({
      shape: [...batch, length],
      offset,
      strides: [...stridesOf(whole).slice(0, batch.length), step],
    });
    return {
      inMatrices: walk(matrices, row * columns + column, columns + 1),
      inBand: walk(stored, (high - k) * longest + margin, 1),
    };
  });
}
