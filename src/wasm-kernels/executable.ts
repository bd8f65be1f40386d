import { TraceFnError } from "../abstract/errors.js";
import type { Storage } from "../abstract/storage.js";
import type { Pending } from "../abstract/task.js";
import type { Block } from "../kernel-ir/allocator.js";
import {
  aligned,
  type Executable,
  type Plan,
  type PlanBuffer,
  type Wiring,
} from "../kernel-ir/plan.js";
import { type BoundRun, handOver } from "./deputy.js";
import { launchAll } from "./launcher.js";
import { layOutLoop, loopBytes, takeTurns, updatingInPlace } from "./loop.js";
import type { Machine } from "./machine.js";
import { compilePlan, type Program } from "./program.js";
import type { Stage } from "./stage.js";
import { stopwatchFor, timed } from "./stopwatch.js";

type Result = Extract<PlanBuffer, { kind: "result" }>;

/** A plan, compiled for the WASM machine. */
export class WasmExecutable implements Executable {
  readonly #program: Program;
  readonly #constants: readonly Storage[];
  /** The address of each buffer in the current run, and last that of the scratch buffer. */
  readonly #addresses: Uint32Array;
  /** What is repeated for the latest `feeds`. */
  #loop: { key: string; turn: WasmExecutable } | undefined;

  constructor(
    private readonly plan: Plan,
    private readonly machine: Machine,
    program = compilePlan(plan, machine.compiler, machine.pool.threads),
  ) {
    const { buffers } = plan;
    this.#program = program;
    this.#constants = buffers.flatMap((buffer) =>
      buffer.kind === "constant" ? [buffer.storage] : [],
    );
    this.#addresses = new Uint32Array(buffers.length + 1);
  }

  run(inputs: readonly Storage[]): Storage[] {
    try {
      return this.#runOnce(inputs);
    } catch (error) {
      if (!this.#lacksOnlyUnbrokenRoom(error, inputs)) throw error;
      this.machine.residency.spillAll();
      return this.#runOnce(inputs);
    }
  }

  /** A run leaves its inputs where they lie, which may cut the free room into useless pieces. */
  #lacksOnlyUnbrokenRoom(error: unknown, inputs: readonly Storage[]): boolean {
    if (!(error instanceof TraceFnError) || error.code !== "RESOURCE_EXHAUSTED") return false;
    const sizes = [
      ...[...new Set([...inputs, ...this.#constants])].map(({ byteLength }) => byteLength),
      ...this.#program.buffers.map((buffer) => (buffer.kind === "result" ? buffer.bytes : 0)),
    ];
    return (
      sizes.reduce((sum, size) => sum + size, this.#program.arenaBytes) < this.machine.heap.limit
    );
  }

  #runOnce(inputs: readonly Storage[]): Storage[] {
    const { buffers, launches, results } = this.#program;
    const { stage } = this.machine;
    const held = new Array<Storage>(buffers.length);
    const workspace = this.#reserveWorkspace(inputs);
    const stopwatch = stopwatchFor(this.#program, inputs);
    try {
      this.#bind(inputs, held, workspace, true, stage);
      launchAll(launches, this.#addresses, timed(this.machine, launches, stopwatch?.log));
      // A result that nothing holds yet lies on the stage.
      return results.map((i) =>
        (held[i] ??= stage.copyOut(i, (buffers[i] as Result).bytes)).retain(),
      );
    } finally {
      this.#release(held, workspace);
      stopwatch?.report();
    }
  }

  repeat(inputs: readonly Storage[], wiring: Wiring): Storage[] {
    const run = this.#turnFor(wiring).#open(inputs, wiring);
    try {
      const { launches, turns, log } = run;
      return run.results(takeTurns(launches, turns!, timed(this.machine, launches, log)));
    } finally {
      run.release();
    }
  }

  start(inputs: readonly Storage[], wiring?: Wiring): Pending<Storage[]> {
    return handOver((wiring ? this.#turnFor(wiring) : this).#open(inputs, wiring), this.machine);
  }

  #turnFor({ feeds }: Wiring): WasmExecutable {
    const key = feeds.join();
    if (this.#loop?.key !== key) {
      const plan = updatingInPlace(this.plan, feeds);
      const turn = plan === this.plan ? this : new WasmExecutable(plan, this.machine);
      this.#loop = { key, turn };
    }
    return this.#loop.turn;
  }

  #open(inputs: readonly Storage[], wiring: Wiring | undefined): BoundRun {
    const program = this.#program;
    const held = new Array<Storage>(program.buffers.length);
    const spareBytes = wiring ? loopBytes(program) : 0;
    const workspace = this.#reserveWorkspace(inputs, spareBytes);
    const stopwatch = stopwatchFor(program, inputs, wiring !== undefined, true);
    const release = (): void => {
      this.#release(held, workspace);
      stopwatch?.report();
    };
    try {
      this.#bind(inputs, held, workspace, !wiring);
      const addresses = this.#addresses.slice();
      const spare = workspace ? workspace.address + workspace.size - spareBytes : 0;
      const course = wiring
        ? layOutLoop(program, wiring, { addresses, held, spare }, this.machine)
        : { results: () => program.results.map((buffer) => held[buffer].retain()) };
      return {
        launches: program.launches,
        addresses,
        log: stopwatch?.log,
        held,
        release,
        ...course,
      };
    } catch (error) {
      release();
      throw error;
    }
  }

  /** Starts a run, and gives it room for its temporaries, its scratch, and last `spareBytes`. */
  #reserveWorkspace(inputs: readonly Storage[], spareBytes = 0): Block | null {
    const { pool, residency } = this.machine;
    residency.beginRun();
    // All are marked before any is brought in, so that none makes room for another.
    residency.keepAll(inputs);
    residency.keepAll(this.#constants);
    const { arenaBytes, scratchBytes, roomBytes } = this.#program;
    const bytes =
      aligned(arenaBytes) + Math.max(scratchBytes, pool.threads * roomBytes) + spareBytes;
    return bytes > 0 ? residency.reserve(bytes) : null;
  }

  /** Finds the address of every buffer, and puts a reference to each that has a storage in `held`. */
  #bind(
    inputs: readonly Storage[],
    held: Storage[],
    workspace: Block | null,
    mayReplace: boolean,
    stage?: Stage,
  ): void {
    const { buffers, arenaBytes } = this.#program;
    const { residency } = this.machine;
    const addresses = this.#addresses;
    const base = workspace?.address ?? 0;
    for (let i = 0; i < buffers.length; i++) {
      const buffer = buffers[i];
      if (buffer.kind === "temporary") {
        addresses[i] = base + buffer.offset;
      } else if (buffer.kind !== "result") {
        const storage = buffer.kind === "input" ? inputs[buffer.index] : buffer.storage;
        held[i] = storage.retain();
        addresses[i] =
          storage.residence === null && stage?.takes(i, storage.byteLength)
            ? stage.copyIn(i, storage.host!)
            : residency.addressOf(storage);
      }
    }
    for (let i = 0; i < buffers.length; i++) {
      const buffer = buffers[i];
      if (buffer.kind !== "result") continue;
      if (stage?.takes(i, buffer.bytes)) {
        addresses[i] = stage.addressOf(i);
        continue;
      }
      const old = mayReplace && buffer.replaces !== undefined ? held[buffer.replaces] : undefined;
      // The two references are then the variable's and this run's.
      held[i] = old?.references === 2 ? old.retain() : residency.create(buffer.bytes);
      held[i].dropCopies();
      addresses[i] = residency.addressOf(held[i]);
    }
    addresses[buffers.length] = base + aligned(arenaBytes);
  }

  #release(held: readonly (Storage | undefined)[], workspace: Block | null): void {
    for (let i = 0; i < held.length; i++) held[i]?.release();
    if (workspace) this.machine.heap.free(workspace);
  }
}
