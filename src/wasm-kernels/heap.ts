import { copyBytes } from "../abstract/bytes.js";
import { Allocator, type Block } from "../kernel-ir/allocator.js";
import type { Contents, DeviceMemory } from "../kernel-ir/residency.js";
import { cloneAll } from "./slabs.js";

export const PAGE_BYTES = 65536;
/** All that 32-bit pointers reach. */
export const MAX_HEAP_BYTES = 2 ** 32;
/** A routine's pointer may step past the end of its buffer, and must not wrap to 0 there. */
const UNUSED_TOP_BYTES = 2 ** 20;
/** Growing stops every thread for a moment, so it is not done by single pages. */
const MIN_GROWTH_BYTES = 2 ** 24;

/** The one shared memory that every kernel and every thread works in. */
export class Heap implements DeviceMemory<Block> {
  readonly name = "the WASM heap";
  readonly budget = 2 ** 26;
  readonly spillBatch = 0;
  readonly memory = new WebAssembly.Memory({
    initial: 1,
    maximum: MAX_HEAP_BYTES / PAGE_BYTES,
    shared: true,
  });
  /** The memory grows no further than this and `overhead` together. It never shrinks. */
  limit = MAX_HEAP_BYTES;
  /** What threads hold for good. It is not the tensors' to pay for. */
  overhead = 0;
  readonly #allocator = new Allocator().extend(PAGE_BYTES);
  #buffer = this.memory.buffer;

  get size(): number {
    return this.#allocator.size;
  }

  /** What tensors and running plans hold. */
  get usedBytes(): number {
    return this.size - this.#allocator.freeBytes - this.overhead;
  }

  /** Null when the memory is full. The bytes are not cleared. */
  allocate(bytes: number): Block | null {
    return (
      this.#allocator.allocate(bytes) ??
      (this.#grow(bytes) ? this.#allocator.allocate(bytes) : null)
    );
  }

  free(block: Block): void {
    this.#allocator.free(block);
  }

  write({ address }: Block, bytes: Uint8Array): void {
    copyBytes(this.bytesAt(address, bytes.length), bytes);
  }

  view({ room, byteLength }: Contents<Block>): Uint8Array {
    return this.bytesAt(room.address, byteLength);
  }

  copyOut(batch: readonly Contents<Block>[]): Uint8Array[] {
    return cloneAll(batch.map((contents) => this.view(contents)));
  }

  bytesAt(address: number, length: number): Uint8Array {
    return new Uint8Array(this.#buffer, address, length);
  }

  wordsAt(address: number, length: number): Int32Array {
    return new Int32Array(this.#buffer, address, length);
  }

  copy(target: number, source: number, length: number): void {
    this.bytesAt(target, length).set(this.bytesAt(source, length));
  }

  #grow(bytes: number): boolean {
    const needed = Math.ceil(this.#allocator.shortfall(bytes) / PAGE_BYTES);
    const most = Math.min(MAX_HEAP_BYTES - UNUSED_TOP_BYTES, this.limit + this.overhead);
    const room = Math.floor((most - this.size) / PAGE_BYTES);
    if (needed > room) return false;
    const pages = Math.min(room, Math.max(needed, MIN_GROWTH_BYTES / PAGE_BYTES));
    try {
      this.memory.grow(pages);
    } catch {
      return false;
    }
    this.#buffer = this.memory.buffer;
    this.#allocator.extend(pages * PAGE_BYTES);
    return true;
  }
}
