/**
 * Runs a band job on one thread: for each band of rows, every member in turn. A job is plain words
 * in the heap, and this file imports no code.
 *
 *     job     the header below, and then each member
 *     member  items in a row, P, A; P private pointers; A arguments
 *     pointer which argument it is, and its buffer's bytes in a row
 *
 * A private pointer is given as an offset into the thread's own room, which holds only the rows of
 * the running band. The room starts with a copy of the member's arguments.
 */
import type { EntryFunction } from "../code.js";

export const ROWS = 0;
export const BANDS = 1;
/** Every band but the last has a multiple of this many rows. */
export const GRAIN = 2;
/** The address of the first thread's room, and the size of each. */
export const ROOMS = 3;
export const ROOM_BYTES = 4;
export const HEADER_WORDS = 5;

/** The entry whose items are the bands of a job. `thread` is 0 for the job's owner. */
export function bandRunner(
  members: readonly EntryFunction[],
  memory: WebAssembly.Memory,
  thread: number,
): EntryFunction {
  return (args, begin, end) => {
    const heap = new Int32Array(memory.buffer);
    const job = args >>> 2;
    const rows = heap[job + ROWS];
    const grain = heap[job + GRAIN];
    const room = heap[job + ROOMS] + thread * heap[job + ROOM_BYTES];
    const own = room >>> 2;
    const grains = Math.ceil(rows / grain);
    const startOf = (band: number): number =>
      Math.min(rows, grain * Math.floor((band * grains) / heap[job + BANDS]));

    for (let band = begin; band < end; band++) {
      const first = startOf(band);
      const last = startOf(band + 1);
      let at = job + HEADER_WORDS;
      for (const run of members) {
        const items = heap[at++];
        const pointers = at + 2;
        const words = pointers + 2 * heap[at++];
        const count = heap[at];
        for (let i = 0; i < count; i++) heap[own + i] = heap[words + i];
        // The member still counts from row 0, which so comes to lie before the room.
        for (let i = pointers; i < words; i += 2) heap[own + heap[i]] += room - first * heap[i + 1];
        run(room, first * items, last * items);
        at = words + count;
      }
    }
  };
}
