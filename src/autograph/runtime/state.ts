/** Where converted code is running: in which trace, on which line, and called by whom. */
import { TraceFnError } from "../../abstract/errors.js";
import type { Tensor } from "../../abstract/tensor.js";
import { type Guard, tick } from "../../tracing/guards.js";
import { codeFrame, locationOf, type Site } from "../code-frame.js";
import type { Place } from "./places.js";
import type { Region } from "./region.js";

/** Whoever gets the result of a converted function. Foreign code cannot take a symbolic value. */
export type Caller = "converted" | "library" | { readonly foreign: string };

/** One run of a traced function. */
export class Trace {
  readonly startedAt = tick();
  /** The innermost branch or loop that a tensor decides. */
  region: Region | undefined;
  /** The options that are still possible here, by the tag of a union. */
  narrowings: ReadonlyMap<Tensor, readonly number[]> = new Map();
  /** The error that ends the trace, even if some `catch` swallows it. */
  failure: unknown;
  /** How many `throw` statements have become assertions. */
  stagedThrows = 0;
  /** The latest `return`, which in the end is that of the traced function. */
  returnedAt: Site | undefined;
  /** The objects whose contents are guarded already. */
  readonly guarded = new Set<object>();
  /** For an outer object that was changed, the guard that reading it would need. */
  readonly changed = new Map<object, Guard>();
  /** The structures that a merge copied, and the copies. A write would reach only one of them. */
  readonly sealed = new Set<object>();
  /** The iterators that a loop used up, though a tensor may end it sooner. */
  readonly overrun = new Set<object>();

  constructor(readonly places = new Map<object, Map<unknown, Place>>()) {}
}

export const state: { trace?: Trace; site?: Site; caller: Caller } = { caller: "converted" };

/** Runs `action` with one part of the state replaced. */
export function within<Key extends keyof typeof state, T>(
  key: Key,
  value: (typeof state)[Key],
  action: () => T,
): T {
  const outer = state[key];
  state[key] = value;
  try {
    return action();
  } finally {
    state[key] = outer;
  }
}

/** The error for what cannot be converted faithfully. */
export class Refusal extends TraceFnError {}

export function refuse(reason: string): never {
  const { site, trace } = state;
  const error = site
    ? new Refusal("INVALID_ARGUMENT", `${reason}\n\n${codeFrame(site)}`, {
        location: locationOf(site),
      })
    : new Refusal("INVALID_ARGUMENT", reason);
  if (trace) trace.failure ??= error;
  throw error;
}

const births = new WeakMap<object, number>();

export function isObject(value: unknown): value is object {
  return Object(value) === value;
}

export function isIterator(value: unknown): value is IterableIterator<unknown> {
  return isObject(value) && "next" in value;
}

/** Notes that `value` was just made. */
export function fresh<T>(value: T): T {
  if (isObject(value) && !births.has(value)) births.set(value, tick());
  return value;
}

/** Keeps `object` from being taken for new when it comes back from the library. */
export function fixBirth<T extends object>(object: T): T {
  return aliasOf(object, object);
}

/** Notes that `alias` is another way to reach `original`, and so is as old. */
export function aliasOf<T extends object>(original: object, alias: T): T {
  births.set(alias, birthOf(original));
  return alias;
}

/** What converted code did not make counts as older than everything. */
export function birthOf(object: object): number {
  return births.get(object) ?? 0;
}

/** Whether something that was made at this time outlives the current trace. */
export function isOuter(bornAt: number): boolean {
  return bornAt < (state.trace?.startedAt ?? 0);
}
