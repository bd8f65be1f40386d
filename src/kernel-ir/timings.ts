/** How a device tells a profile what the kernels of one run took. */
import type { Storage } from "../abstract/storage.js";
import type { PlanBuffer, Step } from "./plan.js";

/**
 * - `"clock"`: the host's clock around the work.
 * - `"timestamps"`: the GPU's own timestamp queries.
 * - `"round trip"`: from submitting the work to hearing that it is done, with the driver's share.
 */
export type TimingMethod = "clock" | "timestamps" | "round trip";

/** Steps that a device runs as one, so that they have no times of their own. The same on each run. */
export type Job = readonly Step[];

/** A stretch of time that a job took. The times are those of `now`. */
export interface Lap {
  readonly job: Job;
  readonly start: number;
  readonly end: number;
}

export interface Timings {
  readonly method: TimingMethod;
  readonly buffers: readonly PlanBuffer[];
  readonly inputs: readonly Storage[];
  readonly totals: ReadonlyMap<Job, { readonly count: number; readonly ms: number }>;
  readonly laps: readonly Lap[];
  /** A long loop keeps only its first laps. */
  readonly hasAllLaps: boolean;
}

export type TimingsListener = (timings: Timings) => void;

let listener: TimingsListener | undefined;

/** Set if the run that starts now is to be timed. */
export function timingsListener(): TimingsListener | undefined {
  return listener;
}

export function withTimingsListener<T>(value: TimingsListener, action: () => T): T {
  const outer = listener;
  listener = value;
  try {
    return action();
  } finally {
    listener = outer;
  }
}
