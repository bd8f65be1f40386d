/** Where the debugging tools come between the runtime and its work, while they are in use. */
import type { Attrs } from "../abstract/attrs.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import type { Task } from "../abstract/task.js";
import type { Executable } from "../kernel-ir/plan.js";
import type { Op } from "../ops/core/op.js";
import type { Node } from "../tracing/graph.js";
import type { Engine } from "./engine.js";

/** Work that a device does without a plan, so that nothing is known of its parts. */
export interface WholeWork {
  readonly step: string;
  readonly nodes: readonly Pick<Node, "op" | "position">[];
  readonly device: string;
  readonly inputs: readonly EagerTensor[];
  readonly isAsync: boolean;
}

export interface KernelWatcher {
  /** What to run, for once, in place of the plan that was made from `nodes`. */
  plan(executable: Executable, nodes: readonly Node[], device: string): Executable;
  /** Gives what to call when the work, which starts now, has ended. */
  whole(work: WholeWork): ((results: readonly EagerTensor[]) => void) | undefined;
}

let kernels: KernelWatcher | undefined;

/** Undefined unless a profile is being taken. */
export function kernelWatcher(): KernelWatcher | undefined {
  return kernels;
}

export function setKernelWatcher(value: KernelWatcher | undefined): void {
  kernels = value;
}

/** Executes the user's ops and calls in place of their engines. */
export interface OpWatcher {
  execute(engine: Engine, op: Op, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[];
  executeOn(
    engine: Engine,
    op: Op,
    inputs: readonly EagerTensor[],
    attrs: Attrs,
    mayPause: boolean,
  ): Task<EagerTensor[]>;
}

let ops: OpWatcher | undefined;

export function opWatcher(): OpWatcher | undefined {
  return ops;
}

export function setOpWatcher(value: OpWatcher | undefined): void {
  ops = value;
}
