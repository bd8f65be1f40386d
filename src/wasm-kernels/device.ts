import { describeValue, invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import type { Device } from "../kernel-ir/plan.js";
import { WasmExecutable } from "./executable.js";
import { hasWideSimd, setWideSimd } from "./features.js";
import { MAX_HEAP_BYTES } from "./heap.js";
import { Machine } from "./machine.js";
import { loadWithPackedWeights } from "./packed-weights.js";

const MAX_THREADS = 256;
const MIN_HEAP_BYTES = 2 ** 24;

let instance: Machine | undefined;

/** It is made on first use, so that importing costs no memory. */
export function machine(): Machine {
  return (instance ??= new Machine());
}

export const wasmDevice: Device = {
  load: (plan) => loadWithPackedWeights(plan, (variant) => new WasmExecutable(variant, machine())),
  store: (array) => machine().residency.store(array),
};

export interface Configuration {
  /** How many threads compute, the calling one included. The default is one a core, up to 16. */
  threads: number;
  /** How much of the WASM heap tensors may take. The default is 4 GiB, which is also the most. */
  maxHeapBytes: number;
  /**
   * Lets V8 pair 128-bit operations into 256-bit ones, through an experimental flag of the whole
   * process. Set it before the first op. Where the engine lacks it, it warns and stays false.
   */
  wideSimd: boolean;
}

function checkRange(name: string, value: number | undefined, low: number, high: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= low && value <= high)) return;
  throw invalid(`${name} must be an integer from ${low} to ${high}, not ${describeValue(value)}.`);
}

/** Changes the settings that are given, at any time, and returns all of them. */
export const configure = api(
  "configure",
  "{ threads, maxHeapBytes, wideSimd }",
  (settings: Partial<Configuration> = {}): Configuration => {
    const { threads, maxHeapBytes, wideSimd } = settings;
    checkRange("threads", threads, 1, MAX_THREADS);
    checkRange("maxHeapBytes", maxHeapBytes, MIN_HEAP_BYTES, MAX_HEAP_BYTES);
    if (wideSimd !== undefined && typeof wideSimd !== "boolean") {
      throw invalid(`wideSimd must be true or false, not ${describeValue(wideSimd)}.`);
    }
    if (wideSimd !== undefined) setWideSimd(wideSimd);
    const { pool, heap } = machine();
    pool.threads = threads ?? pool.threads;
    heap.limit = maxHeapBytes ?? heap.limit;
    return { threads: pool.threads, maxHeapBytes: heap.limit, wideSimd: hasWideSimd() };
  },
);
