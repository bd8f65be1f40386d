import { warn } from "../abstract/errors.js";
import { Lru } from "../abstract/lru.js";
import { here } from "../abstract/source-position.js";
import { formatList } from "../abstract/text.js";
import { type CallKey, describeArguments } from "./arguments.js";
import type { Guard } from "./guards.js";
import { History } from "./history.js";
import type { Recording } from "./record.js";
import type { TraceCause } from "./report.js";

const MAX_KEYS = 128;
/** For one key, how many states of `this` keep their trace. */
const MAX_STATES = 8;
/** Tracing this often within so many calls is worth a warning. */
const SUSPICIOUS = { traces: 5, calls: 10 };
const MAX_LISTED_CHANGES = 4;

export interface Trace {
  readonly recording: Recording;
  readonly guards: readonly Guard[];
  readonly cause: TraceCause;
  /** The trace that made the function's variables. It serves the first call only. */
  firstCall: Recording | undefined;
}

/** What stands at each place of the arguments, in words. */
type Places = ReadonlyMap<string, string>;

/** A call that found no trace. */
export interface Miss {
  readonly reason: string;
  readonly places: Places;
  /** Whether that has been happening too often. */
  readonly isSuspicious: boolean;
}

/** Traces, behind one weak link for each object in their key: they go when any of those does. */
type Shelf = Trace[] | WeakMap<object, Shelf>;

/** The traces of one function, or of one method on one instance. */
export class TraceCache {
  readonly history = new History();
  readonly #shelves = new Lru<string, Shelf>(MAX_KEYS);
  /** Most calls have the key of the call before. */
  #latest: { parts: CallKey["parts"]; shelf: Shelf | undefined } | undefined;
  #calls = 0;
  /** The number of the call that caused each of the latest traces. */
  #misses: number[] = [];
  #lastTraced: Places | undefined;

  find(key: CallKey): Trace | undefined {
    this.#calls++;
    return this.#tracesOf(key)?.find(
      ({ recording, guards }) => recording.isUsable && guards.every((guard) => guard.holds()),
    );
  }

  add(key: CallKey, trace: Trace, { places }: Miss): void {
    this.#lastTraced = places;
    const others = this.#tracesOf(key)?.filter(({ recording }) => recording.isUsable) ?? [];
    const traces = [trace, ...others].slice(0, MAX_STATES);
    const link = (shelf: Shelf, object: object): Shelf => new WeakMap([[object, shelf]]);
    this.#shelves.set(key.text, key.objects.reduceRight(link, traces));
    this.#latest = undefined;
  }

  /** Notes that `find` failed, and finds out why. */
  noteMiss(key: CallKey, args: readonly unknown[]): Miss {
    this.#misses = [...this.#misses, this.#calls].filter((n) => n > this.#calls - SUSPICIOUS.calls);
    const isSuspicious = this.#misses.length >= SUSPICIOUS.traces;
    const places = describeArguments(args);
    const [latest] = this.#tracesOf(key) ?? [];
    if (latest === undefined) {
      return { reason: compareArguments(this.#lastTraced, places), places, isSuspicious };
    }
    const changes = latest.guards.filter((guard) => !guard.holds()).map((guard) => guard.explain());
    if (changes.length > 0) return { reason: listChanges(changes), places, isSuspicious };
    // That is no mistake: such a function must be traced anew with each trace around it.
    const reason = "it uses the tensors of another trace or a vmap, which has ended";
    return { reason, places, isSuspicious: false };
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

function compareArguments(before: Places | undefined, now: Places): string {
  if (before === undefined) {
    const given = [...now].map(([place, words]) => `${place} is ${words}`);
    return `it is the first call${given.length > 0 ? `: ${listChanges(given)}` : ""}`;
  }
  const changes = [...new Set([...now.keys(), ...before.keys()])]
    .filter((place) => before.get(place) !== now.get(place))
    .map((x) => `${x} went from ${before.get(x) ?? "absent"} to ${now.get(x) ?? "absent"}`);
  return changes.length > 0
    ? listChanges(changes)
    : "the structure of the arguments changed, or the end of a long string among them";
}

function listChanges(changes: readonly string[]): string {
  return formatList([...new Set(changes)], "; ", MAX_LISTED_CHANGES);
}
