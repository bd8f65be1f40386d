/**
 * Finds where a function's JavaScript and its trace part ways. Their ops do not pair off: a trace
 * drops what is unused, and its loops have counters and lists. So an op looks for its values among
 * those of its own line.
 */
import { isDense } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import type { Payload } from "../../abstract/storage.js";
import { typeKey } from "../../abstract/tensor-type.js";
import type { Op } from "../../ops/core/op.js";
import { compare, type Tolerance, unlike } from "./compare.js";
import { describeMismatch, type VerifyDifference } from "./report.js";
import { compareOutputs } from "./trial.js";

/** One run of an op. A variable stands there as its value, and its new value is an output. */
export interface Entry {
  readonly op: Op;
  readonly line: string | undefined;
  readonly inputs: readonly EagerTensor[];
  readonly outputs: readonly EagerTensor[];
}

/** Items by a key. A search goes on from its last find, which is where the next one mostly is. */
class Pools<T> {
  readonly #pools = new Map<unknown, { items: T[]; next: number }>();

  constructor(items: readonly T[], keyOf: (item: T) => unknown) {
    for (const item of items) {
      const key = keyOf(item);
      if (!this.#pools.has(key)) this.#pools.set(key, { items: [], next: 0 });
      this.#pools.get(key)!.items.push(item);
    }
  }

  /** The one after the last find, or else the last. */
  expected(key: unknown): T | undefined {
    const pool = this.#pools.get(key);
    return pool && (pool.items[pool.next] ?? pool.items.at(-1));
  }

  find(key: unknown, fits: (item: T) => boolean): T | undefined {
    const pool = this.#pools.get(key);
    for (let i = 0; pool && i < pool.items.length; i++) {
      const place = (pool.next + i) % pool.items.length;
      if (!fits(pool.items[place])) continue;
      pool.next = place + 1;
      return pool.items[place];
    }
    return undefined;
  }
}

const siteOf = ({ op, line }: Entry): string => `${op.name} ${line}`;

/** A value of the eager run, and the one that stands in its place in the trace. */
export type Pair = readonly [eager: EagerTensor, traced: EagerTensor];

const EXACT = { rtol: 0, atol: 0 };

/** The ops of one run. */
class Run {
  /** Those that the other run has too, with the same results. */
  readonly paired = new Set<Entry>();
  readonly bySite: Pools<Entry>;
  readonly #makers = new Map<Payload, Entry>();
  readonly #values: Pools<EagerTensor>;

  constructor(
    entries: readonly Entry[],
    private readonly tolerance: Tolerance,
  ) {
    this.bySite = new Pools(entries, siteOf);
    for (const entry of entries.toReversed()) {
      for (const { payload } of entry.outputs) {
        if (!entry.inputs.some((x) => x.payload === payload)) this.#makers.set(payload, entry);
      }
    }
    const values = entries.flatMap(({ inputs, outputs }) => [...inputs, ...outputs]);
    this.#values = new Pools(values, ({ type }) => typeKey(type));
  }

  has(value: EagerTensor): boolean {
    const isSame = (own: EagerTensor): boolean => !compare(own, value, this.tolerance);
    return !isDense(value.dtype) || this.#values.find(typeKey(value.type), isSame) !== undefined;
  }

  /** The first of the ops that lead to `value` and give what the `other` run never has. */
  strayBehind(value: EagerTensor, other: Run): Entry | undefined {
    const isStray = (x: EagerTensor): boolean => {
      const maker = this.#makers.get(x.payload);
      return maker !== undefined && !this.paired.has(maker) && (x === value || !other.has(x));
    };
    let stray: Entry | undefined;
    for (let x = [value].find(isStray); x; x = stray.inputs.find(isStray)) {
      stray = this.#makers.get(x.payload)!;
    }
    return stray;
  }
}

function oneSided({ op, line }: Entry, isEager: boolean, note?: string): VerifyDifference {
  const mismatch = isEager ? unlike("run", "not run") : unlike("not run", "run");
  return { cause: "trace", op: op.name, location: line, subject: "the op", ...mismatch, note };
}

function hasSameTypes(a: Entry, b: Entry): boolean {
  const keyOf = ({ outputs }: Entry): string => outputs.map(({ type }) => typeKey(type)).join();
  return keyOf(a) === keyOf(b);
}

function pairsOf(eager: readonly EagerTensor[], traced: readonly EagerTensor[]): Pair[] {
  return eager.slice(0, traced.length).map((value, i) => [value, traced[i]]);
}

/** `finals` are the results and the variables. Undefined if no op can be blamed. */
export function findDivergence(
  eagerEntries: readonly Entry[],
  tracedEntries: readonly Entry[],
  finals: readonly Pair[],
  tolerance: Tolerance,
): VerifyDifference | undefined {
  const [eager, traced] = [new Run(eagerEntries, tolerance), new Run(tracedEntries, tolerance)];
  const agree = (a: Entry, b: Entry): boolean =>
    hasSameTypes(a, b) && !compareOutputs(a.outputs, b.outputs, tolerance);

  /** An op of one run alone is at fault only if values that differ come from it. */
  const strayBehind = (pair: Pair | undefined): VerifyDifference | undefined => {
    if (pair === undefined) return undefined;
    const [own, other] = [eager.strayBehind(pair[0], traced), traced.strayBehind(pair[1], eager)];
    const note = own && `Eager code runs ${own.op.name} at ${own.line} instead.`;
    return other ? oneSided(other, false, note) : own && oneSided(own, true);
  };

  for (const entry of tracedEntries) {
    const site = siteOf(entry);
    const expected = eager.bySite.expected(site);
    const twin = eager.bySite.find(site, (x) => agree(x, entry));
    if (twin) {
      eager.paired.add(twin);
      traced.paired.add(entry);
    }
    if (twin || !expected || !hasSameTypes(expected, entry)) continue;
    // The gradient of a traced loop has more ops on a line than that of an eager one.
    if (eager.paired.has(expected) || traced.bySite.find(site, (x) => agree(expected, x))) continue;
    const [found] = compareOutputs(expected.outputs, entry.outputs, tolerance)!;
    const inputs = pairsOf(expected.inputs, entry.inputs);
    const place = inputs.findIndex((pair) => compare(...pair, EXACT));
    const note =
      place < 0
        ? undefined
        : `Its input ${place} ${describeMismatch(compare(...inputs[place], EXACT)!)}.`;
    const own = {
      cause: "trace",
      op: entry.op.name,
      location: entry.line,
      ...found,
      note,
    } as const;
    return strayBehind(inputs[place]) ?? own;
  }
  return strayBehind(finals.find((pair) => compare(...pair, tolerance)));
}
