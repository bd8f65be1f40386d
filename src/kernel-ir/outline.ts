/** What a device makes of a plan, told without compiling or running it. */
import type { Step } from "./plan.js";

export interface OutlinedKernel {
  /** Several, if the device computes them in one piece of code. */
  readonly steps: readonly Step[];
  /** Equal for the kernels that take each band of rows through all of them. */
  readonly band?: number;
  /** If it was asked for, and the kernel is generated. */
  readonly code?: string;
}

export interface Temporary {
  readonly buffer: number;
  readonly bytes: number;
  /** In the workspace. Absent for one that never exists as a whole. */
  readonly offset?: number;
}

export interface Outline {
  /** In the order in which they run. */
  readonly kernels: readonly OutlinedKernel[];
  /** With those that the device adds. */
  readonly temporaries: readonly Temporary[];
  /** What a run borrows for them and for its scratch. */
  readonly workspaceBytes: number;
}
