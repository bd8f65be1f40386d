/** The code that ships with the package: the routines, and what scripts/build-kernels.js assembles. */
import { existsSync, readFileSync } from "node:fs";
import { packageFile } from "../abstract/package-files.js";

export const SHIPPED_KERNELS = "dist/kernels";

/** One odd multiplier for each 32 bits of the hash. */
const MULTIPLIERS = [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d];

/** By a hash of our own, because loading `node:crypto` would delay a process's first result. */
export function shippedFile(text: string): URL {
  const [p, q, r] = MULTIPLIERS;
  let [a, b, c] = MULTIPLIERS;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    a = Math.imul(a ^ (a >>> 15) ^ code, p);
    b = Math.imul(b ^ (b >>> 13) ^ code, q);
    c = Math.imul(c ^ (c >>> 16) ^ code, r);
  }
  const name = [text.length, a, b, c].map((word) => (word >>> 0).toString(36)).join("-");
  return packageFile(`${SHIPPED_KERNELS}/${name}.wasm`);
}

export function readShipped(text: string): Uint8Array<ArrayBuffer> | undefined {
  const file = shippedFile(text);
  return existsSync(file) ? new Uint8Array(readFileSync(file)) : undefined;
}

export function readRoutines(name: string): Uint8Array<ArrayBuffer> {
  return new Uint8Array(readFileSync(packageFile(`native/emscripten/${name}`)));
}
