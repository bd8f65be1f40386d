import type { Entry } from "../../wasm-kernels/code.js";
import { Pool as Original } from "../../wasm-kernels/pool.js";
import { LOCAL } from "./compiler.js";

/** In nanoseconds. Starting workers takes longer than this, and would hold up a first result. */
const WORK_BEFORE_THREADS = 2e6;

export class Pool extends Original {
  #work = 0;

  override run(entry: Entry, args: number, items: number, itemCost: number): void {
    this.#work += items * itemCost;
    // Workers have no interpreter.
    const isAlone = entry.id === LOCAL || this.#work < WORK_BEFORE_THREADS;
    super.run(entry, args, items, isAlone ? 0 : itemCost);
  }
}
