/** How the operands of a matrix product lie in memory. */
import { stridesOf } from "../../abstract/shape.js";
import { collapse } from "../../kernel-ir/layout.js";
import type { MatMulRoutine, MatrixStrides } from "../../kernel-ir/routine.js";

export function sharesRight({ batchShape, b }: MatMulRoutine): boolean {
  return batchShape.every((size, axis) => size === 1 || b.batch[axis] === 0);
}

export function hasDenseRows({ batchShape, m, k, a }: MatMulRoutine): boolean {
  const shape = [...batchShape, m, k];
  const strides = [...a.batch, a.row, a.column];
  return stridesOf(shape).every((dense, axis) => shape[axis] === 1 || strides[axis] === dense);
}

/** An axis of size 1 may have any stride, and is contiguous. */
export function withUnitStrides(
  strides: MatrixStrides,
  rows: number,
  columns: number,
): MatrixStrides {
  const { batch, row, column } = strides;
  return { batch, row: rows === 1 ? 1 : row, column: columns === 1 ? 1 : column };
}

/** The size and the two strides of each batch axis, the innermost first. */
export function batchAxesOf({ batchShape }: MatMulRoutine, operands: MatrixStrides[]): number[][] {
  const batches = operands.map(({ batch }) => ({ offset: 0, strides: batch }));
  const { shape, accesses } = collapse(batchShape, batches);
  return shape
    .map((size, axis) => [size, ...accesses.map(({ strides }) => strides[axis])])
    .reverse();
}
