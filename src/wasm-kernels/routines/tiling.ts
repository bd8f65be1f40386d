/** Cuts a batch of matrix products into items: the other half of `native/emscripten/tiling.h`. */
import { byteWidth, type DenseDType } from "../../abstract/dtype.js";
import { registerBlock } from "./registers.js";
import type { Packing, Pass, Schedule } from "./schedule.js";

export interface Box {
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
}

export interface Products extends Box {
  readonly dtype: DenseDType;
  readonly batches: number;
}

/** A way to compute a tile. */
export interface Method {
  readonly entry: string;
  /** The depth is bounded so that a long sum stays accurate. */
  readonly largest: Box;
  /** The cuts to try, in order, each down to a size that the method still runs well at. */
  readonly cuts: readonly (readonly [axis: keyof Box, least: number])[];
  /** Nanoseconds for one multiply-add of float32. */
  readonly cost: number;
}

/** Enough to keep the threads of a large machine evenly busy. It must not depend on their count. */
const WANTED_ITEMS = 32;
/** In nanoseconds. Below this, a tile is not worth cutting in two. */
const LEAST_COST_TO_CUT = 20_000;
const COST_OF_A_TILE = 20;
const COST_OF_A_RESULT = 0.3;

/** The first word of every pass says whether the second input is packed. */
const [NOT_PACKED, PACKED] = [0, 1];

export function fromPacked(pass: Pass): Pass {
  return { ...pass, words: [PACKED, ...pass.words.slice(1)] };
}

/** The method of `gemm.h`. Cutting rows packs the right operand again, so it comes in two steps. */
export function packedMethod(entry: string, dtype: DenseDType): Method {
  return {
    entry,
    largest: { rows: 512, columns: 512 / byteWidth(dtype), depth: 32_768 },
    cuts: [
      ["rows", 128],
      ["depth", 1024],
      ["columns", 64],
      ["rows", 32],
      ["columns", 32],
    ],
    cost: 0.06,
  };
}

/**
 * The pass that computes the tiles, whose words are a `Tiling` and then `words`, and the pass that
 * adds up its parts if it has any.
 */
export function scheduleProducts(
  products: Products,
  method: Method,
  words: readonly number[],
  packing?: Packing,
): Schedule {
  const { dtype, batches, rows, columns, depth } = products;
  const size = batches * rows * columns;
  if (size === 0) return { scratchBytes: 0, passes: [] };
  if (depth === 0) return { scratchBytes: 0, passes: [zeroPass(dtype, size)] };
  const tile = chooseTile(products, method);
  const pass = passOver(tile, products, method, words);
  const parts = Math.ceil(depth / tile.depth);
  const packedBytes = pass.items * tile.columns * tile.depth * byteWidth(dtype);
  return {
    scratchBytes: parts === 1 ? 0 : parts * size * byteWidth(dtype),
    passes: parts === 1 ? [pass] : [pass, sumParts(dtype, size, parts)],
    ...(packing && { packing, repacks: packedBytes / packing.bytes }),
  };
}

/** For products, none empty, that give only some of the output, and so cannot be cut into parts. */
export function wholeDepthPass(products: Products, method: Method, words: readonly number[]): Pass {
  const largest = { ...method.largest, depth: products.depth };
  const cuts = method.cuts.filter(([axis]) => axis !== "depth");
  return passOver(chooseTile(products, { ...method, largest, cuts }), products, method, words);
}

/** The pass whose items are `rows` whole rows each. Null if there are none, or their sums are too long. */
export function rowPass(
  products: Products,
  method: Method,
  words: readonly number[],
  rows = 1,
): Pass | null {
  const { batches, columns, depth } = products;
  if (batches * products.rows * columns * depth === 0 || depth > method.largest.depth) return null;
  return passOver({ rows, columns, depth }, products, method, words);
}

/** Clears the output of a routine that has two inputs. */
export function zeroPass(dtype: DenseDType, size: number): Pass {
  return sumParts(dtype, size, 0);
}

export function passOver(
  tile: Box,
  products: Products,
  method: Method,
  words: readonly number[],
): Pass {
  const { dtype, batches, rows, columns, depth } = products;
  const registers = registerBlock();
  const cuts = [tile.rows, tile.columns, tile.depth, registers.rows, registers.vectors];
  return {
    entry: `${method.entry}_${dtype}`,
    words: [NOT_PACKED, batches, rows, columns, depth, ...cuts, ...words],
    items: countTiles(tile, products),
    itemCost: costOf(tile, products, method),
  };
}

function sumParts(dtype: DenseDType, size: number, parts: number): Pass {
  const items = Math.ceil((size * byteWidth(dtype)) / 16);
  return {
    entry: `sum_parts_${dtype}`,
    words: [NOT_PACKED, size, parts],
    items,
    itemCost: 2 + parts,
  };
}

function chooseTile(products: Products, method: Method): Box {
  // Tiles are whole numbers of register blocks.
  const grain: Box = { rows: registerBlock().rows, columns: 16, depth: 4 };
  /** The size of equal pieces that are no larger than about `limit`. */
  const evenly = (axis: keyof Box, limit: number): number => {
    const size = products[axis] / Math.ceil(products[axis] / limit);
    return Math.min(products[axis], Math.ceil(size / grain[axis]) * grain[axis]);
  };
  const tile = {
    rows: evenly("rows", method.largest.rows),
    columns: evenly("columns", method.largest.columns),
    depth: evenly("depth", method.largest.depth),
  };
  const isCoarse = (): boolean =>
    countTiles(tile, products) < WANTED_ITEMS &&
    costOf(tile, products, method) >= LEAST_COST_TO_CUT;
  for (const [axis, least] of method.cuts) {
    while (tile[axis] >= 2 * least && isCoarse()) tile[axis] = evenly(axis, tile[axis] / 2);
  }
  return tile;
}

function countTiles(tile: Box, products: Products): number {
  const along = (axis: keyof Box): number => Math.ceil(products[axis] / tile[axis]);
  return products.batches * along("rows") * along("columns") * along("depth");
}

function costOf({ rows, columns, depth }: Box, { dtype }: Products, { cost }: Method): number {
  const perResult = COST_OF_A_RESULT + depth * cost;
  return COST_OF_A_TILE + (rows * columns * perResult * byteWidth(dtype)) / 4;
}
