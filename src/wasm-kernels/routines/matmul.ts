/** Chooses among the methods of `native/emscripten/matmul.cc`. */
import { sizeOf } from "../../abstract/shape.js";
import { collapse } from "../../kernel-ir/layout.js";
import type { MatMulRoutine, MatrixStrides } from "../../kernel-ir/routine.js";
import type { Schedule } from "./schedule.js";
import { type Method, packedMethod, scheduleProducts } from "./tiling.js";

const DIRECT: Method = {
  entry: "matmul_direct",
  largest: { rows: 16, columns: 1024, depth: 4096 },
  cuts: [
    ["depth", 256],
    ["columns", 128],
  ],
  cost: 0.12,
};

const DOTS: Method = {
  entry: "matmul_dots",
  largest: { rows: 1024, columns: 16, depth: 65_536 },
  cuts: [
    ["rows", 16],
    ["depth", 4096],
  ],
  cost: 0.12,
};

/** Up to this many rows, packing `b` costs more than it saves. */
const MOST_DIRECT_ROWS = 8;
/** From this many columns on, vectors along a row of the result beat vectors along the depth. */
const LEAST_COLUMNS_FOR_PANELS = 4;
const LEAST_DEPTH_FOR_DOTS = 8;

export function scheduleMatMul(routine: MatMulRoutine): Schedule {
  const { dtype, batchShape, m, n, k } = routine;
  const [a, b] = [withUnitStrides(routine.a, m, k), withUnitStrides(routine.b, k, n)];
  const dots = a.column === 1 && b.row === 1 && k >= LEAST_DEPTH_FOR_DOTS;
  const few = Math.min(m, n) < LEAST_COLUMNS_FOR_PANELS;

  // Each method is fast for one orientation, and a · b is the transpose of bᵀ · aᵀ.
  const [method, transposes] = ((): [Method, boolean] => {
    if (dots && few) return [DOTS, m < n];
    if (n === 1 && a.row === 1) return [DIRECT, true];
    if (m <= MOST_DIRECT_ROWS && b.column === 1) return [DIRECT, false];
    return [packedMethod("matmul_packed", dtype), false];
  })();

  const [rows, columns] = transposes ? [n, m] : [m, n];
  const strides = transposes
    ? [b.column, b.row, a.column, a.row, 1, n]
    : [a.row, a.column, b.row, b.column, n, 1];
  const batchAxes = batchAxesOf(routine, transposes ? [b, a] : [a, b]);
  const words = [Number(transposes), ...strides, batchAxes.length, ...batchAxes.flat()];
  const products = { dtype, batches: sizeOf(batchShape), rows, columns, depth: k };
  return scheduleProducts(products, method, words);
}

/** An axis of size 1 may have any stride, and is contiguous. */
function withUnitStrides(strides: MatrixStrides, rows: number, columns: number): MatrixStrides {
  const { batch, row, column } = strides;
  return { batch, row: rows === 1 ? 1 : row, column: columns === 1 ? 1 : column };
}

/** The size and the two strides of each batch axis, the innermost first. */
function batchAxesOf({ batchShape }: MatMulRoutine, operands: MatrixStrides[]): number[][] {
  const batches = operands.map(({ batch }) => ({ offset: 0, strides: batch }));
  const { shape, accesses } = collapse(batchShape, batches);
  return shape
    .map((size, axis) => [size, ...accesses.map(({ strides }) => strides[axis])])
    .reverse();
}
