/** Room in JavaScript for what leaves the heap. Under Deno even a tiny buffer costs a `malloc`. */
import { cloneBytes } from "../abstract/bytes.js";

/** Small copies share a buffer of this size, which any one of them keeps alive. */
const SLAB_BYTES = 2048;
const MOST_SHARING_BYTES = SLAB_BYTES / 8;
/** Enough for a view of any dtype. */
const ALIGNMENT = 8;

export function cloneAll(sources: readonly Uint8Array[]): Uint8Array[] {
  let [slab, used] = [new ArrayBuffer(0), 0];
  return sources.map((source) => {
    const { length } = source;
    if (length > MOST_SHARING_BYTES) return cloneBytes(source);
    if (used + length > slab.byteLength) [slab, used] = [new ArrayBuffer(SLAB_BYTES), 0];
    const copy = new Uint8Array(slab, used, length);
    copy.set(source);
    used += Math.ceil(length / ALIGNMENT) * ALIGNMENT;
    return copy;
  });
}
