/** Hands programs to another thread, which runs them in the shared heap. */
import type { Worker } from "node:worker_threads";
import { internal, TraceFnError, warn } from "../abstract/errors.js";
import type { Storage } from "../abstract/storage.js";
import type { Pending } from "../abstract/task.js";
import { awaitWorker, startWorker } from "../abstract/workers.js";
import { FailedCheck } from "../kernel-ir/plan.js";
import { STACK_BYTES } from "./code.js";
import * as protocol from "./deputy-protocol.js";
import type { Machine } from "./machine.js";
import { MAX_DEFAULT_THREADS, threadDied } from "./pool.js";

/** In nanoseconds. Less work than this is done sooner than handed over. */
const MIN_HANDED_COST = 200_000;
/** For the launches that give no cost, since their items run in order. */
const COST_A_BYTE = 0.25;
/** For the deputy's arguments, its stack, and its pool's code. */
const OWN_BLOCKS = 3;
/** After so many threads in a row that ended without an answer, no other is started. */
const MAX_FAILURES = 3;

/** A run that has its buffers, which `held` keeps alive. */
export interface BoundRun extends protocol.Errand {
  readonly held: readonly Storage[];
  /** `side` is the one that a loop wrote last. */
  results(side: number): Storage[];
  release(): void;
}

class Deputy {
  #worker: Worker | undefined;
  #failures = 0;
  /** A new thread takes over those of the one that ended. */
  readonly #blocks: number[] = [];
  #sentBlocks = 0;
  /** What to do on the answer to each order, which come in turn. */
  readonly #awaited: (() => void)[] = [];

  constructor(private readonly machine: Machine) {}

  start(run: BoundRun): Pending<Storage[]> {
    const { machine } = this;
    const status = new Int32Array(new SharedArrayBuffer(4 * protocol.STATUS_WORDS));
    let worker: Worker | undefined;
    const block = (): void => {
      protocol.attempt(status, () => [run, machine]);
      if (worker === undefined) return;
      const running = [status, protocol.STATE, protocol.RUNNING] as const;
      if (worker === this.#worker && !awaitWorker(worker, running)) this.#replace(worker);
      Atomics.compareExchange(...running, protocol.DIED);
    };
    const unpin = machine.residency.pin(run.held);
    const done = new Promise<void>((resolve) => {
      const end = (): void => resolve(block());
      if (isWorthHanding(run)) worker = this.#send(run, status, end);
      if (worker === undefined) end();
    });
    return {
      done,
      block,
      cancel: () => Atomics.store(status, protocol.SHOULD_STOP, 1),
      finish() {
        try {
          return run.results(detailOf(status));
        } finally {
          unpin();
          run.release();
        }
      },
    };
  }

  /** Gives the thread that takes the order, if there is one. */
  #send(
    { launches, addresses, turns, log }: BoundRun,
    status: Int32Array,
    end: () => void,
  ): Worker | undefined {
    if (this.#failures >= MAX_FAILURES) return undefined;
    const { pool, heap } = this.machine;
    try {
      const blocks = this.#reserveBlocks(pool.threads);
      const order: protocol.Order = {
        launches: launches.map((x) =>
          x.kind === "check" ? x : { ...x, entry: { id: x.entry.id, bytes: x.entry.bytes } },
        ),
        addresses,
        turns,
        log,
        status,
        blocks,
        threads: pool.threads,
        heapBytes: heap.size,
      };
      (this.#worker ??= this.#startWorker()).postMessage(order);
      this.#sentBlocks = this.#blocks.length;
    } catch (error) {
      warn(`an asynchronous call runs on the calling thread: ${error}`);
      this.#failures++;
      return undefined;
    }
    if (this.#awaited.push(end) === 1) this.#worker.ref();
    return this.#worker;
  }

  /** Gives those that the thread does not have yet. */
  #reserveBlocks(threads: number): number[] {
    const wanted = OWN_BLOCKS + Math.max(threads, MAX_DEFAULT_THREADS) - 1;
    while (this.#blocks.length < wanted) {
      this.#blocks.push(this.machine.residency.reserveForGood(STACK_BYTES));
    }
    return this.#blocks.slice(this.#sentBlocks);
  }

  #startWorker(): Worker {
    const { heap, compiler, pool } = this.machine;
    const data: protocol.DeputyData = {
      memory: heap.memory,
      routines: compiler.routineBytes,
      cores: pool.cores,
    };
    const worker = startWorker("wasm-kernels/deputy-worker", data);
    return worker
      .on("error", (error) => warn(`the thread of the asynchronous calls failed: ${error}`))
      .on("exit", () => this.#replace(worker))
      .on("message", () => {
        if (worker !== this.#worker) return;
        this.#failures = 0;
        this.#awaited.shift()!();
        if (this.#awaited.length === 0) worker.unref();
      });
  }

  /** The calling thread does the orders that had not been begun, and the next starts a new thread. */
  #replace(ended: Worker): void {
    if (ended !== this.#worker) return;
    this.#worker = undefined;
    this.#sentBlocks = 0;
    this.#failures++;
    for (const end of this.#awaited.splice(0)) end();
  }
}

function isWorthHanding({ launches, turns, held }: BoundRun): boolean {
  const bytes = held.reduce((sum, { byteLength }) => sum + byteLength, 0);
  const work = launches.reduce(
    (sum, x) => sum + (x.kind === "check" ? 0 : x.items * x.itemCost),
    0,
  );
  return turns !== undefined || work + bytes * COST_A_BYTE >= MIN_HANDED_COST;
}

function detailOf(status: Int32Array): number {
  switch (Atomics.load(status, protocol.STATE)) {
    case protocol.DONE:
      return status[protocol.DETAIL];
    case protocol.FAILED_CHECK:
      throw new FailedCheck(status[protocol.DETAIL], status[protocol.POSITION]);
    case protocol.STOPPED:
      throw new TraceFnError("CANCELLED", "the call was cancelled.");
    case protocol.DIED:
      throw threadDied();
    default:
      throw internal("a kernel trapped");
  }
}

let deputy: Deputy | undefined;

export function handOver(run: BoundRun, machine: Machine): Pending<Storage[]> {
  return (deputy ??= new Deputy(machine)).start(run);
}
