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
