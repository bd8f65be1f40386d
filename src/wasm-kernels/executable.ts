import type { Storage } from "../abstract/storage.js";
import { aligned, type Executable, FailedCheck, PASSED, type Plan } from "../kernel-ir/plan.js";
import { compileSteps, type Launches } from "./launches.js";
import type { Machine } from "./machine.js";

/** A plan, compiled for the WASM machine. */
export class WasmExecutable implements Executable {
  readonly #launches: Launches;
  readonly #constants: readonly Storage[];
  /** The address of each buffer in the current run, and last that of the scratch buffer. */
  readonly #addresses: Uint32Array;

  constructor(
    private readonly plan: Plan,
    private readonly machine: Machine,
  ) {
    const { buffers, steps } = plan;
    this.#launches = compileSteps(steps, machine.compiler, buffers.length);
    this.#constants = buffers.flatMap((buffer) =>
      buffer.kind === "constant" ? [buffer.storage] : [],
    );
    this.#addresses = new Uint32Array(buffers.length + 1);
  }

  run(inputs: readonly Storage[]): Storage[] {
    const { plan, machine } = this;
    const { buffers } = plan;
    const { residency, heap } = machine;
    residency.beginRun(inputs, this.#constants);
    const storages = new Array<Storage | undefined>(buffers.length);
    const workspaceBytes = aligned(plan.arenaBytes) + this.#launches.scratchBytes;
    const workspace = workspaceBytes > 0 ? residency.reserve(workspaceBytes) : null;
    try {
      const addresses = this.#addresses;
      const base = workspace?.address ?? 0;
      const isIdle = this.#launches.list.length === 0;
      for (let i = 0; i < buffers.length; i++) {
        const buffer = buffers[i];
        if (buffer.kind === "temporary") {
          addresses[i] = base + buffer.offset;
          continue;
        }
        if (buffer.kind === "result") storages[i] = residency.create(buffer.bytes);
        else
          storages[i] = (buffer.kind === "input" ? inputs[buffer.index] : buffer.storage).retain();
        if (!isIdle) addresses[i] = residency.addressOf(storages[i]!);
      }
      addresses[buffers.length] = base + aligned(plan.arenaBytes);
      this.#launchAll();
      return plan.results.map((buffer) => storages[buffer]!.retain());
    } finally {
      for (const storage of storages) storage?.release();
      if (workspace) heap.free(workspace);
    }
  }

  #launchAll(): void {
    const { heap, pool, args, argsAddress } = this.machine;
    const addresses = this.#addresses;
    for (const launch of this.#launches.list) {
      if (launch.kind === "check") {
        const [position] = heap.wordsAt(
          addresses[launch.place.buffer] + launch.place.byteOffset,
          1,
        );
        if (position !== PASSED) throw new FailedCheck(launch.index, position);
        continue;
      }
      const { words, relocations } = launch;
      for (let i = 0; i < words.length; i++) args[i] = words[i];
      for (let i = 0; i < relocations.length; i += 2)
        args[relocations[i]] += addresses[relocations[i + 1]];
      pool.run(launch.entry, argsAddress, launch.items, launch.itemCost);
    }
  }
}
