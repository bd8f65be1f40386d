import { Storage } from "../../abstract/storage.js";
import type { Kernel } from "../../kernel-ir/kernel.js";
import { type Executable, FailedCheck, type Plan } from "../../kernel-ir/plan.js";
import { wasmDevice } from "../../wasm-kernels/device.js";

/** A plan that touches more than this is not run. Sizes never come out of so large a one. */
const MAX_RUN_BYTES = 2 ** 18;

/** Stands in for the CPU, and notes the kernels of every plan that is made or run. */
export class Recorder {
  readonly kernels = new Set<Kernel>();
  plans = 0;

  load(plan: Plan): Executable {
    const kernels = plan.steps.flatMap((step) => (step.kind === "loop" ? step.kernel : []));
    const note = (): void => kernels.forEach((kernel) => this.kernels.add(kernel));
    let real: Executable | undefined;
    const run = (inputs: readonly Storage[]): Storage[] => {
      note();
      try {
        if (isSmall(plan, inputs)) return (real ??= wasmDevice.load(plan)).run(inputs);
      } catch (error) {
        // The data is made up, so its faults mean nothing.
        if (!(error instanceof FailedCheck)) throw error;
      }
      return blankResults(plan, inputs);
    };
    this.plans++;
    note();
    return { run, repeat: run };
  }
}

function isSmall({ buffers, arenaBytes }: Plan, inputs: readonly Storage[]): boolean {
  const sizes = [
    ...inputs.map(({ byteLength }) => byteLength),
    ...buffers.map((buffer) => (buffer.kind === "result" ? buffer.bytes : 0)),
  ];
  return sizes.reduce((sum, size) => sum + size, arenaBytes) <= MAX_RUN_BYTES;
}

/** Zeros for what the plan would compute. The system gives those without touching memory. */
function blankResults({ buffers, results }: Plan, inputs: readonly Storage[]): Storage[] {
  return results.map((index) => {
    const buffer = buffers[index];
    if (buffer.kind === "input") return inputs[buffer.index].retain();
    if (buffer.kind === "constant") return buffer.storage.retain();
    return Storage.of(new Uint8Array(buffer.bytes));
  });
}
