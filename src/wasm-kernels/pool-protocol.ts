/** The words through which threads share a job. No message is sent after a worker has started. */
import type { EntryFunction } from "./code.js";
import type { CodeSource } from "./entry-table.js";

export interface WorkerData extends CodeSource {
  readonly control: Int32Array;
  /** One word, which is set whenever the worker may hold a chunk. */
  readonly isBusy: Int32Array;
}

// The counters lie a cache line apart from each other, and from the description of the job.
/** The chunks that nobody has taken yet. Workers sleep on it while it is 0. */
export const UNCLAIMED = 0;
/** The chunks that are not done. The job's owner sleeps on it. */
export const UNFINISHED = 16;
export const ENTRY = 32;
export const CODE = 33;
export const CODE_BYTES = 34;
export const ARGS = 35;
export const ITEMS = 36;
export const CHUNK_ITEMS = 37;
export const CHUNKS = 38;
export const HEAP_PAGES = 39;
export const HAS_FAILED = 40;
/** Set when there are more threads than cores, so that one which spins keeps another from its work. */
export const IS_CROWDED = 41;
/** Set by a worker that holds too much dead code, and wants to be replaced. */
export const IS_WORN = 42;
export const CONTROL_WORDS = 48;

/** About 0.1 ms: the next kernel of a plan comes sooner, and waking a thread takes half that. */
const SPINS = 10_000;

/** Waits for the word to leave `value`: it spins for a moment, and then sleeps. True on a timeout. */
export function awaitChange(
  control: Int32Array,
  word: number,
  value: number,
  ms?: number,
): boolean {
  const spins = control[IS_CROWDED] ? 0 : SPINS;
  for (let spin = 0; spin < spins; spin++) if (Atomics.load(control, word) !== value) return false;
  return Atomics.wait(control, word, value, ms) === "timed-out";
}

/**
 * Runs chunks until none is left, and counts them. A job is read only after a chunk of it has been
 * claimed, when it cannot end and be replaced, so a thread that comes late does no harm. The two
 * counters also order all plain accesses, on any processor: the job's words and inputs come before
 * a claim, and a chunk's results before its subtraction.
 */
export function runChunks(control: Int32Array, findEntry: () => EntryFunction): number {
  let count = 0;
  for (let left; (left = Atomics.load(control, UNCLAIMED)) > 0;) {
    if (Atomics.compareExchange(control, UNCLAIMED, left, left - 1) !== left) continue;
    const begin = (control[CHUNKS] - left) * control[CHUNK_ITEMS];
    try {
      findEntry()(control[ARGS], begin, Math.min(control[ITEMS], begin + control[CHUNK_ITEMS]));
    } catch {
      Atomics.store(control, HAS_FAILED, 1);
    }
    if (Atomics.sub(control, UNFINISHED, 1) === 1) Atomics.notify(control, UNFINISHED);
    count++;
  }
  return count;
}
