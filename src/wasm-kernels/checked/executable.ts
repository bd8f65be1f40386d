/** Runs a plan with guard zones around its buffers, and each launch confined to those that it names. */
import type { Storage } from "../../abstract/storage.js";
import type { Pending } from "../../abstract/task.js";
import {
  aligned,
  Declined,
  type Executable,
  type Plan,
  type PlanBuffer,
  type Wiring,
} from "../../kernel-ir/plan.js";
import type { placeByLifetime } from "../../lowering/buffer-reuse.js";
import { ROOM_BYTES, ROOMS } from "../bands/runner.js";
import { launchAll } from "../launcher.js";
import type { Launch } from "../launches.js";
import type { Machine } from "../machine.js";
import { compilePlan, type Program } from "../program.js";
import type { Range, Warden } from "./warden.js";

/** Wide enough that an access which misses its buffer by a row seldom lands in the next one. */
const GUARD_BYTES = 4096;
/** NaN in every float, so that a result which depends on memory that nothing wrote shows it. */
const POISON = 0xff;

/** Buffers side by side, with a guard zone before each and after the last. */
class Layout {
  readonly pieces: { offset: number; bytes: number }[] = [];
  size = GUARD_BYTES;

  add(bytes: number): number {
    const offset = this.size;
    this.pieces.push({ offset, bytes });
    this.size += aligned(bytes) + GUARD_BYTES;
    return offset;
  }
}

export class CheckedExecutable implements Executable {
  readonly #program: Program;
  /** For each band job, what a thread's room holds after the arguments. */
  readonly #rooms = new Map<Launch, Layout>();

  constructor(
    plan: Plan,
    private readonly machine: Machine,
    private readonly warden: Warden,
  ) {
    const rooms: Layout[] = [];
    const placeApart: typeof placeByLifetime = (uses, bytesOf) => {
      const room = rooms[rooms.push(new Layout()) - 1];
      const own = [...new Set(uses.flat())].filter((buffer) => bytesOf(buffer) !== undefined);
      return { offsets: new Map(own.map((x) => [x, room.add(bytesOf(x)!)])), size: room.size };
    };
    this.#program = compilePlan(plan, machine.compiler, machine.pool.threads, placeApart);
    for (const launch of this.#program.launches) {
      if (launch.kind === "check") continue;
      const [word, buffer] = launch.relocations;
      if (word === ROOMS && buffer === plan.buffers.length) this.#rooms.set(launch, rooms.shift()!);
    }
  }

  /** It works on copies of the inputs, so a run that fails has changed nothing. */
  run(inputs: readonly Storage[]): Storage[] {
    const { heap, residency, pool } = this.machine;
    const { buffers, results, scratchBytes, roomBytes } = this.#program;
    const sources = buffers.map((buffer) => sourceOf(buffer, inputs));
    const sizes = buffers.map((x, i) => ("bytes" in x ? x.bytes : sources[i]!.byteLength));
    const layout = new Layout();
    const offsets = [...sizes, Math.max(scratchBytes, pool.threads * roomBytes)].map((bytes) =>
      layout.add(bytes),
    );
    residency.beginRun();
    const workspace = residency.reserve(layout.size);
    try {
      heap.bytesAt(workspace.address, layout.size).fill(POISON);
      const ranges = buffers.map(({ kind }, i): Range => {
        const [address, isWritable] = [workspace.address + offsets[i], !sources[i]];
        if (sources[i]) heap.bytesAt(address, sizes[i]).set(sources[i].view());
        return { name: `the ${kind} ${i}`, address, bytes: sizes[i], isWritable };
      });
      buffers.forEach((buffer, i) => {
        if (buffer.kind !== "result" || buffer.replaces === undefined) return;
        ranges[i] = ranges[buffer.replaces] = { ...ranges[buffer.replaces], isWritable: true };
      });
      this.#launchAll(ranges, workspace.address + offsets.at(-1)!);
      return results.map((i) => sources[i]?.retain() ?? this.#copyOut(ranges[i]));
    } finally {
      heap.free(workspace);
    }
  }

  repeat(inputs: readonly Storage[], { feeds, condition }: Wiring): Storage[] {
    for (let results = this.run(inputs); ;) {
      const last = results;
      if (last[condition].view()[0] === 0) return last;
      try {
        results = this.run(inputs.map((input, i) => last[feeds.indexOf(i)] ?? input));
      } finally {
        for (const storage of last) storage.release();
      }
    }
  }

  /** There is one warden, so the calling thread does the work. */
  start(inputs: readonly Storage[], wiring?: Wiring): Pending<Storage[]> {
    if (wiring) throw new Declined("a loop that runs at once could not be cancelled.");
    const results = this.run(inputs);
    return { done: Promise.resolve(), block() {}, finish: () => results };
  }

  #launchAll(buffers: readonly Range[], scratch: number): void {
    const { machine, warden } = this;
    const addresses = Uint32Array.from([...buffers.map(({ address }) => address), scratch]);
    for (const launch of this.#program.launches) {
      const run = (): void => launchAll([launch], addresses, machine);
      if (launch.kind === "check") run();
      else warden.confine(this.#rangesOf(launch, buffers, scratch), run);
    }
  }

  #rangesOf(launch: Launch, buffers: readonly Range[], scratch: number): Range[] {
    const { words, relocations } = launch;
    const { argsAddress, pool } = this.machine;
    const named = new Set(relocations.filter((_, i) => i % 2 === 1));
    const ranges = [...named].flatMap((buffer) => buffers[buffer] ?? []);
    const add = (name: string, address: number, bytes: number, isWritable: boolean): number =>
      ranges.push({ name, address, bytes, isWritable });
    const room = this.#rooms.get(launch);
    if (room === undefined) {
      if (named.has(buffers.length)) add("the scratch", scratch, this.#program.scratchBytes, true);
      add("its arguments", argsAddress, words.byteLength, false);
      return ranges;
    }
    const argumentBytes = words[ROOM_BYTES] - room.size;
    for (let thread = 0; thread < pool.threads; thread++) {
      const start = scratch + thread * words[ROOM_BYTES];
      add("its arguments", start, argumentBytes, false);
      for (const { offset, bytes } of room.pieces) {
        add("a temporary's band", start + argumentBytes + offset, bytes, true);
      }
    }
    return ranges;
  }

  #copyOut({ address, bytes }: Range): Storage {
    const { heap, residency } = this.machine;
    const storage = residency.create(bytes);
    heap.copy(residency.addressOf(storage), address, bytes);
    return storage;
  }
}

function sourceOf(buffer: PlanBuffer, inputs: readonly Storage[]): Storage | undefined {
  if (buffer.kind === "input") return inputs[buffer.index];
  return buffer.kind === "constant" ? buffer.storage : undefined;
}
