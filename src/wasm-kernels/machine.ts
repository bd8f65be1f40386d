import { STACK_BYTES } from "./code.js";
import { Compiler } from "./compiler.js";
import { Heap } from "./heap.js";
import { HeapResidency } from "./heap-residency.js";
import { Pool } from "./pool.js";
import { Stage, STAGE_BYTES } from "./stage.js";

/** Far more than the arguments of the largest kernel that fusion makes. */
const ARGS_WORDS = 2 ** 16;

/** One heap, one pool, and the code that runs in them. */
export class Machine {
  readonly heap = new Heap();
  readonly residency = new HeapResidency(this.heap);
  /** Where the arguments of the running kernel lie. */
  readonly argsAddress = this.residency.reserveForGood(4 * ARGS_WORDS);
  readonly args = this.heap.wordsAt(this.argsAddress, ARGS_WORDS);
  readonly stage = new Stage(this.heap, this.residency.reserveForGood(STAGE_BYTES));
  readonly compiler = new Compiler(this.heap.memory, this.residency.reserveForGood(STACK_BYTES));
  readonly pool: Pool;

  constructor(cores: number) {
    this.pool = new Pool(this.heap, this.residency, () => this.compiler.routineBytes, cores);
  }
}
