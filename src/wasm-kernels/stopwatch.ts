/** Times the launches of one run for a profile, on whichever thread they run. */
import { now } from "../abstract/clock.js";
import type { Storage } from "../abstract/storage.js";
import { type Job, type Lap, type Timings, timingsListener } from "../kernel-ir/timings.js";
import type { Launcher, Launches } from "./launcher.js";
import type { Program } from "./program.js";

const MAX_LAPS_OF_A_LOOP = 4096;

/**
 * In order: how many laps there were; for each launch, its count and its total time; and for
 * the first laps, the launch, the start and the end.
 */
export type LapLog = Float64Array;

const totalsAt = (launch: number): number => 1 + 2 * launch;
const lapAt = ({ length }: Launches, lap: number): number => totalsAt(length) + 3 * lap;

export interface Stopwatch {
  readonly log: LapLog;
  /** Tells the profile, once the run has ended. */
  report(): void;
}

/** Undefined unless a profile is being taken. A log that `isShared` between threads is slow to make. */
export function stopwatchFor(
  program: Program,
  inputs: readonly Storage[],
  isLoop = false,
  isShared = false,
): Stopwatch | undefined {
  const listener = timingsListener();
  if (listener === undefined) return undefined;
  const { launches, buffers } = program;
  const length = lapAt(launches, isLoop ? MAX_LAPS_OF_A_LOOP : launches.length);
  const log = isShared
    ? new Float64Array(new SharedArrayBuffer(length * Float64Array.BYTES_PER_ELEMENT))
    : new Float64Array(length);
  const opened = now();
  return {
    log,
    report: () => listener({ method: "clock", buffers, inputs, ...read(log, program, opened) }),
  };
}

/** `launcher`, writing to `log` from now on if there is one. */
export function timed(launcher: Launcher, launches: Launches, log: LapLog | undefined): Launcher {
  if (log === undefined) return launcher;
  const { heap, pool, args, argsAddress } = launcher;
  const places = new Map(launches.map((launch, place) => [launch, place]));
  let end = now();
  const lap: Launcher["lap"] = (launch) => {
    const start = end;
    end = now();
    const place = places.get(launch)!;
    log[totalsAt(place)]++;
    log[totalsAt(place) + 1] += end - start;
    const at = lapAt(launches, log[0]++);
    if (at < log.length) log.set([place, start, end], at);
  };
  return { heap, pool, args, argsAddress, lap };
}

function read(
  log: LapLog,
  { launches, jobs }: Program,
  opened: number,
): Pick<Timings, "totals" | "laps" | "hasAllLaps"> {
  const totals = new Map<Job, { count: number; ms: number }>();
  jobs.forEach((job, place) => {
    const [count, ms] = log.subarray(totalsAt(place));
    // The passes of a routine are launches of one job.
    if (count > 0) totals.set(job, { count, ms: ms + (totals.get(job)?.ms ?? 0) });
  });
  const first = log[lapAt(launches, 0) + 1];
  // In Deno, each thread's clock starts with the thread.
  const shift = Math.max(0, opened - first);
  const laps: Lap[] = [];
  for (let at; laps.length < log[0] && (at = lapAt(launches, laps.length)) < log.length;) {
    laps.push({ job: jobs[log[at]], start: log[at + 1] + shift, end: log[at + 2] + shift });
  }
  return { totals, laps, hasAllLaps: laps.length === log[0] };
}
