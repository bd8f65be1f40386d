/** An op or a function that runs on one of TensorFlow's threads while JavaScript goes on. */
import type { TraceFnError } from "../abstract/errors.js";
import type { Wait } from "../abstract/task.js";
import type { Pointer } from "./c-api.js";
import type { Place } from "./room.js";
import type { Callable, Session } from "./session.js";

/** An executor is a thread that runs ops in turn, so each launch needs one to itself. */
const idleExecutors = new WeakMap<Session, Pointer[]>();
const blockingExecutors = new WeakMap<Session, Pointer>();

function takeExecutor(session: Session): Pointer {
  const { c, context } = session;
  if (!idleExecutors.has(session)) {
    idleExecutors.set(session, []);
    blockingExecutors.set(session, c.TFE_ContextGetExecutorForThread(context));
  }
  return idleExecutors.get(session)!.pop() ?? c.TFE_NewExecutor(true, false, 0);
}

export class Launch implements Wait {
  readonly #session: Session;
  readonly #executor: Pointer;
  readonly #cancellation: Pointer;
  #results: Pointer[] = [];
  #error: TraceFnError | undefined;
  #isOver = false;
  #done: Promise<void> | undefined;

  constructor({ session, fullName }: Place, callable: Callable, inputs: readonly Pointer[]) {
    const { c, context } = (this.#session = session);
    this.#executor = takeExecutor(session);
    session.launches++;
    session.cancellation = this.#cancellation = c.TFE_NewCancellationManager();
    c.TFE_ContextSetExecutorForThread(context, this.#executor);
    try {
      this.#results = session.execute(callable, fullName, inputs);
    } catch (error) {
      this.close();
      throw error;
    } finally {
      c.TFE_ContextSetExecutorForThread(context, blockingExecutors.get(session)!);
      session.cancellation = undefined;
    }
  }

  /** Made when it is asked for, since it takes a thread of Node's pool. */
  get done(): Promise<void> {
    const { c } = this.#session;
    return (this.#done ??= new Promise((resolve) => {
      const status = c.TF_NewStatus();
      c.TFE_ExecutorWaitForAllPendingNodes.async(this.#executor, status, () => {
        c.TF_DeleteStatus(status);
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
    session.launches--;
    idleExecutors.get(session)!.push(this.#executor);
  }
}
