/** What tracing knows of source conversion, whose runtime loads only with converted code. */
import type { DType } from "../abstract/dtype.js";
import { Wrapper } from "../abstract/nest.js";
import type { Tensor } from "../abstract/tensor.js";
import type { Edge } from "./graph.js";

/** A JavaScript number, boolean or bigint that only each call decides. */
export abstract class DeferredElement extends Wrapper<Tensor> {
  /** What `tensor(value, { dtype })` will be. */
  abstract toTensor(dtype: DType): Tensor;
}

/** The bools that converted code holds as booleans, so that leaving one unused is no mistake. */
export const booleanEdges = new WeakSet<Edge>();

type Apply = (fn: CallableFunction, receiver: unknown, args: readonly unknown[]) => unknown;

/** Runs the function that is being traced. */
export let applyTraced: Apply = Reflect.apply;

export function interceptTraces(apply: Apply): void {
  applyTraced = apply;
}
