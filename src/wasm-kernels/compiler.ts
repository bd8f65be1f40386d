import { CPU } from "../abstract/device-scope.js";
import { internal } from "../abstract/errors.js";
import { Lru } from "../abstract/lru.js";
import { type Kernel, kernelKey } from "../kernel-ir/kernel.js";
import { compiling, countHit } from "../metrics/probes.js";
import { assemble } from "./assembler.js";
import { bandRunner } from "./bands/runner.js";
import { type Entry, type EntryFunction, instantiate, joinEntries, STACK_BYTES } from "./code.js";
import { emitKernel } from "./emit/kernels.js";
import { detectFeatures } from "./features.js";
import { savedOrMade } from "./kernel-cache.js";
import { readRoutines, readShipped } from "./shipped-kernels.js";

/** A plan keeps its own kernels alive, so this bounds only those that are kept for reuse. */
const MAX_KERNELS = 512;

/** Gives the code of kernels and routines. */
export class Compiler {
  /** How many kernels have been compiled. */
  compilations = 0;
  /** The checked mode changes every module, and sets this before the first is compiled. */
  rewrite = (module: Uint8Array<ArrayBuffer>): Uint8Array<ArrayBuffer> => module;
  readonly #features = detectFeatures();
  readonly #kernels = new Lru<string, Entry>(MAX_KERNELS);
  #lastId = 0;
  #routineBytes: Uint8Array<ArrayBuffer> | undefined;
  #routines: Record<string, EntryFunction> | undefined;

  /** `stack` is the lowest address of this thread's stack. */
  constructor(
    private readonly memory: WebAssembly.Memory,
    private readonly stack: number,
  ) {}

  get routineBytes(): Uint8Array<ArrayBuffer> {
    const name = this.#features.relaxedSimd ? "routines.relaxed.wasm" : "routines.wasm";
    return (this.#routineBytes ??= this.rewrite(readRoutines(name)));
  }

  routine(name: string): Entry {
    const { memory, stack } = this;
    this.#routines ??= instantiate(
      new WebAssembly.Module(this.routineBytes),
      memory,
      stack + STACK_BYTES,
    );
    const id = Object.keys(this.#routines).indexOf(name);
    if (id < 0) throw internal(`there is no routine ${name}`);
    return { run: this.#routines[name], id };
  }

  kernel(kernel: Kernel): Entry {
    const key = kernelKey(kernel);
    const known = this.#kernels.get(key);
    if (known) countHit("kernel");
    const compile = (): Entry => this.#compile(kernel);
    return known ?? this.#kernels.set(key, compiling("kernel", CPU, compile));
  }

  /** The entry of a band job with these members. */
  bands(members: readonly Entry[]): Entry {
    const key = members.map(({ id }) => id).join();
    const known = this.#kernels.get(key);
    if (known) return known;
    const functions = members.map(({ run }) => run);
    const run = bandRunner(functions, this.memory, 0);
    return this.#kernels.set(key, { run, id: --this.#lastId, bytes: joinEntries(members) });
  }

  #compile(kernel: Kernel): Entry {
    const text = emitKernel(kernel, this.#features);
    const bytes = this.rewrite(readShipped(text) ?? savedOrMade(text, assemble));
    const { run } = instantiate(new WebAssembly.Module(bytes), this.memory);
    this.compilations++;
    return { run, id: --this.#lastId, bytes };
  }
}
