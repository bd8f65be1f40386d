/** The first events of a profile, and their form in Chrome's Trace Event format. */
import type { ChromeTrace, TraceEvent } from "./types.js";

const MAX_SPANS = 100_000;

/** The row of the code that calls. */
export const CALLER = "JavaScript";
/** The row of spans that may overlap in any way. */
export const QUEUE = "asynchronous calls";

/** What many spans share. */
export interface Heading {
  readonly name: string;
  readonly cat: string;
  readonly args?: TraceEvent["args"];
}

export class Timeline {
  isComplete = true;
  readonly #spans: { row: string; heading: Heading; start: number; end: number }[] = [];

  constructor(private readonly origin: number) {}

  add(row: string, heading: Heading, start: number, end: number): void {
    if (this.#spans.length < MAX_SPANS) this.#spans.push({ row, heading, start, end });
    else this.isComplete = false;
  }

  toChromeTrace(): ChromeTrace {
    const rows = [...new Set([CALLER, ...this.#spans.map(({ row }) => row)])];
    // Both ends are rounded, and not the duration, so that neighbours never overlap.
    const nanoseconds = (time: number): number => Math.round((time - this.origin) * 1e6);
    const nameOf = (what: string, name: string, tid: number): TraceEvent => {
      return { name: `${what}_name`, ph: "M", pid: 1, tid, ts: 0, args: { name } };
    };
    const spans = this.#spans
      .toSorted((a, b) => a.start - b.start || b.end - a.end)
      .flatMap(({ row, heading, start, end }, id): TraceEvent[] => {
        const [from, to] = [nanoseconds(start), nanoseconds(end)];
        const event = { ...heading, pid: 1, tid: rows.indexOf(row) + 1, ts: from / 1e3 };
        if (row !== QUEUE) return [{ ...event, ph: "X", dur: (to - from) / 1e3 }];
        return [
          { ...event, ph: "b", id },
          { ...event, ph: "e", id, ts: to / 1e3 },
        ];
      });
    return {
      traceEvents: [
        nameOf("process", "tracefn", 1),
        ...rows.map((row, i) => nameOf("thread", row, i + 1)),
        ...spans,
      ],
      displayTimeUnit: "ms",
      otherData: { isComplete: this.isComplete },
    };
  }
}
