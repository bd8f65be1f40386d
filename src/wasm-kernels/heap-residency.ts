import { copyBytes } from "../abstract/bytes.js";
import type { TypedArray } from "../abstract/dtype.js";
import { allocateElements } from "../abstract/elements.js";
import { Storage } from "../abstract/storage.js";
import type { Block } from "../kernel-ir/allocator.js";
import { Residency } from "../kernel-ir/residency.js";
import { MIN_WEIGHT } from "../kernel-ir/residents.js";
import type { Heap } from "./heap.js";

/** The residency of the WASM heap, where a room is an address. */
export class HeapResidency extends Residency<Block> {
  constructor(private readonly heap: Heap) {
    super(heap);
  }

  /** Brings the bytes into the heap if they are not there. */
  addressOf(storage: Storage): number {
    return this.roomOf(storage).address;
  }

  /** A copy of `array`. A large one goes straight into the heap, if that has room to spare. */
  store(array: TypedArray): Storage {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    const belongsInHeap = bytes.length > MIN_WEIGHT && bytes.length <= this.heap.limit / 4;
    this.beginRun();
    // Asking a small new array for its buffer, as `Storage.of` does, makes V8 allocate one.
    const storage = belongsInHeap
      ? this.create(bytes.length)
      : new Storage(bytes.length, allocateElements("uint8", bytes.length) as Uint8Array);
    copyBytes(storage.view(), bytes);
    return storage;
  }

  /** The address of room that is never spilled or freed. */
  reserveForGood(bytes: number): number {
    this.heap.overhead += bytes;
    return this.reserve(bytes).address;
  }
}
