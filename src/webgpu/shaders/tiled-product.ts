/** The product for a real GPU: a workgroup passes panels of both factors through its memory. */
import { sequence } from "../../abstract/shape.js";
import type { Adapter, Dispatch } from "./dispatch.js";
import { launchTiles, multiplyAdd, type Product, writeSums } from "./factors.js";
import { Panel } from "./panel.js";
import { Shader } from "./shader.js";
import { LANES, RUN } from "./storage.js";
import { extentOf, type Tiling } from "./tiling.js";
import { typeOf } from "./values.js";

export function tiledProduct(product: Product, tiling: Tiling, adapter: Adapter): Dispatch {
  const { dtype, m, n, a, b } = product;
  const { rows, columns, depth, part } = tiling;
  const shader = new Shader(adapter, rows.threads * columns.threads);
  const vector = `vec4<${typeOf(dtype)}>`;
  const share = launchTiles(shader, product, [rows, columns].map(extentOf), part);
  const { batch, tileRow, tileColumn, begin, end } = share;

  const shared = { shader, dtype, depth, batch, end };
  const [down, across] = ["/", "%"].map((op) => `local ${op} ${columns.threads}u`);
  const left = new Panel(shared, "left", a, rows, m, tileRow, down);
  const right = new Panel(shared, "right", b, columns, n, tileColumn, across);
  const sums = sequence(0, RUN * rows.runs).map(() =>
    sequence(0, columns.runs).map(() => shader.var(`${vector}()`)),
  );
  const multiply = (block: number): void => {
    const [x, y] = [left.read(block), right.read(block)];
    for (const step of LANES) {
      const runs = sequence(0, columns.runs).map((run) =>
        shader.let(`${vector}(${LANES.map((lane) => y(RUN * run + lane, step)).join(", ")})`),
      );
      sums.forEach((row, i) =>
        row.forEach((sum, run) =>
          shader.line(
            `${sum} = ${multiplyAdd(dtype, `${vector}(${x(i, step)})`, runs[run], sum)};`,
          ),
        ),
      );
    }
  };
  // Each turn starts to fetch the next panels, and multiplies the last ones while it waits.
  const turn = (start: string): void => {
    const stores = [left.fetch(start), right.fetch(start)];
    shader.block(`if (${start} > ${begin})`, () => sequence(0, depth / RUN).forEach(multiply));
    shader.line("workgroupBarrier();");
    for (const store of stores) store();
    shader.line("workgroupBarrier();");
  };
  shader.count(begin, `${end} + ${depth}u`, turn, `${depth}u`);
  writeSums(shader, product, share.matrix, sums, (i, j) => [left.indexOf(i), right.indexOf(j)]);
  return shader.finish();
}
