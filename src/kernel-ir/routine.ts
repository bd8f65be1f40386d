/** Routines: the few computations that a device implements by hand instead of as a loop nest. */
import type { DenseDType } from "../abstract/dtype.js";
import type { Shape } from "../abstract/shape.js";

/** One operand of a matrix product, as distances in elements. */
export interface MatrixStrides {
  /** For each axis of `batchShape`; 0 where the operand is broadcast. */
  readonly batch: readonly number[];
  readonly row: number;
  readonly column: number;
}

/** `[a, b] → [a · b]`: an `m × k` matrix times a `k × n` one, for each index of `batchShape`. */
export interface MatMulRoutine {
  readonly name: "matmul";
  readonly dtype: DenseDType;
  readonly batchShape: Shape;
  readonly m: number;
  readonly n: number;
  readonly k: number;
  readonly a: MatrixStrides;
  readonly b: MatrixStrides;
}

/** Plain data. Outputs are dense and row-major, and so are inputs unless strides are given. */
export type Routine = MatMulRoutine;
