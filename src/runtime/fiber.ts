/** Drives tasks: one, or several at once. */
import type { Task, Wait } from "../abstract/task.js";

/** A task that has been started. */
export class Fiber<T> {
  /** What must end before the next step. */
  wait: Wait | undefined;
  isOver = false;
  /** Set when it is over, unless it failed or was cancelled. */
  result: T | undefined;
  #isCancelled = false;

  constructor(private readonly task: Task<T>) {}

  /** Runs it up to its next pause, and throws what it throws. It blocks until `wait` has ended. */
  step(): void {
    const { task, wait } = this;
    wait?.block();
    this.wait = undefined;
    this.isOver = true;
    const next = this.#isCancelled && !wait ? task.return(undefined as T) : task.next();
    if (this.#isCancelled && !next.done) next.value?.cancel?.();
    if (next.done) this.result = next.value;
    else [this.wait, this.isOver] = [next.value, false];
  }

  /** Makes its further steps end it as soon as they can. */
  cancel(): void {
    this.#isCancelled = true;
    this.wait?.cancel?.();
  }
}

/** Runs a task to its end, without the event loop. */
export function complete<T>(task: Task<T>): T {
  const fiber = new Fiber(task);
  while (!fiber.isOver) fiber.step();
  return fiber.result!;
}

/** `task`, with each of its steps run by `around`, which sets what a pause would lose. */
export function* within<T>(around: <R>(step: () => R) => R, task: Task<T>): Task<T> {
  try {
    for (;;) {
      const next = around(() => task.next());
      if (next.done) return next.value;
      yield next.value;
    }
  } finally {
    around(() => task.return(undefined as T));
  }
}

/** Runs the tasks side by side. The first failure cancels the others, and is thrown once they end. */
export function* together<T>(tasks: readonly Task<T>[]): Task<T[]> {
  const fibers = tasks.map((task) => new Fiber(task));
  const ended = new WeakSet<Wait>();
  const endings = new WeakMap<Wait, Promise<unknown>>();
  const failures: unknown[] = [];
  let running = fibers;

  const cancel = (): void => running.forEach((fiber) => fiber.cancel());
  const step = (fiber: Fiber<T>): void => {
    try {
      fiber.step();
    } catch (error) {
      failures.push(error);
      cancel();
    }
  };
  const endingOf = (wait: Wait): Promise<unknown> =>
    endings.get(wait) ??
    endings
      .set(
        wait,
        wait.done.then(() => ended.add(wait)),
      )
      .get(wait)!;
  const anyOf = (waits: readonly Wait[]): Wait => ({
    done: Promise.race(waits.map(endingOf)),
    block() {
      if (!waits.some((wait) => ended.has(wait))) ended.add((waits[0].block(), waits[0]));
    },
    cancel,
  });

  try {
    for (;;) {
      for (const fiber of running) if (!fiber.wait || ended.has(fiber.wait)) step(fiber);
      running = running.filter(({ isOver }) => !isOver);
      if (running.length === 0) break;
      const waits = running.flatMap(({ wait }) => wait ?? []);
      yield waits.length === running.length ? anyOf(waits) : undefined;
    }
  } finally {
    cancel();
    for (const fiber of running) while (!fiber.isOver) step(fiber);
  }
  if (failures.length > 0) throw failures[0];
  return fibers.map(({ result }) => result!);
}
