/** Chooses among the micro-kernels of `native/emscripten/strip.h`. All give the same bits. */
import process from "node:process";
import { hasWideSimd } from "../features.js";

/** From this version on, V8 loads each operand when it is needed, which frees registers for sums. */
const THRIFTY_V8 = 13;

/** The block of sums that ran fastest on each engine: Node 20 and 22, then 24, 26 and Deno. */
export function registerBlock(): { rows: number; vectors: number } {
  // A standalone module may run in a page, where nothing tells the engine.
  const { versions } = process as Partial<typeof process>;
  if (parseInt(versions?.v8 ?? "0") < THRIFTY_V8) return { rows: 4, vectors: 2 };
  return { rows: 6, vectors: hasWideSimd() ? 4 : 2 };
}
