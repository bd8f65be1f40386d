import { isKnown, sizeOf } from "../abstract/shape.js";
import { Tensor } from "../abstract/tensor.js";
import { concat } from "../ops/array/join.js";
import { shape, size } from "../ops/array/shapes.js";
import { call, toSizes } from "../ops/core/call.js";
import type { RowGradient } from "../ops/core/op.js";
import { slice } from "../ops/indexing/slice.js";

/** The gradients that reach one tensor. Those of all its lookups become a single scatter. */
export class GradientSum {
  #dense: Tensor | null = null;
  #lookups: RowGradient[] = [];

  add(term: Tensor | RowGradient | GradientSum): this {
    if (term instanceof Tensor) {
      this.#dense = this.#dense ? call("AddN", [this.#dense, term]) : term;
    } else if (term instanceof GradientSum) {
      if (term.#dense) this.add(term.#dense);
      for (const lookup of term.#lookups) this.add(lookup);
    } else {
      this.#lookups.push(term);
    }
    return this;
  }

  /** The sum as a tensor, computed in the current context. Null if nothing was added. */
  total(): Tensor | null {
    if (this.#lookups.length > 0) this.add(scatterRows(this.#lookups.splice(0)));
    return this.#dense;
  }

  /** The sum as one lookup with a vector of indices, if it has no other terms than lookups. */
  asLookup(): RowGradient | null {
    return this.#dense || this.#lookups.length === 0 ? null : join(this.#lookups);
  }
}

export function toDense(term: Tensor | RowGradient | null): Tensor | null {
  return term && new GradientSum().add(term).total();
}

function scatterRows(lookups: readonly RowGradient[]): Tensor {
  const { table, indices, rows } = lookups.length === 1 ? lookups[0] : join(lookups);
  return call("UnsortedSegmentSum", [rows, indices, toSizes(table.dim(0))]);
}

function join(lookups: readonly RowGradient[]): RowGradient {
  const lists = lookups.map(flatten);
  if (lists.length === 1) return lists[0];
  const dtype = lists.some(({ indices }) => indices.dtype === "int64") ? "int64" : "int32";
  return {
    table: lists[0].table,
    indices: concat(
      lists.map(({ indices: i }) => (i.dtype === dtype ? i : i.cast(dtype))),
      0,
    ),
    rows: concat(
      lists.map(({ rows }) => rows),
      0,
    ),
  };
}

/** The same lookup, with its indices in a vector. */
function flatten(lookup: RowGradient): RowGradient {
  const { table, indices, rows } = lookup;
  if (indices.rank === 1) return lookup;
  const count = sizeOf(indices.type.shape) ?? size(indices);
  const row = table.type.shape?.slice(1) ?? null;
  const sizes = isKnown(row)
    ? [count, ...row]
    : concat([toSizes([count]), slice(shape(table), [1], [-1])], 0);
  return { table, indices: indices.reshape([-1]), rows: rows.reshape(sizes) };
}
