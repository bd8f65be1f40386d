/**
 * The tiled matrix product, whose factors may be any function of a row and a column: matmul and the
 * three convolutions differ only in where they find an element.
 */
import type { DenseDType } from "../../abstract/dtype.js";
import { sequence } from "../../abstract/shape.js";
import type { Place } from "../../kernel-ir/plan.js";
import { type Dispatch, Refusal, type Target } from "./dispatch.js";
import { type Epilogue, writeResult } from "./epilogue.js";
import { type Factor, LANES, type Locator, Panel } from "./panel.js";
import { scratchFor, Shader } from "./shader.js";
import { RUN } from "./storage.js";
import { chooseTiling, extentOf, type ProductSizes, type Tiling } from "./tiling.js";
import { typeOf } from "./values.js";

export interface Product extends ProductSizes {
  readonly dtype: DenseDType;
  readonly a: Factor;
  readonly b: Factor;
  /** Located by row and column. The columns of a row are neighbours. */
  readonly result: { readonly place: Place; readonly locator: Locator };
  readonly epilogue: Epilogue | undefined;
}

export function productDispatches(product: Product, target: Target): Dispatch[] {
  const { dtype, batches, m, n, k } = product;
  if (typeOf(dtype) === "vec2u") throw new Refusal(`a product of ${dtype} has no shader`);
  const tiling = chooseTiling(product, target);
  if (tiling === undefined) return [directProduct(product, target)];
  const parts = Math.ceil(k / tiling.part);
  if (parts <= 1) return [tiledProduct(product, tiling, 1, target)];

  const place = scratchFor(target, parts * batches * m * n, dtype);
  const partial = {
    ...product,
    result: { place, locator: denseLocator(m, n) },
    epilogue: undefined,
  };
  return [tiledProduct(partial, tiling, parts, target), sumOfParts(product, place, parts, target)];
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

/** How many results are stored at once. */
function resultLanes({ n, epilogue }: Product): number {
  return n % RUN === 0 && (epilogue?.takesRuns ?? true) ? RUN : 1;
}

/** An invocation for each result. */
function directProduct(product: Product, target: Target): Dispatch {
  const { dtype, batches, m, n, k, a, b } = product;
  const shader = new Shader(target, 64);
  const [batch, row, column] = shader.unravel(shader.launch(batches * m * n), [batches, m, n]);
  const sum = shader.var(`${typeOf(dtype)}()`);
  const reader = ({ place, locator }: Factor, own: string): ((step: string) => string) => {
    const [elements, locate] = [shader.elements(place, dtype), locator(shader)];
    return (step) => {
      const { at, exists = "true" } = locate(batch, own, step);
      return `select(${typeOf(dtype)}(), ${elements.load(at)}, ${exists})`;
    };
  };
  const [left, right] = [reader(a, row), reader(b, column)];
  shader.count("0u", shader.parameter(k), (i) =>
    shader.line(`${sum} += ${left(i)} * ${right(i)};`),
  );
  const { at } = product.result.locator(shader)(batch, row, column);
  writeResult(shader, product, shader.let(at), [sum]);
  return shader.finish();
}

function tiledProduct(product: Product, tiling: Tiling, parts: number, target: Target): Dispatch {
  const { dtype, batches, m, n, k, a, b } = product;
  const { rows, columns, depth, part } = tiling;
  const shader = new Shader(target, rows.threads * columns.threads);
  const vector = `vec4<${typeOf(dtype)}>`;
  const grid = [parts, batches, Math.ceil(m / extentOf(rows)), Math.ceil(n / extentOf(columns))];
  const groups = grid.reduce((count, size) => count * size);
  shader.launchGroups(groups);
  shader.line(`if (group >= ${shader.parameter(groups)}) { return; }`);
  const [partIndex, batch, tileRow, tileColumn] = shader.unravel("group", grid);
  const length = shader.parameter(part);
  const begin = shader.let(`${partIndex} * ${length}`);
  const end = shader.let(`min(${begin} + ${length}, ${shader.parameter(k)})`);

  const shared = { shader, dtype, depth, batch, end };
  const left = new Panel(shared, "left", a, rows, m, tileRow, `local / ${columns.threads}u`);
  const right = new Panel(
    shared,
    "right",
    b,
    columns,
    n,
    tileColumn,
    `local % ${columns.threads}u`,
  );
  // For each row of this invocation, a vector for each of its runs of columns.
  const sums = sequence(0, RUN * rows.runs).map(() =>
    sequence(0, columns.runs).map(() => shader.var(`${vector}()`)),
  );
  const multiply = (block: string): void => {
    const [x, y] = [left.read(block), right.read(block)];
    for (const step of LANES) {
      const across = sequence(0, columns.runs).map((run) =>
        shader.let(`${vector}(${LANES.map((lane) => y(RUN * run + lane, step)).join(", ")})`),
      );
      sums.forEach((row, i) =>
        row.forEach((sum, run) => {
          const [p, q] = [`${vector}(${x(i, step)})`, across[run]];
          const next = dtype === "float32" ? `fma(${p}, ${q}, ${sum})` : `${p} * ${q} + ${sum}`;
          shader.line(`${sum} = ${next};`);
        }),
      );
    }
  };
  // Each turn starts to fetch the next panels, and multiplies the last ones while it waits.
  const turn = (start: string): void => {
    const stores = [left.fetch(start), right.fetch(start)];
    shader.block(`if (${start} > ${begin})`, () => shader.repeat(depth / RUN, multiply));
    shader.line("workgroupBarrier();");
    for (const store of stores) store();
    shader.line("workgroupBarrier();");
  };
  shader.count(begin, `${end} + ${depth}u`, turn, `${depth}u`);

  // A loop, so that the epilogue is compiled once.
  const lanes = resultLanes(product);
  const all = shader.var(`array(${sums.flat().join(", ")})`);
  const locate = product.result.locator(shader);
  const matrix = shader.let(`${partIndex} * ${shader.parameter(batches)} + ${batch}`);
  const perRow = RUN * columns.runs;
  const store = (i: string): void => {
    const [row, column] = [left.indexOf(`${i} / ${perRow}u`), right.indexOf(`${i} % ${perRow}u`)];
    shader.block(`if (${row} < ${left.size} && ${column} < ${right.size})`, () => {
      const sum = shader.let(`${all}[${i} / ${RUN}u]`);
      const values = lanes === 1 ? [`${sum}[${i} % ${RUN}u]`] : LANES.map((x) => `${sum}[${x}]`);
      writeResult(shader, product, shader.let(locate(matrix, row, column).at), values);
    });
  };
  shader.count("0u", `${sums.length * perRow}u`, store, `${lanes}u`);
  return shader.finish();
}

function sumOfParts(product: Product, place: Place, parts: number, target: Target): Dispatch {
  const { dtype, batches, m, n } = product;
  const shader = new Shader(target, 64);
  const lanes = resultLanes(product);
  const first = shader.let(`${shader.launch((batches * m * n) / lanes)} * ${lanes}u`);
  const [partials, stride] = [shader.elements(place, dtype), shader.parameter(batches * m * n)];
  const sums = sequence(0, lanes).map(() => shader.var(`${typeOf(dtype)}()`));
  shader.count("0u", shader.parameter(parts), (part) => {
    const values = partials.loadLanes(`${part} * ${stride} + ${first}`, lanes);
    sums.forEach((sum, lane) => shader.line(`${sum} += ${values[lane]};`));
  });
  const [batch, row, column] = shader.unravel(first, [batches, m, n]);
  const { at } = product.result.locator(shader)(batch, row, column);
  writeResult(shader, product, shader.let(at), sums);
  return shader.finish();
}
