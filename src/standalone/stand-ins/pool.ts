import type { Entry } from "../../wasm-kernels/code.js";
import { Pool as Original } from "../../wasm-kernels/pool.js";
import { code } from "../runtime/code.js";
import { LOCAL } from "./compiler.js";

/** In nanoseconds. A module that never does more work than this has no use for threads. */
const WORK_BEFORE_THREADS = 2e6;
/** Starting workers holds up the first call, and they would arrive after this much of it is done. */
const WORK_IN_FIRST_CALL = 2e7;

export class Pool extends Original {
  #work = 0;

  override run(entry: Entry, args: number, items: number, itemCost: number): void {
    this.#work += items * itemCost;
    const least = code.isFirstCall ? WORK_IN_FIRST_CALL : WORK_BEFORE_THREADS;
    // Workers have no interpreter.
    const isAlone = entry.id === LOCAL || this.#work < least;
    super.run(entry, args, items, isAlone ? 0 : itemCost);
  }
}
