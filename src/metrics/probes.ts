/** How the library tells the metrics, the channels and a profile what it does. */
import { now } from "../abstract/clock.js";
import { here } from "../abstract/source-position.js";
import { functionLabel, own } from "./built-in.js";
import { channels } from "./events.js";
import type { Series } from "./family.js";

/** What comes before running. */
export type Phase = "trace" | "lower" | "compile";
export type CallMode = "sync" | "async";

export interface Profiler {
  /** Runs `action`, which is work of that phase. */
  during<T>(phase: Phase, name: string, action: () => T): T;
  /** Whom to tell of the end of a call that starts now. */
  forCall(): CallListener | undefined;
}

export type CallListener = (call: CallRecord) => void;

export interface CallRecord {
  readonly name: string;
  readonly device: string;
  readonly mode: CallMode;
  readonly start: number;
  readonly end: number;
}

let profiler: Profiler | undefined;

/** Set only while a profile is being taken. */
export function setProfiler(value: Profiler | undefined): void {
  profiler = value;
}

export function during<T>(phase: Phase, name: string, action: () => T): T {
  return profiler ? profiler.during(phase, name, action) : action();
}

type Cache = "trace" | "plan" | "kernel";
type Tally = Record<"hits" | "misses", Series>;

function tallyOf(cache: string): Tally {
  return { hits: own.hits.of(cache), misses: own.misses.of(cache) };
}

const [traces, plans, kernels] = ["trace", "plan", "kernel"].map(tallyOf);

/** Every op asks. A caller's constant settles these tests once, which it would not do for a lookup. */
function tallyFor(cache: Cache): Tally {
  return cache === "plan" ? plans : cache === "trace" ? traces : kernels;
}

export function countHit(cache: Cache): void {
  tallyFor(cache).hits.value++;
}

export function countMiss(cache: Cache): void {
  tallyFor(cache).misses.value++;
}

/** Runs `action`, which traces the function of that name. */
export function tracing<T>(name: string, action: () => T): T {
  const start = now();
  const result = during("trace", name, action);
  own.traces.of(functionLabel(name)).value++;
  if (channels.trace.hasSubscribers) {
    channels.trace.publish({ function: name, location: here(), durationMs: now() - start });
  }
  return result;
}

/** Runs `action`, which compiles what the cache of its kind lacked. */
export function compiling<T>(kind: "plan" | "kernel", device: string, action: () => T): T {
  const start = now();
  const result = during(kind === "plan" ? "lower" : "compile", kind, action);
  noteCompilation(kind, device, now() - start);
  return result;
}

export function noteCompilation(kind: "plan" | "kernel", device: string, durationMs: number): void {
  countMiss(kind);
  own.compilations.of(kind, device).value++;
  if (channels.compile.hasSubscribers) channels.compile.publish({ kind, device, durationMs });
}

/** By the function's name: its latest device and mode. Asking the metric costs a tenth of a small call. */
const latencies = new Map<string, Series>();

function latencyOf(name: string, device: string, mode: CallMode): Series {
  const latest = latencies.get(name);
  if (latest?.labels[1] === device && latest.labels[2] === mode) return latest;
  const label = functionLabel(name);
  const series = own.calls.of(label, device, mode);
  if (label === name) latencies.set(label, series);
  return series;
}

/** One call of a traced function, from now until `end`. */
class CallTimer {
  readonly #listener = profiler?.forCall();
  readonly #start = now();

  constructor(
    private readonly name: string,
    private readonly mode: CallMode,
  ) {}

  end(device: string, failure?: { readonly error: unknown }): void {
    const { name, mode } = this;
    const start = this.#start;
    const end = now();
    latencyOf(name, device, mode).observe((end - start) / 1e3);
    if (failure) own.failures.of(functionLabel(name), device, mode).value++;
    this.#listener?.({ name, device, mode, start, end });
    if (!channels.call.hasSubscribers) return;
    const durationMs = end - start;
    channels.call.publish({ function: name, device, mode, durationMs, error: failure?.error });
  }
}

export function callTimer(name: string, mode: CallMode): CallTimer {
  return new CallTimer(name, mode);
}

const unpublishedSpills = new Map<string, number>();

/** Its event waits for the running code to end: a subscriber's op would disturb the run that spills. */
export function noteSpill(device: string, bytes: number): void {
  own.spills.of(device).value += bytes;
  if (!channels.spill.hasSubscribers) return;
  if (unpublishedSpills.size === 0) queueMicrotask(publishSpills);
  unpublishedSpills.set(device, (unpublishedSpills.get(device) ?? 0) + bytes);
}

function publishSpills(): void {
  const spills = [...unpublishedSpills];
  unpublishedSpills.clear();
  for (const [device, bytes] of spills) channels.spill.publish({ device, bytes });
}
