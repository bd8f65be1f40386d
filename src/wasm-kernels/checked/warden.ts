/** The table in the heap that tells instrumented code where it may read and write. */
import { internal } from "../../abstract/errors.js";
import type { Machine } from "../machine.js";

/** Offsets in bytes. A fault is three int64s: its width, its address, and whether it wrote. */
export const FAULT = 0;
export const COUNT = 24;
/** Where a stray access goes instead. */
export const SINK = 32;
/** A range is three int64s too: its start, its end, and whether it may be written. */
export const RANGES = 48;
export const RANGE_BYTES = 24;
const TABLE_BYTES = 2 ** 20;

export interface Range {
  /** For messages. */
  readonly name: string;
  readonly address: number;
  readonly bytes: number;
  readonly isWritable: boolean;
}

export class Warden {
  readonly address: number;
  readonly #words: BigInt64Array;

  constructor({ heap, residency }: Machine) {
    this.address = residency.reserveForGood(TABLE_BYTES);
    this.#words = new BigInt64Array(heap.memory.buffer, this.address, TABLE_BYTES / 8);
  }

  /** Fails if `launch`, on any thread, touches what lies outside the `ranges`. */
  confine(ranges: readonly Range[], launch: () => void): void {
    const words = this.#words;
    const rows = ranges.flatMap((x) => [x.address, x.address + x.bytes, Number(x.isWritable)]);
    words.fill(0n, 0, RANGES / 8).set(rows.map(BigInt), RANGES / 8);
    words[COUNT / 8] = BigInt(ranges.length);
    launch();
    const [bytes, address, writes] = Array.from(words.subarray(FAULT / 8, FAULT / 8 + 3), Number);
    if (bytes === 0) return;
    const distance = (range: Range): number =>
      Math.max(range.address - address, address - range.address - range.bytes + 1);
    const near = ranges.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    throw internal(
      `a kernel ${writes ? "wrote" : "read"} ${bytes} bytes at offset ${address - near.address} ` +
        `of ${near.name}, which has ${near.bytes} bytes${near.isWritable ? "" : " to read"}`,
    );
  }
}
