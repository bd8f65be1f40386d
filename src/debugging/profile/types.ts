/** What a profile is made of. */
import type { TimingMethod } from "../../kernel-ir/timings.js";
import type { CallMode } from "../../metrics/probes.js";

/** All the runs of the kernels that do the same steps for the same ops and lines. */
export interface KernelProfile {
  /**
   * What it does: `"map"`, `"reduce"`, `"scatter"`, or a routine such as `"matmul"`. There are
   * several if the device runs them as one job, in which they have no times of their own.
   */
  readonly steps: readonly string[];
  /** TensorFlow's names of the ops that it computes all or a part of. */
  readonly ops: readonly string[];
  /** The `file:line:column` of each of the user's calls that made those ops. */
  readonly locations: readonly string[];
  readonly device: string;
  readonly timedBy: TimingMethod;
  readonly count: number;
  /** This and the bytes are for all its runs together. */
  readonly totalMs: number;
  readonly bytesRead: number;
  readonly bytesWritten: number;
}

/** All the calls of one traced function on one device. */
export interface CallProfile {
  readonly function: string;
  readonly device: string;
  readonly mode: CallMode;
  readonly count: number;
  /** With lowering, compiling and waiting in the queue, and without tracing. */
  readonly totalMs: number;
}

/** Where the time went, in milliseconds. */
export interface ProfileTimes {
  readonly totalMs: number;
  /** Running the JavaScript of traced functions, to record their graphs. */
  readonly traceMs: number;
  /** Optimising graphs, and making plans for new shapes. */
  readonly lowerMs: number;
  /** Making and loading the code of kernels. */
  readonly compileMs: number;
  /** The kernels. */
  readonly runMs: number;
  /** Your JavaScript, dispatch, copies, waiting, and the profiler itself. */
  readonly otherMs: number;
}

/** An event of Chrome's Trace Event format. Times are in microseconds. */
export interface TraceEvent {
  readonly name: string;
  readonly ph: "X" | "M" | "b" | "e";
  readonly pid: number;
  readonly tid: number;
  readonly ts: number;
  readonly dur?: number;
  readonly cat?: string;
  readonly id?: number;
  readonly args?: Readonly<Record<string, unknown>>;
}

export interface ChromeTrace {
  readonly traceEvents: readonly TraceEvent[];
  readonly displayTimeUnit: "ms";
  /** A long profile keeps only its first events. The totals count them all. */
  readonly otherData: { readonly isComplete: boolean };
}

export interface Profile<T = unknown> {
  /** What the function gave. */
  readonly result: T;
  readonly times: ProfileTimes;
  /** The slowest first. */
  readonly kernels: readonly KernelProfile[];
  /** The slowest first. */
  readonly calls: readonly CallProfile[];
  /** The times, the calls and the kernels as tables. `console.log` shows the same. */
  toString(): string;
  /** The timeline, ready for `JSON.stringify`. */
  toChromeTrace(): ChromeTrace;
  /** Writes the timeline as a file that Perfetto and `chrome://tracing` open. */
  saveChromeTrace(path: string | URL): Promise<void>;
}
