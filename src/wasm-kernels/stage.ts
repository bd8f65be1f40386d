import { TINY_BYTES } from "../abstract/elements.js";
import { Storage } from "../abstract/storage.js";
import type { Heap } from "./heap.js";

/** One for each of the first buffers of a plan. */
const SLOTS = 1024;
export const STAGE_BYTES = SLOTS * TINY_BYTES;

/**
 * Where tiny tensors lie for the length of one run. Between runs JavaScript holds them: copying a
 * few bytes costs less than allocating their room, tracking it, and spilling it later.
 */
export class Stage {
  readonly #bytes: Uint8Array;

  constructor(
    heap: Heap,
    private readonly address: number,
  ) {
    this.#bytes = heap.bytesAt(address, STAGE_BYTES);
  }

  takes(slot: number, bytes: number): boolean {
    return bytes <= TINY_BYTES && slot < SLOTS;
  }

  addressOf(slot: number): number {
    return this.address + slot * TINY_BYTES;
  }

  /** Gives the address of the copy. */
  copyIn(slot: number, bytes: Uint8Array): number {
    this.#bytes.set(bytes, slot * TINY_BYTES);
    return this.addressOf(slot);
  }

  copyOut(slot: number, length: number): Storage {
    const start = slot * TINY_BYTES;
    return new Storage(length, this.#bytes.slice(start, start + length));
  }
}
