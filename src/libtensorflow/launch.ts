/** An op or a function that runs on one of TensorFlow's threads while JavaScript goes on. */
import process from "node:process";
import type { TraceFnError } from "../abstract/errors.js";
import type { Wait } from "../abstract/task.js";
import type { Pointer } from "./c-api.js";
import type { Place } from "./room.js";
import type { Callable, Session } from "./session.js";

/** An executor is a thread that runs ops in turn, so each launch needs one to itself. */
interface Executors {
  /** The one that runs ops on the calling thread. */
  readonly blocking: Pointer;
  readonly idle: Pointer[];
}

const executors = new WeakMap<Session, Executors>();
const launches = new Set<Launch>();

function executorsOf(session: Session): Executors {
  if (!executors.has(session)) {
    const blocking = session.c.TFE_ContextGetExecutorForThread(session.context);
    executors.set(session, { blocking, idle: [] });
  }
  return executors.get(session)!;
}

/** Ends the threads that launches have left. */
export function deleteExecutors(session: Session): void {
  const { blocking, idle } = executorsOf(session);
  for (const executor of [...idle, blocking]) session.c.TFE_DeleteExecutor(executor);
  executors.delete(session);
}

export function hasLaunches(): boolean {
  return launches.size > 0;
}

/** Node joins its pool before it exits, and a thread of that waits for each launch. */
function stopLaunches(): void {
  for (const launch of launches) launch.cancel();
  for (const launch of launches) launch.block();
}

export class Launch implements Wait {
  readonly #session: Session;
  readonly #executor: Pointer;
  readonly #cancellation: Pointer;
  #results: Pointer[] = [];
  #error: TraceFnError | undefined;
  #isOver = false;
  #done: Promise<void> | undefined;
  /** Whether a thread of Node's pool still holds the executor. */
  #isAwaited = false;

  constructor({ session, fullName }: Place, callable: Callable, inputs: readonly Pointer[]) {
    const { c, context } = (this.#session = session);
    const { blocking, idle } = executorsOf(session);
    this.#executor = idle.pop() ?? c.TFE_NewExecutor(true, false, 0);
    if (launches.add(this).size === 1) process.on("exit", stopLaunches);
    session.cancellation = this.#cancellation = c.TFE_NewCancellationManager();
    c.TFE_ContextSetExecutorForThread(context, this.#executor);
    try {
      this.#results = session.execute(callable, fullName, inputs);
    } catch (error) {
      this.close();
      throw error;
    } finally {
      c.TFE_ContextSetExecutorForThread(context, blocking);
      session.cancellation = undefined;
    }
  }

  /** Made when it is asked for, since it takes a thread of Node's pool. */
  get done(): Promise<void> {
    const { c } = this.#session;
    return (this.#done ??= new Promise((resolve) => {
      if (this.#isOver) return resolve();
      const status = c.TF_NewStatus();
      this.#isAwaited = true;
      c.TFE_ExecutorWaitForAllPendingNodes.async(this.#executor, status, () => {
        c.TF_DeleteStatus(status);
        this.#isAwaited = false;
        resolve();
      });
    }));
  }

  block(): void {
    if (this.#isOver) return;
    const { c, status } = this.#session;
    c.TFE_ExecutorWaitForAllPendingNodes(this.#executor, status.pointer);
    this.#isOver = true;
    this.#error = status.take();
  }

  cancel(): void {
    if (!this.#isOver) this.#session.c.TFE_CancellationManagerStartCancel(this.#cancellation);
  }

  check(): void {
    this.block();
    if (this.#error) throw this.#error;
  }

  takeResults(): Pointer[] {
    return this.#results.splice(0);
  }

  close(): void {
    const session = this.#session;
    this.block();
    for (const handle of this.takeResults()) session.release(handle);
    session.c.TFE_ExecutorClearError(this.#executor);
    session.c.TFE_DeleteCancellationManager(this.#cancellation);
    launches.delete(this);
    if (launches.size === 0) process.off("exit", stopLaunches);
    // Given a next launch too early, that thread would wait for it as well.
    if (this.#isAwaited) void this.done.then(() => this.#returnExecutor());
    else this.#returnExecutor();
  }

  #returnExecutor(): void {
    const idle = executors.get(this.#session)?.idle;
    if (idle) idle.push(this.#executor);
    else this.#session.c.TFE_DeleteExecutor(this.#executor);
  }
}
