import { warn } from "../abstract/errors.js";
import { Lru } from "../abstract/lru.js";
import { here } from "../abstract/source-position.js";
import { type CallKey, describeArguments } from "./arguments.js";
import type { Guard } from "./guards.js";
import type { Recording } from "./record.js";

const MAX_KEYS = 128;
/** For one key, how many states of `this` keep their trace. */
const MAX_STATES = 8;
/** Tracing this often within so many calls is worth a warning. */
const SUSPICIOUS = { traces: 5, calls: 10 };

export interface Trace {
  readonly recording: Recording;
  readonly guards: readonly Guard[];
  /** The trace that made the function's variables. It serves the first call only. */
  firstCall: Recording | undefined;
}

/** Traces, behind one weak link for each object in their key: they go when any of those does. */
type Shelf = Trace[] | WeakMap<object, Shelf>;

/** The traces of one function, or of one method on one instance. */
export class TraceCache {
  traceCount = 0;
  readonly #shelves = new Lru<string, Shelf>(MAX_KEYS);
  /** Most calls have the key of the call before. */
  #latest: { parts: CallKey["parts"]; shelf: Shelf | undefined } | undefined;
  #calls = 0;
  /** The number of the call that caused each of the latest traces. */
  #misses: number[] = [];
  #lastTraced = new Map<string, string>();

  find(key: CallKey): Trace | undefined {
    this.#calls++;
    return this.#tracesOf(key)?.find(
      ({ recording, guards }) => recording.isUsable && guards.every((guard) => guard.holds()),
    );
  }

  add(key: CallKey, trace: Trace): void {
    const others = this.#tracesOf(key)?.filter(({ recording }) => recording.isUsable) ?? [];
    const traces = [trace, ...others].slice(0, MAX_STATES);
    const link = (shelf: Shelf, object: object): Shelf => new WeakMap([[object, shelf]]);
    this.#shelves.set(key.text, key.objects.reduceRight(link, traces));
    this.#latest = undefined;
  }

  /** Notes that `find` failed. Gives the reason, if that has been happening too often. */
  noteMiss(key: CallKey, args: readonly unknown[]): string | undefined {
    const [before, now] = [this.#lastTraced, describeArguments(args)];
    this.#lastTraced = now;
    this.#misses = [...this.#misses, this.#calls].filter((n) => n > this.#calls - SUSPICIOUS.calls);
    if (this.#misses.length < SUSPICIOUS.traces) return undefined;
    const [latest] = this.#tracesOf(key) ?? [];
    // A function that closes over another trace's tensors must be traced anew with it.
    if (latest) return latest.guards.find((guard) => !guard.holds())?.explain();
    const places = [...new Set([...now.keys(), ...before.keys()])];
    const place = places.find((name) => before.get(name) !== now.get(name));
    if (place === undefined) return "the structure of the arguments changed";
    return `${place} went from ${before.get(place) ?? "absent"} to ${now.get(place) ?? "absent"}`;
  }

  #tracesOf(key: CallKey): Trace[] | undefined {
    if (this.#latest === undefined || !key.has(this.#latest.parts)) {
      this.#latest = { parts: key.parts, shelf: this.#shelves.get(key.text) };
    }
    let { shelf } = this.#latest;
    for (const object of key.objects)
      shelf = (shelf as WeakMap<object, Shelf> | undefined)?.get(object);
    return shelf as Trace[] | undefined;
  }
}

export function warnOfRetracing(name: string, reason: string): void {
  warn(
    `${name} was traced in ${SUSPICIOUS.traces} of its last ${SUSPICIOUS.calls} calls, which is ` +
      `slow. At ${here() ?? "the last one"}, ${reason}. Pass changing numbers as tensors, keep changing state in a ` +
      "Variable, and give a signature with null for changing sizes.",
  );
}
