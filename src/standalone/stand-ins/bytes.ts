import * as original from "../../abstract/bytes.js";
import { isPage } from "../runtime/platform.js";

export * from "../../abstract/bytes.js";

/** The quick copies need Node's `Buffer`, which a page lacks. */
const hasBuffer = !isPage && "Buffer" in globalThis;

export const copyBytes: typeof original.copyBytes = hasBuffer
  ? original.copyBytes
  : (target, source) => target.set(source);

export const cloneBytes: typeof original.cloneBytes = hasBuffer
  ? original.cloneBytes
  : (source) => source.slice();
