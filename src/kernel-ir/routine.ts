/**
 * Routines: the few computations that a device implements by hand instead of as a loop nest. They
 * take float32, float64, int32 and int64 unless they say otherwise; lowering widens the rest.
 */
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

/** `[x] → [totals]`: running sums or products along the middle axis of `[outer, length, inner]`. */
export interface ScanRoutine {
  readonly name: "scan";
  readonly dtype: DenseDType;
  readonly outer: number;
  readonly length: number;
  readonly inner: number;
  readonly combiner: "add" | "mul";
  /** Whether each total leaves out its own element. */
  readonly exclusive: boolean;
  readonly reverse: boolean;
}

/**
 * `[x] → [values, int32 indices]`: the first `k` of each row of `[rows, length]`, once sorted. Equal
 * elements keep their order, the two zeros are equal, and NaN is greater than any number.
 */
export interface SortRoutine {
  readonly name: "sort";
  readonly dtype: DenseDType;
  readonly rows: number;
  readonly length: number;
  /** At most `length`. */
  readonly k: number;
  readonly descending: boolean;
}

/** Plain data. Outputs are dense and row-major, and so are inputs unless strides are given. */
export type Routine = MatMulRoutine | ScanRoutine | SortRoutine;
