/**
 * Learns which objects have been collected, without yielding. Inside a synchronous loop no
 * finalizer runs, and a `WeakRef` pins its target. But the collector does empty a `WeakSet`, even
 * in its cheap passes over young objects, and `util.inspect` visits what is left in one.
 */
import { inspect } from "node:util";
import { getHeapStatistics } from "node:v8";

const INSPECT = Symbol.for("nodejs.util.inspect.custom");
const SHOW_ALL = { showHidden: true, customInspect: true, colors: false, sorted: false };
/** A listing that was cut short, as by a stack overflow, says so in words. */
const COMPLETE_LISTING = /^WeakSet \{[\s,]*\}$/;

/** 64 KiB, since a much longer array would not lie among the young objects. */
const LITTER_LENGTH = 2 ** 13;
/** Enough to fill 64 MiB. */
const MAX_LITTER_ROUNDS = 256;

let visited: Member[] | undefined;

export class Member {
  [INSPECT](): string {
    visited?.push(this);
    return "";
  }
}

function list<T extends Member>(set: WeakSet<T>): T[] | undefined {
  const found: T[] = (visited = []);
  try {
    const text = inspect(set, { ...SHOW_ALL, depth: 1, maxArrayLength: Infinity });
    return COMPLETE_LISTING.test(text) ? found : undefined;
  } finally {
    visited = undefined;
  }
}

function canList(): boolean {
  const probe = new Member();
  return list(new WeakSet([probe]))?.[0] === probe;
}

export class Census<T extends Member> {
  readonly #members = new WeakSet<T>();
  #isPossible: boolean | undefined;

  /** False where the runtime cannot list a `WeakSet`. */
  get isPossible(): boolean {
    return (this.#isPossible ??= canList());
  }

  enrol(member: T): void {
    this.#members.add(member);
  }

  withdraw(member: T): void {
    this.#members.delete(member);
  }

  /** The members that have not been collected, or nothing if the count failed. */
  survivors(): T[] | undefined {
    return list(this.#members);
  }
}

/**
 * The collector cannot see a device's memory fill up. This makes it pass over the young objects,
 * by filling the space that they share.
 */
export function promptCollection(): void {
  const litter: unknown[] = [];
  for (let round = 0, most = 0; round < MAX_LITTER_ROUNDS; round++) {
    const used = getHeapStatistics().used_heap_size;
    // A second pass would make live objects old, and only a full collection finds those.
    if (used < most) return;
    most = used;
    for (let i = 0; i < 4; i++) litter[0] = new Array(LITTER_LENGTH);
  }
}
