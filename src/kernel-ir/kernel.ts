/** Kernels: loop nests around a scalar expression. Sizes and strides are their run-time arguments. */
import type { DenseDType } from "../abstract/dtype.js";
import { type Scalar, scalarKey } from "./scalar.js";
import type { Combiner } from "./value.js";

/** How an access moves along the axis that is vectorised: not at all, to the next element, or else. */
export type StrideClass = "same" | "next" | "apart";

export interface KernelAccess {
  /** The dtype in memory, or null for a `position`, which touches none. */
  readonly dtype: DenseDType | null;
  readonly stride: StrideClass;
}

interface LoopNest {
  /** The number of loops whose turns are independent. At least 1. */
  readonly rank: number;
  /** The first is where results are stored; the leaves of `body` name the others. */
  readonly accesses: readonly KernelAccess[];
  readonly uniforms: readonly DenseDType[];
  readonly body: Scalar;
}

/** Stores `body` on each turn. The last loop is vectorised. */
export interface MapKernel extends LoopNest {
  readonly kind: "map";
}

/** Has one more loop, innermost, and stores what combining `body` over it gives. */
export interface ReduceKernel extends LoopNest {
  readonly kind: "reduce";
  readonly combiner: Combiner;
  /** Whether that loop is the vectorised one, or else the loop around it. */
  readonly acrossLanes: boolean;
}

/** Stores or combines `body` at the position `at`. Turns may collide, so they run in order. */
export interface ScatterKernel extends LoopNest {
  readonly kind: "scatter";
  readonly combiner: Combiner | null;
  readonly at: Scalar;
}

export type Kernel = MapKernel | ReduceKernel | ScatterKernel;

/** Text that is equal for kernels that compile to the same code. */
export function kernelKey(kernel: Kernel): string {
  const accesses = kernel.accesses.map(({ dtype, stride }) => `${dtype} ${stride}`);
  const parts = [kernel.kind, kernel.rank, accesses, kernel.uniforms, scalarKey(kernel.body)];
  if (kernel.kind === "reduce") parts.push(kernel.combiner, String(kernel.acrossLanes));
  if (kernel.kind === "scatter") parts.push(String(kernel.combiner), scalarKey(kernel.at));
  return parts.join("|");
}

export function combine(combiner: Combiner, a: Scalar, b: Scalar): Scalar {
  if (a.dtype !== "bool") return a[combiner](b);
  return combiner === "max" || combiner === "add" ? a.or(b) : a.and(b);
}
