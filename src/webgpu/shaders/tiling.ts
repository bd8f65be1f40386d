/** How a matrix product is cut into work for a GPU. */
import type { Adapter } from "./dispatch.js";
import type { ProductSizes } from "./factors.js";
import { RUN } from "./storage.js";

/** One side of a tile: so many invocations, each with so many runs of rows, or of columns. */
export interface Side {
  readonly threads: number;
  readonly runs: number;
}

export interface Tiling {
  readonly rows: Side;
  readonly columns: Side;
  /** How much of the summed axis is in workgroup memory at a time. */
  readonly depth: number;
  /** The length of the parts of that axis which are summed apart, when tiles alone are too few. */
  readonly part: number;
}

const side = (threads: number, runs: number): Side => ({ threads, runs });

export const TILES: readonly (readonly [Side, Side])[] = [
  [side(16, 2), side(16, 2)],
  [side(16, 2), side(8, 2)],
  [side(16, 1), side(16, 1)],
  [side(16, 1), side(8, 1)],
  [side(8, 1), side(8, 1)],
  [side(32, 1), side(4, 1)],
  [side(4, 1), side(32, 1)],
];

/** Enough invocations to fill a large GPU. WebGPU does not say how large this one is. */
const FULL_THREADS = 2 ** 15;
const MIN_PART = 128;
/** It keeps a sum accurate. */
const MAX_PART = 2 ** 16;
const MAX_PARTS = 256;

export function extentOf({ threads, runs }: Side): number {
  return threads * runs * RUN;
}

/** The vectors in one line of a side's workgroup memory. One is spare, so that lines start in different banks. */
export function pitchOf({ threads, runs }: Side): number {
  return threads * runs + 1;
}

export function chooseTiling({ batches, m, n, k }: ProductSizes, { limits }: Adapter): Tiling {
  const fewestParts = Math.ceil(k / MAX_PART);
  const candidates = TILES.map(([rows, columns]) => {
    const bytesPerLine = 16 * (pitchOf(rows) + pitchOf(columns));
    const depth = k > 8 && 16 * bytesPerLine <= limits.maxComputeWorkgroupStorageSize ? 16 : 8;
    const tiles = batches * Math.ceil(m / extentOf(rows)) * Math.ceil(n / extentOf(columns));
    const threads = tiles * rows.threads * columns.threads;
    const wanted = Math.min(Math.floor((2 * FULL_THREADS) / threads), k / MIN_PART, MAX_PARTS);
    const parts = Math.max(1, threads < FULL_THREADS / 2 ? Math.floor(wanted) : 1, fewestParts);
    const part = depth * Math.max(1, Math.ceil(k / parts / depth));

    // For each step along k, an invocation multiplies, reads workgroup memory, and helps to fill it.
    const filled = (extentOf(rows) + extentOf(columns)) / (rows.threads * columns.threads);
    const step = 16 * rows.runs * columns.runs + 6 * (rows.runs + columns.runs) + 8 * filled;
    const time = step * (part + depth) * Math.max(1, (threads * parts) / FULL_THREADS);
    return { rows, columns, depth, part, time };
  });
  return candidates
    .filter(
      ({ rows, columns }) =>
        rows.threads * columns.threads <= limits.maxComputeInvocationsPerWorkgroup,
    )
    .reduce((best, candidate) => (candidate.time < best.time ? candidate : best));
}
