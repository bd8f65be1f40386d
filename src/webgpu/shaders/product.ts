/** Chooses the form of a matrix product, and sums one that is cut along its summed axis. */
import { sequence } from "../../abstract/shape.js";
import type { Place } from "../../kernel-ir/plan.js";
import { blockedProduct } from "./blocked-product.js";
import { type Dispatch, Refusal, type Target } from "./dispatch.js";
import { writeResult } from "./epilogue.js";
import { denseLocator, type Product, readerOf, resultLanes } from "./factors.js";
import { scratchFor, Shader } from "./shader.js";
import { tiledProduct } from "./tiled-product.js";
import { chooseTiling } from "./tiling.js";
import { typeOf } from "./values.js";

/** Up to here, an invocation for each result is as fast, or faster than compiling another form. */
const MAX_DIRECT = { hardware: { k: 16, work: 2 ** 18 }, software: { k: 2 ** 12, work: 2 ** 16 } };
/** It keeps a software adapter's loops under their limit of turns, and gives its threads work. */
const SOFTWARE_PART = 2 ** 11;

export function productDispatches(product: Product, target: Target): Dispatch[] {
  const { dtype, batches, m, n, k } = product;
  if (typeOf(dtype) === "vec2u") throw new Refusal(`a product of ${dtype} has no shader`);
  const most = MAX_DIRECT[target.isSoftware ? "software" : "hardware"];
  if (k <= most.k && batches * m * n * k <= most.work) return [directProduct(product, target)];
  const tiling = target.isSoftware ? undefined : chooseTiling(product, target);
  const write = (sums: Product): Dispatch =>
    tiling ? tiledProduct(sums, tiling, target) : blockedProduct(sums, SOFTWARE_PART, target);
  const parts = Math.ceil(k / (tiling?.part ?? SOFTWARE_PART));
  if (parts <= 1) return [write(product)];

  const place = scratchFor(target, parts * batches * m * n, dtype);
  const result = { place, locator: denseLocator(m, n) };
  return [
    write({ ...product, result, epilogue: undefined }),
    sumOfParts(product, place, parts, target),
  ];
}

/** An invocation for each result. */
function directProduct(product: Product, target: Target): Dispatch {
  const { dtype, batches, m, n, k, a, b } = product;
  const shader = new Shader(target, 64);
  const [batch, row, column] = shader.unravel(shader.launch(batches * m * n), [batches, m, n]);
  const sum = shader.var(`${typeOf(dtype)}()`);
  const [left, right] = [a, b].map((factor) => readerOf(shader, factor, dtype, 1));
  shader.count("0u", shader.parameter(k), (i) =>
    shader.line(`${sum} += ${left(batch, row, i)[0]} * ${right(batch, column, i)[0]};`),
  );
  const { at } = product.result.locator(shader)(batch, row, column);
  writeResult(shader, product, shader.let(at), [sum]);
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
