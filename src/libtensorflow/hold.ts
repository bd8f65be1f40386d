/** Frees what TensorFlow keeps for an object that is gone, even in a loop that never yields. */
import { Census, Member, promptCollection } from "../kernel-ir/census.js";
import { returnFreePages } from "./library.js";

const FIRST_SWEEP = 128;

const census = new Census<Hold>();
const owed = new Set<() => void>();
let sweepAt = FIRST_SWEEP;

function settle(free: () => void): void {
  if (owed.delete(free)) free();
}

/** Only where there is no census: what is registered outlives the collector's cheap passes. */
const dropped = new FinalizationRegistry(settle);

function sweep(): void {
  const alive = new Set(census.survivors()?.map(({ free }) => free) ?? owed);
  for (const free of owed) if (!alive.has(free)) settle(free);
  sweepAt = FIRST_SWEEP + 2 * owed.size;
}

/** Sweeps after each full collection, which takes an object that nothing holds. */
const collections: FinalizationRegistry<void> = new FinalizationRegistry(() => {
  sweep();
  collections.register({}, undefined);
});
let isWatching = false;

function watch(hold: Hold): void {
  if (!isWatching) collections.register({}, undefined);
  isWatching = true;
  census.enrol(hold);
  if (owed.size < sweepAt) return;
  promptCollection();
  sweep();
  returnFreePages();
}

/** Calls `free` once: on `release`, or after this is collected. So `free` must not refer to it. */
export class Hold extends Member {
  constructor(readonly free: () => void) {
    super();
    owed.add(free);
    if (census.isPossible) watch(this);
    else dropped.register(this, free);
  }

  release(): void {
    census.withdraw(this);
    settle(this.free);
  }
}
