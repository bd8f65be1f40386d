import process from "node:process";
import { cachedDataVersionTag, setFlagsFromString } from "node:v8";
import { warn } from "../abstract/errors.js";
import type { Features } from "./emit/instructions.js";

/** A module whose one function passes its three vectors to `f32x4.relaxed_madd`. */
// prettier-ignore
const RELAXED_SIMD_PROBE = new Uint8Array([
  0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
  1, 8, 1, 0x60, 3, 0x7b, 0x7b, 0x7b, 1, 0x7b,
  3, 2, 1, 0,
  10, 13, 1, 11, 0, 0x20, 0, 0x20, 1, 0x20, 2, 0xfd, 0x85, 0x02, 0x0b,
]);

export function detectFeatures(): Features {
  return { relaxedSimd: WebAssembly.validate(RELAXED_SIMD_PROBE) };
}

let isWide = false;

/** Whether V8 pairs 128-bit operations into 256-bit ones in the code that it optimises. */
export function hasWideSimd(): boolean {
  return isWide;
}

export function setWideSimd(wanted: boolean): void {
  if (wanted === isWide) return;
  // An engine that was built without the flag would print an error.
  if (Reflect.get(process.config.variables, "v8_enable_wasm_simd256_revec")) {
    // The tag is a hash of the flags, so it tells whether the engine took this one.
    const before = cachedDataVersionTag();
    setFlagsFromString(`--${wanted ? "" : "no-"}experimental-wasm-revectorize`);
    if (cachedDataVersionTag() !== before) isWide = wanted;
  }
  if (isWide !== wanted) warn("wideSimd stays off: it needs Node 22 or later, on x86-64.");
}
