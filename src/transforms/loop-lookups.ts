/**
 * The gradient of a table that each turn of a loop looks up in. The backward loop pushes each turn's
 * indices and rows onto two lists, which are scattered once, after it.
 */
import { isKnown, sameShape } from "../abstract/shape.js";
import type { Tensor } from "../abstract/tensor.js";
import { zeros } from "../ops/array/creation.js";
import { ensureShape } from "../ops/array/identity.js";
import { call, toSizes } from "../ops/core/call.js";
import { encodeShape } from "../ops/list/item-shape.js";
import { cond } from "../tracing/control/cond.js";
import { toDense } from "./gradient-sum.js";
import { zeroGradient } from "./subgraph.js";

/**
 * Under `vmap` the examples may take different numbers of turns, so that their joined lists have no
 * common shape. The choice by `turns` then runs for one example after another, and keeps those inside.
 */
export function scatterTurns(table: Tensor, turns: Tensor, lists: readonly Tensor[]): Tensor {
  const scatter = (): Tensor => {
    const [indices, rows] = joinItems(lists);
    const gradient = toDense({ table, indices, rows })!;
    const { shape } = table.type;
    return sameShape(gradient.type.shape, shape) ? gradient : ensureShape(gradient, shape);
  };
  return cond(turns.greater(0), scatter, () => zeroGradient(table));
}

/** Lists are stacked where that is sure to work, since `vmap` can do so for all examples at once. */
function joinItems(lists: readonly Tensor[]): Tensor[] {
  const items = lists.map(({ type }) => type.contents![0]);
  const isRegular = items.every(({ shape }) => isKnown(shape));
  return items.map(({ dtype, shape }, i) => {
    const [inputs, attrs] = [[lists[i], toSizes(encodeShape(shape))], { element_dtype: dtype }];
    return isRegular
      ? call("TensorListStack", inputs, attrs)
      : call("TensorListConcatV2", [...inputs, zeros([0], { dtype: "int64" })], attrs);
  });
}
