/**
 * Work that can pause. A task is a generator, and not an async function, because synchronous code
 * must be able to finish it without the event loop.
 */

/** Work that goes on elsewhere: on another thread, or on a device. */
export interface Wait {
  /** Resolves when the work has ended, well or badly. Until then it keeps the process alive. */
  readonly done: Promise<unknown>;
  /** Returns when the work has ended, without the event loop. `done` may resolve only later. */
  block(): void;
  /** Asks the work to end early. It is still waited for. */
  cancel?(): void;
}

/** A `Wait` with an outcome. */
export interface Pending<T> extends Wait {
  /** Gives the result or throws the failure, and frees what the work held. Called once, at its end. */
  finish(): T;
}

/**
 * After yielding a `Wait`, a task is always resumed, once that has ended. Yielding nothing marks a
 * place where the event loop may get a turn, and where a cancelled task is ended with `return()`.
 * Other code runs during a pause, so a task keeps no module state, such as a context, across one.
 */
export type Task<T> = Generator<Wait | undefined, T, void>;

export function* outcomeOf<T>(pending: Pending<T>): Task<T> {
  yield pending;
  return pending.finish();
}
