/** Stands in for src/wasm-kernels/assembler.ts, whose build environment.js has loaded once. */
export const assemble = (text) => Uint8Array.from(globalThis.sharedAssemble(text));
