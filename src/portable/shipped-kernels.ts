/** Stands in for `wasm-kernels/shipped-kernels.ts`. */
import { Buffer } from "node:buffer";
import { brotliDecompressSync } from "node:zlib";

/** From the build: all the modules, compressed and in base64, and where each file's lies. */
declare const $routines: { brotli: string; ranges: Record<string, [number, number]> };

/** The assembler loads at once, so no kernel needs to ship. */
export const readShipped = (): undefined => undefined;

export function readRoutines(name: string): Uint8Array<ArrayBuffer> {
  const all = brotliDecompressSync(Buffer.from($routines.brotli, "base64"));
  return new Uint8Array(all.subarray(...$routines.ranges[name]));
}
