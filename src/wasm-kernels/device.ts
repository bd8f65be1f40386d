import { describeValue, invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import type { Device } from "../kernel-ir/plan.js";
import { WasmExecutable } from "./executable.js";
import { MAX_HEAP_BYTES } from "./heap.js";
import { Machine } from "./machine.js";

const MAX_THREADS = 256;
const MIN_HEAP_BYTES = 2 ** 24;

let instance: Machine | undefined;

/** It is made on first use, so that importing costs no memory. */
export function machine(): Machine {
  return (instance ??= new Machine());
}

export const wasmDevice: Device = {
  load: (plan) => new WasmExecutable(plan, machine()),
  store: (array) => machine().residency.store(array),
};

export interface Configuration {
  /** How many threads compute, the calling one included. The default is one a core, up to 16. */
  threads: number;
  /** How much of the WASM heap tensors may take. The default is 4 GiB, which is also the most. */
  maxHeapBytes: number;
}

const RANGES: Record<keyof Configuration, [number, number]> = {
  threads: [1, MAX_THREADS],
  maxHeapBytes: [MIN_HEAP_BYTES, MAX_HEAP_BYTES],
};

/** Changes the settings that are given, at any time, and returns all of them. */
export const configure = api(
  "configure",
  "{ threads, maxHeapBytes }",
  (settings: Partial<Configuration> = {}): Configuration => {
    for (const [name, value] of Object.entries(settings)) {
      const [low, high] = RANGES[name as keyof Configuration];
      if (value !== undefined && !(Number.isInteger(value) && value >= low && value <= high)) {
        throw invalid(
          `${name} must be an integer from ${low} to ${high}, not ${describeValue(value)}.`,
        );
      }
    }
    const { pool, heap } = machine();
    pool.threads = settings.threads ?? pool.threads;
    heap.limit = settings.maxHeapBytes ?? heap.limit;
    return { threads: pool.threads, maxHeapBytes: heap.limit };
  },
);
