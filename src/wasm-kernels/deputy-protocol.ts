/** The orders of the deputy: the thread that runs a program while its caller does other things. */
import { TraceFnError } from "../abstract/errors.js";
import { type CheckStep, FailedCheck } from "../kernel-ir/plan.js";
import type { Entry } from "./code.js";
import { launchAll, type Launcher } from "./launcher.js";
import type { Launch } from "./launches.js";
import { takeTurns, type Turn } from "./loop.js";
import { type LapLog, timed } from "./stopwatch.js";

/** Launches whose buffers all have their addresses: one run of them, or the turns of a loop. */
export interface Errand<L = Launch> {
  readonly launches: readonly (L | CheckStep)[];
  readonly addresses: Uint32Array;
  readonly turns?: readonly Turn[];
  readonly log?: LapLog;
}

/** Functions do not cross threads. */
export type PortableLaunch = Omit<Launch, "entry"> & { readonly entry: Omit<Entry, "run"> };

export interface Order extends Errand<PortableLaunch> {
  /** The shared words below. */
  readonly status: Int32Array;
  readonly threads: number;
  readonly heapBytes: number;
  /** More addresses of `STACK_BYTES` each, for the deputy and its workers to keep. */
  readonly blocks: readonly number[];
}

export interface DeputyData {
  readonly memory: WebAssembly.Memory;
  readonly routines: Uint8Array<ArrayBuffer>;
  readonly cores: number;
}

export const STATE = 0;
export const SHOULD_STOP = 1;
/** The last side of a loop, or the index of the check that failed. */
export const DETAIL = 2;
export const POSITION = 3;
export const STATUS_WORDS = 4;

/** The values of `STATE`. */
export const [UNCLAIMED, RUNNING, DONE, FAILED_CHECK, STOPPED, TRAPPED, DIED] = [
  0, 1, 2, 3, 4, 5, 6,
];

function stateAfter(error: unknown): number {
  if (error instanceof FailedCheck) return FAILED_CHECK;
  if (error instanceof TraceFnError && error.code === "ABORTED") return DIED;
  return error === STOPPED ? STOPPED : TRAPPED;
}

/**
 * Runs the errand unless another thread has claimed it. So a caller that must wait need not know
 * whether the deputy has started, or ever will.
 */
export function attempt(status: Int32Array, prepare: () => [Errand, Launcher]): void {
  if (Atomics.compareExchange(status, STATE, UNCLAIMED, RUNNING) !== UNCLAIMED) return;
  const poll = (): void => {
    if (Atomics.load(status, SHOULD_STOP)) throw STOPPED;
  };
  let state = DONE;
  try {
    const [{ launches, addresses, turns, log }, { heap, pool, args, argsAddress }] = prepare();
    const run: typeof pool.run = (...job) => (poll(), pool.run(...job));
    const polling = timed({ heap, pool: { run }, args, argsAddress }, launches, log);
    if (turns) status[DETAIL] = takeTurns(launches, turns, polling, poll);
    else launchAll(launches, addresses, polling);
  } catch (error) {
    if (error instanceof FailedCheck) status.set([error.index, error.position], DETAIL);
    state = stateAfter(error);
  }
  Atomics.store(status, STATE, state);
  Atomics.notify(status, STATE);
}
