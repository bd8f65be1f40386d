/** What `explain()` gives. `src/debugging/explain/` fills it in, since that takes the runtime. */
import { describeValue, invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import type { Graph } from "./graph.js";

export interface ExplainOptions {
  /** Adds the WAT or the WGSL of each generated kernel. */
  code?: boolean;
}

/** Plain data, which `String()` and `console.log` show as text. */
export interface TraceReport {
  readonly name: string;
  readonly traceCount: number;
  /** The latest 32 at most, the oldest first. */
  readonly traces: readonly TraceCause[];
  /** Where the call runs. Before the first trace it is undefined, and the lists are empty. */
  readonly device: string | undefined;
  /** Each op that remains after the passes, with those of branches and loops. */
  readonly placement: readonly PlacedOp[];
  readonly kernels: readonly KernelReport[];
  readonly plans: readonly PlanReport[];
  /** The most that the tensors of a call and its workspace take at one time, as far as known. */
  readonly peakBytes: number;
  toString(): string;
}

/** Why a function was traced. */
export interface TraceCause {
  /** What `traceCount` was after it. */
  readonly number: number;
  /** What had changed, from what to what. */
  readonly reason: string;
  /** The `file:line:column` of the call. */
  readonly location: string | undefined;
}

export interface SourceOp {
  /** TensorFlow's name. */
  readonly op: string;
  /** The `file:line:column` of the user's code. */
  readonly location: string | undefined;
}

export interface PlacedOp extends SourceOp {
  readonly device: string;
  /** Why it leaves the device of the code around it, if it does. */
  readonly reason: string | undefined;
  /** Its place in `plans`. Undefined for an op that runs by itself, between plans. */
  readonly plan: number | undefined;
}

export interface KernelReport {
  /** `"map"`, `"reduce"`, `"scatter"`, a routine such as `"matmul"`, or `"pack"` for its weights. */
  readonly kind: string;
  /** Those that it computes, or a part of which. */
  readonly ops: readonly SourceOp[];
  /** Its place in `plans`. */
  readonly plan: number;
  /** Equal for the kernels of a plan that the CPU runs together, a band of rows at a time. */
  readonly band: number | undefined;
  /** On request. The CPU's routines are compiled from C++, and have none. */
  readonly code: string | undefined;
}

/** Ops that are compiled together, for one set of shapes. */
export interface PlanReport {
  /** The function's name, and then those of the branches, loops and calls that lead here. */
  readonly path: readonly string[];
  readonly device: string;
  /** Whether it is the turn of a loop, which the device repeats by itself. */
  readonly repeats: boolean;
  /** The types that it is made for, such as `"float32[32,784]"`. */
  readonly inputs: readonly string[];
  /** Why it has no kernels and no buffers here, if they cannot be told. */
  readonly problem: string | undefined;
  readonly buffers: readonly BufferReport[];
  /** The memory in which its temporaries take turns, with the device's scratch. */
  readonly workspaceBytes: number;
  /** That, with its inputs, constants and results. */
  readonly peakBytes: number;
}

export interface BufferReport {
  readonly kind: "input" | "constant" | "result" | "temporary";
  readonly bytes: number;
  /** The places in `kernels` of those that use it. */
  readonly kernels: readonly number[];
  /** Of a temporary, in the workspace. Undefined for one that never exists as a whole. */
  readonly offset: number | undefined;
  /** The earlier buffer that it is written over: a temporary, or a variable's old value. */
  readonly reuses: number | undefined;
}

/** What is to be explained. */
export interface Subject extends Pick<TraceReport, "name" | "traceCount" | "traces"> {
  readonly graph: Graph | undefined;
  /** What is known of the arguments, if more than the graph's parameters say. */
  readonly argumentTypes?: readonly TensorType[];
  readonly captures?: readonly Tensor[];
}

export type Explain = (options?: ExplainOptions) => TraceReport;
export type Explainer = (subject: Subject, withCode: boolean) => TraceReport;

let explainer: Explainer;

export function setExplainer(value: Explainer): void {
  explainer = value;
}

/** The `explain` method of a function. */
export function explainerOf(subject: () => Subject): Explain {
  return api("explain", "{ code }", ({ code = false }: ExplainOptions = {}) => {
    if (typeof code === "boolean") return explainer(subject(), code);
    throw invalid(`code must be true or false, not ${describeValue(code)}.`);
  });
}
