import { TraceFnError } from "../abstract/errors.js";
import type { Storage } from "../abstract/storage.js";
import type { Block } from "../kernel-ir/allocator.js";
import { aligned, type Executable, FailedCheck, PASSED, type Plan } from "../kernel-ir/plan.js";
import { compilePlan, type Program } from "./program.js";
import type { Machine } from "./machine.js";

/** A plan, compiled for the WASM machine. */
export class WasmExecutable implements Executable {
  readonly #program: Program;
  readonly #constants: readonly Storage[];
  /** The address of each buffer in the current run, and last that of the scratch buffer. */
  readonly #addresses: Uint32Array;

  constructor(
    plan: Plan,
    private readonly machine: Machine,
  ) {
    const { buffers } = plan;
    this.#program = compilePlan(plan, machine.compiler, machine.pool.threads);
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
    const held = new Array<Storage>(this.#program.buffers.length);
    const workspace = this.#reserveWorkspace(inputs);
    try {
      this.#bind(inputs, held, workspace, true);
      this.#launchAll();
      return this.#program.results.map((buffer) => held[buffer].retain());
    } finally {
      this.#release(held, workspace);
    }
  }

  repeat(inputs: readonly Storage[], feeds: readonly number[], condition: number): Storage[] {
    const { buffers, results } = this.#program;
    const { heap, residency } = this.machine;
    const addresses = this.#addresses;
    const held = new Array<Storage>(this.#program.buffers.length);
    const workspace = this.#reserveWorkspace(inputs);
    try {
      this.#bind(inputs, held, workspace, false);
      // Each result has two buffers: one is written while the other holds the turn before.
      const carries = results.map((buffer, r) => {
        const pair = [0, 1].map(() => residency.create(held[buffer].byteLength));
        held.push(...pair);
        return {
          buffer,
          pair,
          places: pair.map((storage) => residency.addressOf(storage)),
          isComputed: buffers[buffer].kind === "result" && results.indexOf(buffer) === r,
          fed: buffers.findIndex((x) => x.kind === "input" && x.index === feeds[r]),
        };
      });
      const computed = carries.filter(({ isComputed }) => isComputed);
      const copied = carries.filter(({ isComputed }) => !isComputed);
      const feeding = carries.filter(({ fed }) => fed >= 0);
      const flags = carries[condition].places.map((address) => heap.bytesAt(address, 1));
      for (let side = 0; ; side ^= 1) {
        for (const { buffer, places } of computed) addresses[buffer] = places[side];
        this.#launchAll();
        for (const { buffer, places, pair } of copied) {
          heap.copy(places[side], addresses[buffer], pair[side].byteLength);
        }
        if (flags[side][0] === 0) return carries.map(({ pair }) => pair[side].retain());
        for (const { fed, places } of feeding) addresses[fed] = places[side];
      }
    } finally {
      this.#release(held, workspace);
    }
  }

  /** Starts a run, and gives it room for its temporaries and its routines' scratch. */
  #reserveWorkspace(inputs: readonly Storage[]): Block | null {
    const { pool, residency } = this.machine;
    residency.beginRun();
    // All are marked before any is brought in, so that none makes room for another.
    for (const storage of inputs) residency.keep(storage);
    for (const storage of this.#constants) residency.keep(storage);
    const { arenaBytes, scratchBytes, roomBytes } = this.#program;
    const bytes = aligned(arenaBytes) + Math.max(scratchBytes, pool.threads * roomBytes);
    return bytes > 0 ? residency.reserve(bytes) : null;
  }

  /** Finds the address of every buffer, and puts a reference to each that has a storage in `held`. */
  #bind(
    inputs: readonly Storage[],
    held: Storage[],
    workspace: Block | null,
    mayReplace: boolean,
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
        held[i] = (buffer.kind === "input" ? inputs[buffer.index] : buffer.storage).retain();
        addresses[i] = residency.addressOf(held[i]);
      }
    }
    for (let i = 0; i < buffers.length; i++) {
      const buffer = buffers[i];
      if (buffer.kind !== "result") continue;
      const old = mayReplace && buffer.replaces !== undefined ? held[buffer.replaces] : undefined;
      // The two references are then the variable's and this run's.
      held[i] = old?.references === 2 ? old.retain() : residency.create(buffer.bytes);
      held[i].dropCopies();
      addresses[i] = residency.addressOf(held[i]);
    }
    addresses[buffers.length] = base + aligned(arenaBytes);
  }

  #release(held: readonly (Storage | undefined)[], workspace: Block | null): void {
    for (const storage of held) storage?.release();
    if (workspace) this.machine.heap.free(workspace);
  }

  #launchAll(): void {
    const { heap, pool, args, argsAddress } = this.machine;
    const addresses = this.#addresses;
    for (const launch of this.#program.launches) {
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
