/** The packed form of a product's right factor: the panels of `native/emscripten/gemm.h`. */
import { byteWidth } from "../../abstract/dtype.js";
import { sizeOf } from "../../abstract/shape.js";
import type { MatMulRoutine } from "../../kernel-ir/routine.js";
import { batchAxesOf, sharesRight, withUnitStrides } from "./matrices.js";
import type { Packing } from "./schedule.js";
import { type Method, passOver } from "./tiling.js";

/** While a factor is packed both of its forms exist, so a larger one is left as it is. */
export const MOST_PACKED_BYTES = 2 ** 25;
const PANEL_BYTES = 32;
const PACK: Method = {
  entry: "pack_right",
  largest: { rows: 1, columns: 256, depth: 64 },
  cuts: [],
  cost: 0.3,
};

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
  const key = [dtype, batches, k, n, row, column, ...batchAxes].join();
  const isDense = batches === 1 && ((column === 1 && row === n) || (row === 1 && column === k));
  const original = {
    bytes: k * n * byteWidth(dtype),
    unpack: (packed: Uint8Array) => unpack(packed, routine),
  };
  return { key, bytes, pass, ...(isDense && { original }) };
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
