/** Adds up what one profile is told. Its memory does not grow with the number of runs. */
import { now } from "../../abstract/clock.js";
import { OTHER } from "../../metrics/family.js";
import type { CallRecord, Phase } from "../../metrics/probes.js";
import { CALLER, type Heading, QUEUE, Timeline } from "./timeline.js";
import type { CallProfile, KernelProfile, Profile } from "./types.js";

const MAX_ROWS = 10_000;

export type KernelName = Pick<KernelProfile, "steps" | "ops" | "locations" | "device" | "timedBy">;
export type KernelTotals = Omit<KernelProfile, keyof KernelName>;

/** One kernel's part in one run of a plan. */
export interface KernelRuns {
  readonly name: KernelName;
  readonly totals: KernelTotals;
  readonly laps: readonly { readonly start: number; readonly end: number }[];
  readonly hasAllLaps: boolean;
  readonly isAsync: boolean;
}

/** Sums by name. Once there are too many names, new ones share a row. */
class Rows<Name, Key extends string> {
  readonly #rows = new Map<string, { name: Name; sums: Record<Key, number>; heading: Heading }>();

  constructor(
    private readonly headingOf: (name: Name) => Heading,
    private readonly blur: (name: Name) => Name,
  ) {}

  add(given: Name, amounts: Readonly<Record<Key, number>>): Heading {
    let [name, key] = [given, JSON.stringify(given)];
    if (this.#rows.size >= MAX_ROWS && !this.#rows.has(key)) {
      key = JSON.stringify((name = this.blur(given)));
    }
    const row = this.#rows.get(key);
    if (row) for (const field in amounts) row.sums[field] += amounts[field];
    else this.#rows.set(key, { name, sums: { ...amounts }, heading: this.headingOf(name) });
    return this.#rows.get(key)!.heading;
  }

  /** The greatest first. */
  sortedBy(field: Key): (Name & Record<Key, number>)[] {
    const rows = Array.from(this.#rows.values(), ({ name, sums }) => ({ ...name, ...sums }));
    return rows.sort((a, b) => b[field] - a[field]);
  }
}

export class Recorder {
  isOpen = true;
  readonly #start = now();
  readonly timeline = new Timeline(this.#start);
  readonly #phases = { trace: 0, lower: 0, compile: 0 };
  readonly #kernels = new Rows<KernelName, keyof KernelTotals>(
    (name) => ({ name: name.ops.join(" ") || name.steps.join("+"), cat: "kernel", args: name }),
    (name) => ({ ...name, steps: [OTHER], ops: [], locations: [] }),
  );
  readonly #calls = new Rows<Omit<CallProfile, "count" | "totalMs">, "count" | "totalMs">(
    (name) => ({ name: name.function, cat: "call", args: name }),
    (name) => ({ ...name, function: OTHER }),
  );

  /** `ownMs` leaves out the phases within it. */
  addPhase(phase: Phase, name: string, start: number, end: number, ownMs: number): void {
    this.#phases[phase] += ownMs;
    this.timeline.add(CALLER, { name: `${phase} ${name}`, cat: phase }, start, end);
  }

  addCall({ name, device, mode, start, end }: CallRecord): void {
    const amounts = { count: 1, totalMs: end - start };
    const heading = this.#calls.add({ function: name, device, mode }, amounts);
    this.timeline.add(mode === "sync" ? CALLER : QUEUE, heading, start, end);
  }

  addKernel({ name, totals, laps, hasAllLaps, isAsync }: KernelRuns): void {
    const heading = this.#kernels.add(name, totals);
    const row = isAsync ? `${name.device}, asynchronous` : name.device;
    const { count, bytesRead, bytesWritten } = totals;
    const args = {
      ...heading.args,
      bytesRead: bytesRead / count,
      bytesWritten: bytesWritten / count,
    };
    const sized = { ...heading, args };
    for (const { start, end } of laps) this.timeline.add(row, sized, start, end);
    this.timeline.isComplete &&= hasAllLaps;
  }

  summarize(): Pick<Profile, "times" | "kernels" | "calls"> {
    const totalMs = now() - this.#start;
    const kernels = this.#kernels.sortedBy("totalMs");
    const { trace: traceMs, lower: lowerMs, compile: compileMs } = this.#phases;
    const runMs = kernels.reduce((sum, kernel) => sum + kernel.totalMs, 0);
    // Asynchronous kernels run beside the rest.
    const otherMs = Math.max(0, totalMs - traceMs - lowerMs - compileMs - runMs);
    const times = { totalMs, traceMs, lowerMs, compileMs, runMs, otherMs };
    return { times, kernels, calls: this.#calls.sortedBy("totalMs") };
  }
}
