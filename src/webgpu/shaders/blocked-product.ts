/**
 * The product for a software adapter, to which workgroup memory is as slow as any other. Each
 * invocation keeps a block of sums in registers. A workgroup's blocks lie in a line along the longer
 * side, so that all load the same elements of one factor, which costs no more than one load.
 */
import { sequence } from "../../abstract/shape.js";
import type { Adapter, Dispatch } from "./dispatch.js";
import {
  type Factor,
  factorLanes,
  launchTiles,
  multiplyAdd,
  type Product,
  readerOf,
  writeSums,
} from "./factors.js";
import { Shader } from "./shader.js";
import { LANES, RUN } from "./storage.js";
import { typeOf } from "./values.js";

const THREADS = 32;
/** A block's length along the shorter side. Along the other it is a run. */
const MAX_BLOCK = 16;

export function blockedProduct(product: Product, part: number, adapter: Adapter): Dispatch {
  const { dtype, m, n, a, b } = product;
  const shader = new Shader(adapter, THREADS);
  const vector = `vec4<${typeOf(dtype)}>`;
  const isTall = m > n;
  const across = Math.min(MAX_BLOCK, 2 ** Math.ceil(Math.log2(isTall ? Math.max(n, RUN) : m)));
  const [height, width] = isTall ? [RUN, across] : [across, RUN];
  const tile = isTall ? [THREADS * height, width] : [height, THREADS * width];
  const { batch, tileRow, tileColumn, begin, end, matrix } = launchTiles(
    shader,
    product,
    tile,
    part,
  );
  const [top, left] = [tileRow, tileColumn].map((index, side) =>
    shader.let(`${index} * ${tile[side]}u${side === (isTall ? 0 : 1) ? ` + local * ${RUN}u` : ""}`),
  );
  shader.line(
    `if (${top} >= ${shader.parameter(m)} || ${left} >= ${shader.parameter(n)}) { return; }`,
  );

  const depth = Math.max(...[a, b].map((x) => (x.isAlongK ? factorLanes(x, dtype) : 1)));
  /** Gives the loader of `count` × `depth` elements. Past the factor's edge, its last ones stand in. */
  const loaderOf = (factor: Factor, size: number, first: string, count: number) => {
    const lanes = factor.isAlongK || count >= RUN ? factorLanes(factor, dtype) : 1;
    const [down, along] = factor.isAlongK ? [1, lanes] : [lanes, 1];
    const [read, last] = [readerOf(shader, factor, dtype, lanes), shader.parameter(size - down)];
    const starts = sequence(0, count / down).map((i) =>
      shader.let(`min(${first} + ${i * down}u, ${last})`),
    );
    return (k: string): string[][] =>
      starts.flatMap((i) => {
        const steps = sequence(0, depth / along).map((step) =>
          read(batch, i, `(${k} + ${step * along}u)`),
        );
        return factor.isAlongK
          ? [steps.flat()]
          : sequence(0, down).map((lane) => steps.map((run) => run[lane]));
      });
  };
  const loaders = [loaderOf(a, m, top, height), loaderOf(b, n, left, width)];
  const sums = sequence(0, height).map(() =>
    sequence(0, width / RUN).map(() => shader.var(`${vector}()`)),
  );
  const turn = (k: string): void => {
    const [x, y] = loaders.map((load) => load(k));
    sums.forEach((row, i) =>
      row.forEach((sum, run) => {
        for (let step = 0; step < depth; step++) {
          const columns = `${vector}(${LANES.map((lane) => y[RUN * run + lane][step]).join(", ")})`;
          shader.line(`${sum} = ${multiplyAdd(dtype, `${vector}(${x[i][step]})`, columns, sum)};`);
        }
      }),
    );
  };
  shader.count(begin, end, turn, `${depth}u`);
  writeSums(shader, product, matrix, sums, (i, j) =>
    [`${top} + ${i}`, `${left} + ${j}`].map((index) => shader.let(index)),
  );
  return shader.finish();
}
