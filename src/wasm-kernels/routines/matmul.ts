/** Chooses among the methods of `native/emscripten/matmul.cc`. */
import { byteWidth } from "../../abstract/dtype.js";
import { sizeOf, stridesOf } from "../../abstract/shape.js";
import { collapse } from "../../kernel-ir/layout.js";
import type { MatMulRoutine, MatrixStrides } from "../../kernel-ir/routine.js";
import type { Packing, RowSchedule, Schedule } from "./schedule.js";
import {
  type Method,
  packedMethod,
  passOver,
  type Products,
  rowPass,
  scheduleProducts,
} from "./tiling.js";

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

/** While a factor is packed both of its forms exist, so a larger one is left as it is. */
export const MOST_PACKED_BYTES = 2 ** 25;
const PANEL_BYTES = 32;
const PACK: Method = {
  entry: "pack_right",
  largest: { rows: 1, columns: 256, depth: 64 },
  cuts: [],
  cost: 0.3,
};

export function scheduleMatMul(routine: MatMulRoutine): Schedule {
  const { products, method, words, packing } = arrange(routine);
  return { ...scheduleProducts(products, method, words), packing };
}

export function scheduleMatMulRows(routine: MatMulRoutine): RowSchedule | null {
  const { products, method, words, packing, transposes } = arrange(routine);
  const rows = transposes ? null : rowPass(products, method, words);
  const inputRowLength = hasDenseRows(routine) ? routine.k : undefined;
  const layout = { rowLength: routine.n, grain: 4, inputRowLength };
  return rows && { scratchBytes: 0, passes: [], packing, rows, ...layout };
}

/** The right operands as the panels of `gemm.h`. */
export function packingOf(routine: MatMulRoutine): Packing | undefined {
  const { dtype, batchShape, n, k, b } = routine;
  const batches = sharesRight(routine) ? 1 : sizeOf(batchShape);
  const bytes = batches * k * Math.ceil((n * byteWidth(dtype)) / PANEL_BYTES) * PANEL_BYTES;
  if (bytes === 0) return undefined;
  const batchAxes = batches === 1 ? [] : batchAxesOf(routine, [b, b]);
  const { row, column } = withUnitStrides(b, k, n);
  const words = [0, 0, 0, 0, row, column, 0, 0, batchAxes.length, ...batchAxes.flat()];
  const pass = passOver(
    PACK.largest,
    { dtype, batches, rows: 1, columns: n, depth: k },
    PACK,
    words,
  );
  const isDense = batches === 1 && ((column === 1 && row === n) || (row === 1 && column === k));
  const original = {
    bytes: k * n * byteWidth(dtype),
    unpack: (packed: Uint8Array) => unpack(packed, routine),
  };
  return { key: `${pass.entry} ${pass.words}`, bytes, pass, ...(isDense && { original }) };
}

/** It may be called at any time, and so runs nothing on the device. */
function unpack(packed: Uint8Array, { dtype, n, k, b }: MatMulRoutine): Uint8Array {
  const panels = new Int32Array(packed.buffer, packed.byteOffset, packed.length / 4);
  const words = byteWidth(dtype) / 4;
  const width = PANEL_BYTES / byteWidth(dtype);
  const plain = new Int32Array(k * n * words);
  for (let first = 0, from = 0; first < n; first += width) {
    const columns = Math.min(width, n - first);
    for (let row = 0; row < k; row++, from += width * words) {
      for (let i = 0; i < columns; i++) {
        const to = (row * b.row + (first + i) * b.column) * words;
        for (let word = 0; word < words; word++) plain[to + word] = panels[from + i * words + word];
      }
    }
  }
  return new Uint8Array(plain.buffer);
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
    if (n === 1 && a.row === 1) return [DIRECT, true];
    if (m <= MOST_DIRECT_ROWS && b.column === 1) return [DIRECT, false];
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
  const packing = method === DOTS || method === DIRECT ? undefined : packingOf(routine);
  return { products, method, words, packing, transposes };
}

function sharesRight({ batchShape, b }: MatMulRoutine): boolean {
  return batchShape.every((size, axis) => size === 1 || b.batch[axis] === 0);
}

function hasDenseRows({ batchShape, m, k, a }: MatMulRoutine): boolean {
  const shape = [...batchShape, m, k];
  const strides = [...a.batch, a.row, a.column];
  return stridesOf(shape).every((dense, axis) => shape[axis] === 1 || strides[axis] === dense);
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
