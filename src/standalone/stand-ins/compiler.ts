/** Nothing is compiled in a module: its kernels lie beside its routines, and are found by name. */
import { internal } from "../../abstract/errors.js";
import { Lru } from "../../abstract/lru.js";
import type { Kernel } from "../../kernel-ir/kernel.js";
import { bandRunner } from "../../wasm-kernels/bands/runner.js";
import {
  type Entry,
  type EntryFunction,
  instantiate,
  joinEntries,
  STACK_BYTES,
} from "../../wasm-kernels/code.js";
import type { Compiler as Original } from "../../wasm-kernels/compiler.js";
import { code } from "../runtime/code.js";
import { interpretKernel } from "../runtime/interpreter.js";
import { nameOf } from "../runtime/variants.js";

export * from "../../wasm-kernels/compiler.js";

const MAX_JOBS = 1024;

/** The id of an entry that only the calling thread has. */
export const LOCAL = -1;

export class Compiler implements Omit<Original, "compilations" | "rewrite"> {
  readonly routineBytes = code.bytes;
  readonly #exports: Record<string, EntryFunction>;
  readonly #jobs = new Lru<string, Entry>(MAX_JOBS);
  #lastId = LOCAL;

  constructor(
    private readonly memory: WebAssembly.Memory,
    stack: number,
  ) {
    this.#exports = instantiate(code.module, memory, stack + STACK_BYTES);
  }

  routine(name: string): Entry {
    const id = Object.keys(this.#exports).indexOf(name);
    if (id < 0) throw internal(`the module lacks the routine ${name}`);
    return { run: this.#exports[name], id };
  }

  kernel(kernel: Kernel): Entry {
    const name = nameOf(kernel);
    if (name in this.#exports) return this.routine(name);
    return { run: interpretKernel(kernel, this.memory), id: LOCAL };
  }

  bands(members: readonly Entry[]): Entry {
    const functions = members.map(({ run }) => run);
    const run = bandRunner(functions, this.memory, 0);
    const ids = members.map(({ id }) => id);
    if (ids.includes(LOCAL)) return { run, id: LOCAL };
    const key = ids.join();
    const known = this.#jobs.get(key);
    return known ?? this.#jobs.set(key, { run, id: --this.#lastId, bytes: joinEntries(members) });
  }
}
