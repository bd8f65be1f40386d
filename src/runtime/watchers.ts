/** Where a profile sees the work that engines give their devices. */
import type { EagerTensor } from "../abstract/eager-tensor.js";
import type { Executable } from "../kernel-ir/plan.js";
import type { Node } from "../tracing/graph.js";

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

let watcher: KernelWatcher | undefined;

/** Undefined unless a profile is being taken. */
export function kernelWatcher(): KernelWatcher | undefined {
  return watcher;
}

export function setKernelWatcher(value: KernelWatcher | undefined): void {
  watcher = value;
}
