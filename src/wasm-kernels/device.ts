import { availableParallelism, cpus } from "node:os";
import { CPU } from "../abstract/device-scope.js";
import type { Device, DeviceInfo, Executable, Plan } from "../kernel-ir/plan.js";
import { WasmExecutable } from "./executable.js";
import { Machine } from "./machine.js";
import { outlineOnCpu } from "./outline.js";
import { loadWithPackedWeights } from "./packed-weights.js";

let instance: Machine | undefined;
let countCores = (): number => availableParallelism();

/** Wires in a better count, where there are files to read one from. */
export function setCoreCounter(counter: () => number): void {
  countCores = counter;
}

let loadPlan = (plan: Plan): Executable => new WasmExecutable(plan, machine());

/** Wires in another way to run plans on the machine. */
export function setPlanLoader(loader: typeof loadPlan): void {
  loadPlan = loader;
}

/** It is made on first use, so that importing costs no memory. */
export function machine(): Machine {
  return (instance ??= new Machine(countCores()));
}

export const wasmDevice: Device = {
  home: null,
  lacks: [],
  load: (plan) => loadWithPackedWeights(plan, loadPlan),
  outline: (plan, withCode) => outlineOnCpu(plan, withCode, machine().pool.threads),
  store: (array) => machine().residency.store(array),
};

/** Deno tells it only with `--allow-sys`. */
function processorName(): string | undefined {
  try {
    return cpus()[0]?.model.trim();
  } catch {
    return undefined;
  }
}

export function describeCpu(): DeviceInfo {
  const description = `WebAssembly SIMD on ${processorName() || "this processor"}`;
  return { name: CPU, description, isSoftware: false };
}
