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
/** The rows of every band but the last. */
export const HEIGHT = 1;
/** The address of the first thread's room, and the size of each. */
export const ROOMS = 2;
export const ROOM_BYTES = 3;
export const HEADER_WORDS = 4;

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
    const height = heap[job + HEIGHT];
    const room = heap[job + ROOMS] + thread * heap[job + ROOM_BYTES];
    const own = room >>> 2;
    for (let band = begin; band < end; band++) {
      const first = band * height;
      const last = Math.min(rows, first + height);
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
