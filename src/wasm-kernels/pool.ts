import type { Worker } from "node:worker_threads";
import { internal, TraceFnError, warn } from "../abstract/errors.js";
import { CHECK_INTERVAL_MS, hasEnded, startWorker } from "../abstract/workers.js";
import { type Entry, type EntryFunction, STACK_BYTES } from "./code.js";
import { type Heap, PAGE_BYTES } from "./heap.js";
import type { HeapResidency } from "./heap-residency.js";
import * as protocol from "./pool-protocol.js";
import { SharingAccount } from "./sharing-account.js";

/** More than this gain little, since they share the memory's bandwidth. */
export const MAX_DEFAULT_THREADS = 16;
/** Less work than this, in nanoseconds, is done before other threads could help. */
const MIN_SHARED_COST = 20_000;
/** A chunk takes about this long: short enough to balance, long enough to hide taking it. */
const CHUNK_COST = 10_000;
const MAX_CHUNKS_PER_THREAD = 16;
/** Chunks of cheap items start on a cache line, and on a whole group of vectors. */
const CHUNK_ALIGNMENT = 64;

/** Far more than the module of the largest kernel that fusion makes. */
const CODE_BYTES = 2 ** 20;

/** A worker that keeps dying is not started for ever. */
const MAX_RESTARTS = 16;

/** What a kernel has half written cannot be done again, and may be a variable. */
export function threadDied(): TraceFnError {
  const reason =
    "a worker thread died in the middle of this call. Call again, but first restore the " +
    "variables that it assigns, which may be partly updated.";
  return new TraceFnError("ABORTED", reason);
}

/** Shares a kernel's items between the calling thread and workers, which start when first needed. */
export class Pool {
  #threads: number;
  readonly #account = new SharingAccount();
  #control = newControl();
  /** Where workers find the module of the running kernel. */
  readonly #code: number;
  #codeId = 0;
  readonly #workers: { worker: Worker; isBusy: Int32Array }[] = [];
  #restarts = 0;
  /** A worker takes over the stack of a stopped one, which holds no chunk, and no frame. */
  readonly #stackTops: number[] = [];

  constructor(
    private readonly heap: Pick<Heap, "memory" | "size" | "bytesAt">,
    private readonly residency: Pick<HeapResidency, "reserveForGood">,
    private readonly routineBytes: () => Uint8Array<ArrayBuffer>,
    readonly cores: number,
  ) {
    this.#threads = Math.min(cores, MAX_DEFAULT_THREADS);
    this.#code = residency.reserveForGood(CODE_BYTES);
    // Now, since among tensors they would split the heap. Until used, they cost only addresses.
    for (let index = 0; index < MAX_DEFAULT_THREADS - 1; index++) this.#stackTopOf(index);
  }

  /** Counts the calling thread. */
  get threads(): number {
    return this.#threads;
  }

  set threads(count: number) {
    this.#threads = count;
    if (this.#workers.length >= count) this.#stopWorkers();
  }

  /** Returns when all items are done. `itemCost` is a rough guess, in nanoseconds. */
  run(entry: Entry, args: number, items: number, itemCost: number): void {
    const cost = items * itemCost;
    if (cost < MIN_SHARED_COST || items === 1) return entry.run(args, 0, items);
    // One thread works in chunks too: the engine swaps in optimised code only between calls.
    const wanted = Math.min(
      items,
      Math.ceil(cost / CHUNK_COST),
      this.#threads * MAX_CHUNKS_PER_THREAD,
    );
    const unit = items / wanted > 4 * CHUNK_ALIGNMENT ? CHUNK_ALIGNMENT : 1;
    this.#share(entry, args, items, Math.ceil(items / wanted / unit) * unit);
  }

  #share({ run, id, bytes }: Entry, args: number, items: number, chunkItems: number): void {
    // Nothing here may fail for want of memory: earlier kernels may have changed variables in place.
    if (bytes && bytes.length > CODE_BYTES) return run(args, 0, items);
    while (this.#workers.length < this.#threads - 1) this.#startWorker();
    const start = performance.now();
    if (this.#account.isPaused(start)) return runAlone(run, args, items, chunkItems);
    if (bytes && id !== this.#codeId) {
      this.heap.bytesAt(this.#code, bytes.length).set(bytes);
      this.#codeId = id;
    }

    const control = this.#control;
    const chunks = Math.ceil(items / chunkItems);
    control[protocol.ENTRY] = id;
    control[protocol.CODE] = this.#code;
    control[protocol.CODE_BYTES] = bytes?.length ?? 0;
    control[protocol.ARGS] = args;
    control[protocol.ITEMS] = items;
    control[protocol.CHUNK_ITEMS] = chunkItems;
    control[protocol.CHUNKS] = chunks;
    control[protocol.HEAP_PAGES] = this.heap.size / PAGE_BYTES;
    control[protocol.IS_CROWDED] = Number(this.#threads > this.cores);
    Atomics.store(control, protocol.UNFINISHED, chunks);
    Atomics.store(control, protocol.UNCLAIMED, chunks);
    Atomics.notify(control, protocol.UNCLAIMED, chunks - 1);

    const own = protocol.runChunks(control, () => run);
    const done = performance.now();
    for (let left; (left = Atomics.load(control, protocol.UNFINISHED)) > 0;) {
      const isLate = protocol.awaitChange(control, protocol.UNFINISHED, left, CHECK_INTERVAL_MS);
      if (isLate && this.#hasLostChunks()) {
        this.#stopWorkers();
        throw threadDied();
      }
    }
    this.#account.note(own / chunks, start, done, performance.now());
    if (control[protocol.IS_WORN]) this.#stopWorkers();
    if (Atomics.exchange(control, protocol.HAS_FAILED, 0)) throw internal("a kernel trapped");
  }

  /** Whether chunks are unfinished that no living worker holds. */
  #hasLostChunks(): boolean {
    return (
      this.#workers.every(({ worker, isBusy }) => !Atomics.load(isBusy, 0) || hasEnded(worker)) &&
      Atomics.load(this.#control, protocol.UNFINISHED) > 0
    );
  }

  /** Between jobs. The next one starts new workers. */
  #stopWorkers(): void {
    // Stopping takes a while. With control words of their own, the old workers get no more work.
    for (const { worker } of this.#workers.splice(0)) void worker.terminate();
    this.#control = newControl();
  }

  #stackTopOf(index: number): number {
    return (this.#stackTops[index] ??= this.residency.reserveForGood(STACK_BYTES) + STACK_BYTES);
  }

  #startWorker(): void {
    const index = this.#workers.length;
    // The caller takes whatever chunks are left, so a worker that never starts only costs speed.
    const report = (error: unknown): void => warn(`a worker thread failed: ${error}`);
    const [control, isBusy] = [this.#control, new Int32Array(new SharedArrayBuffer(4))];
    try {
      const data: protocol.WorkerData = {
        control,
        isBusy,
        memory: this.heap.memory,
        routines: this.routineBytes(),
        stackTop: this.#stackTopOf(index),
        thread: index + 1,
      };
      const worker = startWorker("wasm-kernels/pool-worker", data).on("error", report);
      worker.on("exit", () => {
        if (control === this.#control && this.#restarts++ < MAX_RESTARTS) this.#stopWorkers();
      });
      this.#workers.push({ worker, isBusy });
    } catch (error) {
      report(error);
      this.#threads = index + 1;
    }
  }
}

function runAlone(run: EntryFunction, args: number, items: number, chunkItems: number): void {
  try {
    for (let at = 0; at < items; at += chunkItems) run(args, at, Math.min(items, at + chunkItems));
  } catch (cause) {
    throw internal("a kernel trapped", cause);
  }
}

function newControl(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(4 * protocol.CONTROL_WORDS));
}
