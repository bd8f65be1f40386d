/** Copying many bytes, which is most of the time of a cheap call on large tensors. */
import { Buffer } from "node:buffer";

/** glibc takes note of a freed block only if it is under 32 MiB. */
const DECOY_BYTES = 2 ** 25 - 2 ** 16;

/** V8 copies shared memory a word at a time. Node's `fill` is `memcpy`, but Deno's is a loop. */
const hasNativeFill = !("Deno" in globalThis);
let hasDroppedDecoy = false;

/** For fewer bytes, a call into the runtime costs more than it saves. */
export function isLarge({ length }: Uint8Array): boolean {
  return length >= 2 ** 14;
}

/** Copies all of `source` into `target`, which is as long, and does not overlap it. */
export function copyBytes(target: Uint8Array, source: Uint8Array): void {
  if (!isLarge(source) || !hasNativeFill) return target.set(source);
  Buffer.from(target.buffer, target.byteOffset, target.length).fill(source);
}

/** A copy with a buffer of its own. */
export function cloneBytes(source: Uint8Array): Uint8Array<ArrayBuffer> {
  if (!isLarge(source)) return source.slice();
  // glibc gives large blocks back to the system, so each new array would fault in all of its pages.
  // Once it has freed a larger block, it reuses them instead. This one is never touched.
  if (!hasDroppedDecoy) hasDroppedDecoy = Boolean(Buffer.allocUnsafeSlow(DECOY_BYTES));
  const copy = new Uint8Array(Buffer.allocUnsafeSlow(source.length).buffer);
  copyBytes(copy, source);
  return copy;
}
