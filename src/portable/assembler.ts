/**
 * Stands in for `wasm-kernels/assembler.ts`. Binaryen awaits at its top level, which a CommonJS
 * bundle cannot, and is ten times the size of the library.
 */
import compile from "watr/compile";
import { unimplemented } from "../abstract/errors.js";

export function assemble(text: string): Uint8Array<ArrayBuffer> {
  return compile(text) as Uint8Array<ArrayBuffer>;
}

export function disassemble(): never {
  throw unimplemented(
    "the checked mode needs Binaryen. Import tracefn as an ES module, unbundled.",
  );
}
