/** Chooses among the methods of `native/emscripten/matmul.cc`. */
import { byteWidth, type DenseDType, isFloat } from "../../abstract/dtype.js";
import { sizeOf } from "../../abstract/shape.js";
import type { MatMulRoutine } from "../../kernel-ir/routine.js";
import { batchAxesOf, hasDenseRows, sharesRight, withUnitStrides } from "./matrices.js";
import { MOST_PACKED_BYTES, packingOf } from "./panels.js";
import { registerBlock } from "./registers.js";
import type { Packing, RowSchedule, Schedule } from "./schedule.js";
import { type Method, packedMethod, type Products, rowPass, scheduleProducts } from "./tiling.js";

const DIRECT: Method = {
  entry: "matmul_direct",
  largest: { rows: 16, columns: 1024, depth: 4096 },
  cuts: [
    ["depth", 256],
    ["columns", 128],
  ],
  cost: 0.12,
};

const STREAMING: Method = {
  entry: "matmul_streaming",
  largest: { rows: 16, columns: 4096, depth: 1024 },
  cuts: [
    ["depth", 128],
    ["columns", 1024],
  ],
  cost: 0.1,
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
const MOST_ROWS_IN_PLACE = 8;
/** Narrower rows of `b` lie close enough to be read a column at a time. */
const LEAST_STREAMED_COLUMNS = 192;
/** From this many columns on, vectors along a row of the result beat vectors along the depth. */
const LEAST_COLUMNS_FOR_PANELS = 4;
const LEAST_DEPTH_FOR_DOTS = 8;

export function scheduleMatMul(routine: MatMulRoutine): Schedule {
  const { products, method, words, packing } = arrange(routine);
  return scheduleProducts(products, method, words, packing);
}

export function scheduleMatMulRows(routine: MatMulRoutine): RowSchedule | null {
  const { products, method, words, packing, transposes } = arrange(routine);
  const rows = transposes ? null : rowPass(products, method, words);
  const inputRowLength = hasDenseRows(routine) ? routine.k : undefined;
  const layout = { rowLength: routine.n, grain: registerBlock().rows, inputRowLength };
  return rows && { scratchBytes: 0, passes: [], packing, rows, ...layout };
}

interface Arrangement {
  readonly products: Products;
  readonly method: Method;
  readonly words: readonly number[];
  readonly packing?: Packing;
  readonly transposes: boolean;
}

function arrange(routine: MatMulRoutine): Arrangement {
  const { dtype, batchShape, m, n, k } = routine;
  const [a, b] = [withUnitStrides(routine.a, m, k), withUnitStrides(routine.b, k, n)];
  const dots = a.column === 1 && b.row === 1 && k >= LEAST_DEPTH_FOR_DOTS;
  const few = Math.min(m, n) < LEAST_COLUMNS_FOR_PANELS;

  // Each method is fast for one orientation, and a · b is the transpose of bᵀ · aᵀ.
  const [method, transposes] = ((): [Method, boolean] => {
    if (dots && few) return [DOTS, m < n];
    if (n === 1 && a.row === 1) return [inPlace(dtype, m), true];
    const isPackable = k * n * byteWidth(dtype) <= MOST_PACKED_BYTES;
    const mostRows = isPackable ? MOST_ROWS_IN_PLACE : STREAMING.largest.rows;
    if (m <= mostRows && b.column === 1) return [inPlace(dtype, n), false];
    return [packedMethod("matmul_packed", dtype), false];
  })();

  const [rows, columns] = transposes ? [n, m] : [m, n];
  const strides = transposes
    ? [b.column, b.row, a.column, a.row, 1, n]
    : [a.row, a.column, b.row, b.column, n, 1];
  const batchAxes = batchAxesOf(routine, transposes ? [b, a] : [a, b]);
  const flags = [transposes, sharesRight(routine)].map(Number);
  const words = [...flags, ...strides, batchAxes.length, ...batchAxes.flat()];
  const products = { dtype, batches: sizeOf(batchShape), rows, columns, depth: k };
  const packing = method.entry === "matmul_packed" ? packingOf(routine) : undefined;
  return { products, method, words, packing, transposes };
}

/** The method that reads `b` where it lies. */
function inPlace(dtype: DenseDType, columns: number): Method {
  return isFloat(dtype) && columns >= LEAST_STREAMED_COLUMNS ? STREAMING : DIRECT;
}
