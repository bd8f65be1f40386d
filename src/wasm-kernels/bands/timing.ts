/** Guesses how long a job takes, in nanoseconds, and so how high its bands should be. */
import type { RowLaunch } from "../launches.js";
import { greatestCommonDivisor } from "../routines/window.js";

/** A thread is worth waking for this much. */
const COST_OF_A_THREAD = 10_000;
/** Starting a job, and meeting at its end. */
const COST_OF_A_JOB = 2_000;
/** Threads never run evenly, so they wait at the end for about this much of a band. */
const STRAGGLING = 0.15;
/** What a routine loses to packing and to straggling when it runs alone. */
const LOSS_ALONE = 0.1;
/** A band of up to this many bytes of a buffer stays in a core's own cache. */
const CACHED_BYTES = 2 ** 16;
/** For each byte that passes between two steps without staying there. */
const COST_OF_A_BYTE = 0.12;
/** Bounds the memory of a thread's room. */
const MOST_BAND_BYTES = 2 ** 21;

export interface Work {
  readonly members: readonly RowLaunch[];
  readonly rows: number;
  /** The size of each buffer that passes between the members. */
  readonly passed: ReadonlyMap<number, number>;
}

export interface Banding {
  /** The rows of every band but the last. */
  readonly height: number;
  readonly time: number;
}

function sum(values: Iterable<number>): number {
  return [...values].reduce((total, value) => total + value, 0);
}

function costOf({ items, itemCost }: RowLaunch): number {
  return items * itemCost;
}

export function totalCost(members: readonly RowLaunch[]): number {
  return sum(members.map(costOf));
}

function roundUp(value: number, unit: number): number {
  return Math.ceil(value / unit) * unit;
}

function busyThreads(cost: number, threads: number): number {
  return Math.max(1, Math.min(threads, Math.floor(cost / COST_OF_A_THREAD)));
}

/** The time of the members as jobs of their own. */
export function timeApart({ members, passed }: Work, threads: number): number {
  const costs = members.map(costOf);
  const times = costs.map(
    (cost) => COST_OF_A_JOB + ((1 + LOSS_ALONE) * cost) / busyThreads(cost, threads),
  );
  // Even a small buffer must then reach another core.
  return sum(times) + (COST_OF_A_BYTE * sum(passed.values())) / busyThreads(sum(costs), threads);
}

/** The best of a few heights: those near the optimum of a smooth model, and those that fit the cache. */
export function chooseBanding({ members, rows, passed }: Work, available: number): Banding {
  const cost = totalCost(members);
  const threads = busyThreads(cost, available);
  const fixedCost = sum(members.map(({ bandCost }) => bandCost));
  const rowBytes = Math.max(1, ...passed.values()) / rows;
  const spillCost = (COST_OF_A_BYTE * sum(passed.values())) / rows;

  const timeOfBand = (height: number): number => {
    const work = members.map(
      ({ items, itemCost, grain }) => roundUp((items / rows) * height, grain) * itemCost,
    );
    const spilled = height * rowBytes > CACHED_BYTES ? spillCost * height : 0;
    return fixedCost + sum(work) + spilled;
  };
  const bandingOf = (height: number): Banding => {
    const whole = Math.ceil(rows / height) - 1;
    const [each, last] = [timeOfBand(height), timeOfBand(rows - whole * height)];
    const rounds = Math.floor(whole / threads) * each + (whole % threads > 0 ? each : last);
    const waiting = threads > 1 ? STRAGGLING * each : 0;
    return { height, time: COST_OF_A_JOB + rounds + waiting };
  };

  const heaviest = members.reduce((a, b) => (costOf(b) > costOf(a) ? b : a));
  const grain = heaviest.grain / greatestCommonDivisor(heaviest.grain, heaviest.items / rows);
  const smooth = rows * Math.sqrt(fixedCost / (STRAGGLING * threads * cost));
  const heights = [MOST_BAND_BYTES, CACHED_BYTES].flatMap((bytes) => {
    const rounds = rows / Math.max(1, Math.min(smooth, bytes / rowBytes)) / threads;
    return [Math.max(1, Math.floor(rounds)), Math.ceil(rounds)].flatMap((count) => {
      const height = Math.ceil(rows / count / threads);
      return [height, Math.min(rows, roundUp(height, grain))];
    });
  });
  return [...new Set(heights)].map(bandingOf).reduce((a, b) => (b.time < a.time ? b : a));
}
