/**
 * A matrix product whose factors may be any function of a row and a column: matmul and the three
 * convolutions differ only in where they find an element.
 */
import type { DenseDType } from "../../abstract/dtype.js";
import { sizeOf } from "../../abstract/shape.js";
import type { Place } from "../../kernel-ir/plan.js";
import { type Epilogue, writeResult } from "./epilogue.js";
import { type Shader, startsRun } from "./shader.js";
import { LANES, RUN } from "./storage.js";
import { typeOf } from "./values.js";

/** An element's position in its array, and where needed, whether it has one. Otherwise it is 0. */
export interface Location {
  readonly at: string;
  readonly exists?: string;
}

/** Adds the parameters that it needs to a shader, and gives a writer of locations. */
export type Locator = (shader: Shader) => (batch: string, i: string, j: string) => Location;

/** Either factor is located by its row or column in the result, and then by the summed index. */
export interface Factor {
  readonly place: Place;
  readonly locator: Locator;
  /** Whether neighbours in memory differ in the summed index, rather than in the other one. */
  readonly isAlongK: boolean;
  /** Whether those neighbours come in whole runs. */
  readonly hasRuns: boolean;
}

export interface ProductSizes {
  readonly batches: number;
  readonly m: number;
  readonly n: number;
  readonly k: number;
}

export interface Product extends ProductSizes {
  readonly dtype: DenseDType;
  readonly a: Factor;
  readonly b: Factor;
  /** Located by row and column. The columns of a row are neighbours. */
  readonly result: { readonly place: Place; readonly locator: Locator };
  readonly epilogue: Epilogue | undefined;
}

/** Row-major matrices, one after another. */
export function denseLocator(rows: number, columns: number): Locator {
  return (shader) => {
    const [height, width] = [shader.parameter(rows), shader.parameter(columns)];
    return (batch, row, column) => ({
      at: `(${batch} * ${height} + ${row}) * ${width} + ${column}`,
    });
  };
}

/** How many neighbours of a factor are loaded at once. */
export function factorLanes({ hasRuns, place }: Factor, dtype: DenseDType): number {
  return hasRuns && startsRun(place, dtype) ? RUN : 1;
}

/** Gives the reader of a factor's elements, or runs of them. Its padding is 0. */
export function readerOf(
  shader: Shader,
  { place, locator }: Factor,
  dtype: DenseDType,
  lanes: number,
): (batch: string, i: string, k: string) => string[] {
  const [elements, locate] = [shader.elements(place, dtype), locator(shader)];
  return (...indices) => {
    const { at, exists } = locate(...indices);
    if (exists === undefined) return elements.loadLanes(at, lanes);
    // WGSL allows a load that is out of bounds to do more harm than give any value.
    const isThere = shader.let(exists);
    return elements
      .loadLanes(`select(0u, ${at}, ${isThere})`, lanes)
      .map((x) => shader.let(`select(${typeOf(dtype)}(), ${x}, ${isThere})`));
  };
}

/** How many results are stored at once. */
export function resultLanes({ n, epilogue }: Product): number {
  return n % RUN === 0 && (epilogue?.takesRuns ?? true) ? RUN : 1;
}

export function multiplyAdd(dtype: DenseDType, a: string, b: string, sum: string): string {
  return dtype === "float32" ? `fma(${a}, ${b}, ${sum})` : `${a} * ${b} + ${sum}`;
}

/** What a workgroup computes: one tile of one matrix, over one part of the summed axis. */
export interface Share {
  readonly batch: string;
  readonly tileRow: string;
  readonly tileColumn: string;
  readonly begin: string;
  readonly end: string;
  /** Which matrix of the result it fills. Each part has its own. */
  readonly matrix: string;
}

/** Launches a workgroup for each tile of `height` × `width`, and each `part` of the summed axis. */
export function launchTiles(
  shader: Shader,
  { batches, m, n, k }: ProductSizes,
  [height, width]: readonly number[],
  part: number,
): Share {
  const grid = [Math.ceil(k / part) || 1, batches, Math.ceil(m / height), Math.ceil(n / width)];
  shader.launchGroups(sizeOf(grid));
  shader.line(`if (group >= ${shader.parameter(sizeOf(grid))}) { return; }`);
  const [partIndex, batch, tileRow, tileColumn] = shader.unravel("group", grid);
  const length = shader.parameter(part);
  const begin = shader.let(`${partIndex} * ${length}`);
  const end = shader.let(`min(${begin} + ${length}, ${shader.parameter(k)})`);
  const matrix = shader.let(`${partIndex} * ${shader.parameter(batches)} + ${batch}`);
  return { batch, tileRow, tileColumn, begin, end, matrix };
}

/**
 * Stores an invocation's sums, which are for each of its rows a vector for each run of its columns.
 * `placeOf` turns a row and a column among those into the result's. It is a loop, so that the
 * epilogue is compiled once.
 */
export function writeSums(
  shader: Shader,
  product: Product,
  matrix: string,
  sums: readonly (readonly string[])[],
  placeOf: (row: string, column: string) => string[],
): void {
  const [lanes, perRow] = [resultLanes(product), RUN * sums[0].length];
  const [m, n] = [product.m, product.n].map((size) => shader.parameter(size));
  const all = shader.var(`array(${sums.flat().join(", ")})`);
  const locate = product.result.locator(shader);
  const store = (i: string): void => {
    const [row, column] = placeOf(`(${i} / ${perRow}u)`, `(${i} % ${perRow}u)`);
    shader.block(`if (${row} < ${m} && ${column} < ${n})`, () => {
      const sum = shader.let(`${all}[${i} / ${RUN}u]`);
      const values = lanes === 1 ? [`${sum}[${i} % ${RUN}u]`] : LANES.map((x) => `${sum}[${x}]`);
      writeResult(shader, product, shader.let(locate(matrix, row, column).at), values);
    });
  };
  shader.count("0u", `${sums.length * perRow}u`, store, `${lanes}u`);
}
