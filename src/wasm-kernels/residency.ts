/**
 * Memory without disposal. No finalizer runs inside a synchronous loop, so the heap cannot learn
 * that a tensor was dropped. It is a cache instead: past a budget, the buffers that were used least
 * recently move out to JavaScript arrays, which the collector does reclaim, and return when used.
 */
import type { TypedArray } from "../abstract/dtype.js";
import { allocateElements } from "../abstract/elements.js";
import { TraceFnError } from "../abstract/errors.js";
import { type Residence, Storage } from "../abstract/storage.js";
import type { Block } from "../kernel-ir/allocator.js";
import type { Heap } from "./heap.js";

/** The room for buffers that have never returned from a spill. Most of them are garbage. */
const BUDGET_BYTES = 2 ** 26;
/** A buffer that did return stays, until this much has been allocated without its being used. */
const PATIENCE_BYTES = 2 ** 29;
/** What a buffer weighs at least, which bounds the number of objects that keep track of them. */
const MIN_WEIGHT = 2 ** 12;

class Resident implements Residence {
  older: Resident | null = null;
  newer: Resident | null = null;
  /** The run that used it last, and how much had been allocated by then. */
  run = 0;
  clock = 0;
  readonly weight: number;

  constructor(
    private readonly heap: Heap,
    readonly queue: Queue,
    readonly storage: Storage,
    readonly block: Block,
  ) {
    this.weight = Math.max(MIN_WEIGHT, block.size);
    queue.push(this);
  }

  view(): Uint8Array {
    return this.heap.bytesAt(this.block.address, this.storage.byteLength);
  }

  free(): void {
    this.queue.remove(this);
    this.heap.free(this.block);
  }
}

/** Residents, from the least to the most recently used. */
class Queue {
  oldest: Resident | null = null;
  newest: Resident | null = null;
  weight = 0;

  push(resident: Resident): void {
    resident.older = this.newest;
    resident.newer = null;
    if (this.newest) this.newest.newer = resident;
    else this.oldest = resident;
    this.newest = resident;
    this.weight += resident.weight;
  }

  remove({ older, newer, weight }: Resident): void {
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.newest = older;
    this.weight -= weight;
  }
}

export class Residency {
  readonly #unproven = new Queue();
  readonly #proven = new Queue();
  #run = 0;
  #clock = 0;

  constructor(private readonly heap: Heap) {}

  /** Starts a run. What it uses stays where it is until the next one starts. */
  beginRun(): void {
    this.#run++;
  }

  /** Counts the bytes as used by this run, if they are in the heap. */
  keep({ residence }: Storage): void {
    const resident = residence as Resident | null;
    if (resident === null) return;
    resident.run = this.#run;
    resident.clock = this.#clock;
    resident.queue.remove(resident);
    resident.queue.push(resident);
  }

  /** Brings the bytes into the heap if they are not there. */
  addressOf(storage: Storage): number {
    if (storage.residence) return (storage.residence as Resident).block.address;
    const resident = this.#admit(storage);
    resident.view().set(storage.host!);
    // Keeping a small copy costs little, and makes spilling it free.
    if (storage.byteLength > MIN_WEIGHT) storage.host = null;
    return resident.block.address;
  }

  /** A new buffer in the heap, for the current run to fill. */
  create(bytes: number): Storage {
    return this.#admit(new Storage(bytes, null)).storage;
  }

  /** A copy of `array`. A large one goes straight into the heap, if that has room to spare. */
  store(array: TypedArray): Storage {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    const belongsInHeap =
      bytes.length > MIN_WEIGHT && bytes.length <= Math.min(BUDGET_BYTES, this.heap.limit / 4);
    this.beginRun();
    const storage = belongsInHeap
      ? this.create(bytes.length)
      : Storage.of(allocateElements("uint8", bytes.length));
    storage.view().set(bytes);
    return storage;
  }

  /** Room that is never spilled. The caller frees it in the heap. */
  reserve(bytes: number): Block {
    const block = this.heap.allocate(bytes);
    if (block) return block;
    // Spilling everything would not help a request that the heap could never meet.
    for (const queue of bytes > this.heap.limit ? [] : [this.#unproven, this.#proven]) {
      while (this.#spillOldest(queue)) {
        const freed = this.heap.allocate(bytes);
        if (freed) return freed;
      }
    }
    throw exhausted(`the WASM heap of at most ${mebibytes(this.heap.limit)} is full`, bytes);
  }

  /** The address of room that is never spilled or freed. */
  reserveForGood(bytes: number): number {
    this.heap.overhead += bytes;
    return this.reserve(bytes).address;
  }

  /** Empties the heap of buffers, so that those which return lie side by side. Not during a run. */
  spillAll(): void {
    this.beginRun();
    while (this.#spillOldest(this.#unproven) || this.#spillOldest(this.#proven));
  }

  #admit(storage: Storage): Resident {
    const [unproven, proven] = [this.#unproven, this.#proven];
    const { byteLength } = storage;
    while (unproven.weight + byteLength > BUDGET_BYTES && this.#spillOldest(unproven));
    while (
      this.#clock - (proven.oldest?.clock ?? Infinity) > PATIENCE_BYTES &&
      this.#spillOldest(proven)
    );
    const queue = storage.wasSpilled ? proven : unproven;
    const resident = new Resident(this.heap, queue, storage, this.reserve(byteLength));
    if (queue === unproven) this.#clock += resident.weight;
    resident.run = this.#run;
    resident.clock = this.#clock;
    return (storage.residence = resident);
  }

  /** False when the queue holds nothing but what the current run uses. */
  #spillOldest({ oldest }: Queue): boolean {
    if (oldest === null || oldest.run === this.#run) return false;
    const { storage } = oldest;
    try {
      storage.host ??= oldest.view().slice();
    } catch {
      throw exhausted("JavaScript has no memory left to take over a tensor", storage.byteLength);
    }
    storage.wasSpilled = true;
    storage.residence = null;
    oldest.free();
    return true;
  }
}

function mebibytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20)} MiB`;
}

function exhausted(problem: string, bytes: number): TraceFnError {
  return new TraceFnError(
    "RESOURCE_EXHAUSTED",
    `${problem}: ${mebibytes(bytes)} more are needed. All that one call reads and writes must fit ` +
      "at once, so work in smaller batches.",
  );
}
