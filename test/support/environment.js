/** Jest's Node environment, without two costs that the library does not have outside it. */
import { runInContext } from "node:vm";
import { TestEnvironment } from "jest-environment-node";
import { assemble } from "../../dist/wasm-kernels/assembler.js";

const BUILT_INS = `Array, ArrayBuffer, Atomics, BigInt, Boolean, Error, JSON, Map, Math, Number, Object,
  Reflect, Set, String, Symbol, WeakMap, Float32Array, Float64Array, Int32Array, Uint8Array, Uint32Array`;

export default class Environment extends TestEnvironment {
  constructor(...args) {
    super(...args);
    // Each read of a sandbox's global calls into C++. A constant of the same name comes first.
    runInContext(`const { ${BUILT_INS} } = globalThis;`, this.getVmContext());
    // One Binaryen for all the files of a process: see assembler.js beside this file.
    this.global.sharedAssemble = assemble;
  }
}
