/**
 * Memory without disposal, for any device. No finalizer runs inside a synchronous loop, so nothing
 * tells a device that a tensor was dropped. Past a budget, it takes a census of the large buffers,
 * and frees those that have been collected. For the rest its memory is a cache: the least recently
 * used move out to JavaScript arrays, which the collector does reclaim, and return when used.
 */
import { CPU } from "../abstract/device-scope.js";
import { TraceFnError } from "../abstract/errors.js";
import { Storage } from "../abstract/storage.js";
import { noteSpill } from "../metrics/probes.js";
import { Census, promptCollection } from "./census.js";
import type { DeviceMemory } from "./device-memory.js";
import { Lease, MIN_WEIGHT, Queue, Resident } from "./residents.js";

export type { Contents, DeviceMemory } from "./device-memory.js";

/** A proven buffer stays, until this many budgets have been allocated without its being used. */
const PATIENCE = 8;
/** Spilling a smaller buffer costs about as little as counting it. */
const MIN_WATCHED_BYTES = 2 ** 15;

/** The share of the small buffers that leave together. One by one, choosing them costs the most. */
const SMALL_BATCH = 1 / 8;
/** Their share of the budget. With more, their records would outlive the collector's young generation. */
const SMALL_SHARE = 1 / 32;

/** Decides which buffers lie in one device's memory. A buffer lies on one device at most. */
export class Residency<Room> {
  /** New buffers, which the census watches or does not. */
  readonly #watched = new Queue<Room>();
  readonly #unwatched = new Queue<Room>();
  /** Those that have shown themselves to be in use, as by returning from a spill. */
  readonly #proven = new Queue<Room>();
  readonly #census = new Census<Lease<Room>>();
  readonly #pinned = new Set<readonly Storage[]>();
  #countedAt = 0;
  #run = 0;
  #clock = 0;

  constructor(
    private readonly memory: DeviceMemory<Room>,
    private readonly device = CPU,
  ) {}

  /** Of the buffers that lie here. */
  get bytes(): number {
    return bytesOf([this.#watched, this.#unwatched, this.#proven].flatMap((x) => x.toArray()));
  }

  /** Starts a run. What it uses stays where it is until the next one starts. */
  beginRun(): void {
    this.#run++;
    if (this.#pinned.size > 0) this.#pinned.forEach((all) => all.forEach((x) => this.keep(x)));
  }

  /** Counts what the current run uses as used by every later one, until the result is called. */
  pin(storages: readonly Storage[]): () => void {
    this.#pinned.add(storages);
    storages.forEach((storage) => storage.pins++);
    return () => {
      this.#pinned.delete(storages);
      storages.forEach((storage) => storage.pins--);
    };
  }

  /** Whether the bytes are on this device. */
  holds(storage: Storage): boolean {
    return this.#residentOf(storage) !== null;
  }

  /** Counts the bytes as used by this run, if they are on this device. */
  keep(storage: Storage): void {
    const resident = this.#residentOf(storage);
    if (resident === null) return;
    resident.run = this.#run;
    resident.clock = this.#clock;
    resident.isUsed = true;
    resident.moveTo(resident.queue);
  }

  keepAll(storages: readonly Storage[]): void {
    for (let i = 0; i < storages.length; i++) this.keep(storages[i]);
  }

  /** Brings the bytes here, from JavaScript or from another device, if they are not here. */
  roomOf(storage: Storage): Room {
    const resident = this.#residentOf(storage);
    if (resident) return resident.room;
    const room = this.#makeRoom(storage.byteLength);
    try {
      this.memory.write(room, storage.view());
    } catch (error) {
      this.memory.free(room);
      throw error;
    }
    storage.residence?.free();
    this.#settle(storage, room);
    // Keeping a small copy costs little, and makes spilling it free.
    if (storage.byteLength > MIN_WEIGHT) storage.host = null;
    return room;
  }

  /** A new buffer, for the current run to fill. */
  create(bytes: number, wasSpilled = false): Storage {
    const storage = new Storage(bytes, null);
    storage.wasSpilled = wasSpilled;
    return this.#settle(storage, this.#makeRoom(bytes));
  }

  /** Room that is never spilled. The caller frees it in the device's memory. */
  reserve(bytes: number): Room {
    const { memory } = this;
    let room = memory.allocate(bytes);
    // Spilling everything would not help a request that the memory could never meet.
    while (room === null && bytes <= memory.limit && this.#evict()) {
      room = memory.allocate(bytes);
    }
    if (room !== null) return room;
    const size = memory.limit < Infinity ? ` of at most ${mebibytes(memory.limit)}` : "";
    throw exhausted(`${memory.name}${size} is full`, bytes);
  }

  /** Empties the memory of buffers, so that those which return lie side by side. Not during a run. */
  spillAll(): void {
    this.beginRun();
    while (this.#evict());
  }

  #residentOf({ residence }: Storage): Resident<Room> | null {
    const resident = (residence as Lease<Room> | null)?.resident;
    return resident?.memory === this.memory ? resident : null;
  }

  #makeRoom(bytes: number): Room {
    const watched = this.#watched;
    const unwatched = this.#unwatched;
    const proven = this.#proven;
    const { budget } = this.memory;
    if (watched.weight > budget / 2 && this.#clock - this.#countedAt > budget / 2) {
      // The collector has often run by itself.
      this.#freeCollected();
      if (watched.weight > budget / 4) this.#collect();
      this.#proveUnused();
      if (watched.weight > budget) this.#spill(watched, watched.weight - budget);
    }
    if (unwatched.weight > budget * SMALL_SHARE) {
      // Without a census, the large buffers are among them.
      const room = budget * (this.#census.isPossible ? SMALL_SHARE : 1 / 2);
      if (unwatched.weight > room)
        this.#spill(unwatched, unwatched.weight - room * (1 - SMALL_BATCH));
    }
    const expiry = this.#clock - PATIENCE * budget;
    while (proven.oldest && proven.oldest.clock < expiry && this.#spill(proven, 1, expiry));
    return this.reserve(bytes);
  }

  #settle(storage: Storage, room: Room): Storage {
    const { byteLength, wasSpilled } = storage;
    const isWatched = byteLength >= MIN_WATCHED_BYTES && this.#census.isPossible;
    const queue = wasSpilled ? this.#proven : isWatched ? this.#watched : this.#unwatched;
    const resident = new Resident(this.memory, queue, room, byteLength);
    const lease = (storage.residence = new Lease(storage, resident, this.#census));
    if (isWatched) this.#census.enrol(lease);
    else resident.storage = storage;
    if (!wasSpilled) this.#clock += resident.weight;
    resident.run = this.#run;
    resident.clock = this.#clock;
    return storage;
  }

  #collect(): Lease<Room>[] {
    promptCollection();
    return this.#freeCollected();
  }

  /** Frees the buffers whose storage has been collected, and gives the others that are watched. */
  #freeCollected(): Lease<Room>[] {
    this.#countedAt = this.#clock;
    const survivors = this.#census.survivors();
    if (survivors === undefined) return [];
    const alive = new Set(survivors.map(({ resident }) => resident));
    for (const resident of [...this.#proven.toArray(), ...this.#watched.toArray()]) {
      if (!resident.storage && !alive.has(resident) && resident.run !== this.#run) resident.free();
    }
    return survivors;
  }

  /** What is kept before its first use, as weights are while a model loads, is no garbage. */
  #proveUnused(): void {
    for (const resident of this.#watched.toArray().filter(({ isUsed }) => !isUsed)) {
      resident.clock = this.#clock;
      resident.moveTo(this.#proven);
    }
  }

  /** Spilling needs the storages. All are taken at once, since a census is too dear for each. */
  #stopWatching(): void {
    for (const lease of this.#collect()) {
      this.#census.withdraw(lease);
      lease.resident.storage = lease.storage;
    }
  }

  /** Gives up some buffer. False when there is none but what the current run uses. */
  #evict(): boolean {
    return [this.#watched, this.#unwatched, this.#proven].some((queue) => this.#spill(queue, 1));
  }

  /**
   * Frees the oldest buffers that were last used `before` that time, up to `weight` and a batch.
   * False when there is none but what the current run uses.
   */
  #spill(queue: Queue<Room>, weight: number, before = Infinity): boolean {
    const full = queue.weight;
    const due = (): Resident<Room>[] => {
      const residents = [];
      let left = weight + this.memory.spillBatch;
      for (let next = queue.oldest; next && left > 0 && next.clock < before; next = next.newer) {
        // The current run's are the newest, but for those that `#proveUnused` has put behind them.
        if (next.run === this.#run && queue !== this.#proven) break;
        if (next.run === this.#run) continue;
        residents.push(next);
        left -= next.weight;
      }
      return residents;
    };
    let leaving = due();
    if (leaving.some(({ storage }) => storage === null)) {
      this.#stopWatching();
      leaving = due().filter(({ storage }) => storage !== null);
    }
    this.#copyOut(leaving.filter(({ storage }) => storage!.host === null));
    for (const resident of leaving) {
      resident.storage!.wasSpilled = true;
      resident.storage!.residence = null;
      resident.free();
    }
    return leaving.length > 0 || queue.weight < full;
  }

  #copyOut(batch: readonly Resident<Room>[]): void {
    if (batch.length === 0) return;
    try {
      this.memory.copyOut(batch).forEach((bytes, i) => (batch[i].storage!.host = bytes));
    } catch (error) {
      if (error instanceof TraceFnError) throw error;
      throw exhausted("JavaScript has no memory left to take over a tensor", batch[0].byteLength);
    }
    noteSpill(this.device, bytesOf(batch));
  }
}

function bytesOf(buffers: readonly { byteLength: number }[]): number {
  return buffers.reduce((sum, { byteLength }) => sum + byteLength, 0);
}

export function mebibytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20)} MiB`;
}

function exhausted(problem: string, bytes: number): TraceFnError {
  return new TraceFnError(
    "RESOURCE_EXHAUSTED",
    `${problem}: ${mebibytes(bytes)} more are needed. All that one call reads and writes must fit ` +
      "at once, so work in smaller batches.",
  );
}
