/**
 * Memory without disposal, for any device. No finalizer runs inside a synchronous loop, so a device
 * cannot learn that a tensor was dropped. Its memory is a cache instead: past a budget, the buffers
 * that were used least recently move out to JavaScript arrays, which the collector does reclaim,
 * and return when used.
 */
import { TraceFnError } from "../abstract/errors.js";
import { type Residence, Storage } from "../abstract/storage.js";

/** The first `byteLength` bytes of a room. */
export interface Contents<Room> {
  readonly room: Room;
  readonly byteLength: number;
}

/** A device's memory, which it hands out as `Room`s. */
export interface DeviceMemory<Room> {
  /** As a message calls it. */
  readonly name: string;
  /** The most bytes that it can hold. */
  readonly limit: number;
  /** The room for buffers that have never returned from a spill. Most of them are garbage. */
  readonly budget: number;
  /** How much more than it must a spill takes, so that a dear round trip serves many buffers. */
  readonly spillBatch: number;
  /** Null when the memory is full. */
  allocate(bytes: number): Room | null;
  free(room: Room): void;
  write(room: Room, bytes: Uint8Array): void;
  /** The bytes, valid until the device next runs or allocates. */
  view(contents: Contents<Room>): Uint8Array;
  /** Copies that JavaScript owns, each with a buffer of its own. */
  copyOut(batch: readonly Contents<Room>[]): Uint8Array[];
}

/** A buffer that did return stays, until this many budgets have been allocated without its use. */
const PATIENCE = 8;
/** What a buffer weighs at least, which bounds the number of objects that keep track of them. */
export const MIN_WEIGHT = 2 ** 12;

class Resident<Room> implements Residence, Contents<Room> {
  older: Resident<Room> | null = null;
  newer: Resident<Room> | null = null;
  /** The run that used it last, and how much had been allocated by then. */
  run = 0;
  clock = 0;
  readonly byteLength: number;
  readonly weight: number;

  constructor(
    readonly memory: DeviceMemory<Room>,
    readonly queue: Queue<Room>,
    readonly storage: Storage,
    readonly room: Room,
  ) {
    this.byteLength = storage.byteLength;
    this.weight = Math.max(MIN_WEIGHT, storage.byteLength);
    queue.push(this);
  }

  view(): Uint8Array {
    return this.memory.view(this);
  }

  free(): void {
    this.queue.remove(this);
    this.memory.free(this.room);
  }
}

/** Residents, from the least to the most recently used. */
class Queue<Room> {
  oldest: Resident<Room> | null = null;
  newest: Resident<Room> | null = null;
  weight = 0;

  push(resident: Resident<Room>): void {
    resident.older = this.newest;
    resident.newer = null;
    if (this.newest) this.newest.newer = resident;
    else this.oldest = resident;
    this.newest = resident;
    this.weight += resident.weight;
  }

  remove({ older, newer, weight }: Resident<Room>): void {
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.newest = older;
    this.weight -= weight;
  }
}

/** Decides which buffers lie in one device's memory. A buffer lies on one device at most. */
export class Residency<Room> {
  readonly #unproven = new Queue<Room>();
  readonly #proven = new Queue<Room>();
  #run = 0;
  #clock = 0;

  constructor(private readonly memory: DeviceMemory<Room>) {}

  /** Starts a run. What it uses stays where it is until the next one starts. */
  beginRun(): void {
    this.#run++;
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
    resident.queue.remove(resident);
    resident.queue.push(resident);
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
  create(bytes: number): Storage {
    return this.#settle(new Storage(bytes, null), this.#makeRoom(bytes));
  }

  /** Room that is never spilled. The caller frees it in the device's memory. */
  reserve(bytes: number): Room {
    const { memory } = this;
    let room = memory.allocate(bytes);
    // Spilling everything would not help a request that the memory could never meet.
    while (room === null && bytes <= memory.limit) {
      if (!this.#spill(this.#unproven, 1) && !this.#spill(this.#proven, 1)) break;
      room = memory.allocate(bytes);
    }
    if (room !== null) return room;
    throw exhausted(`${memory.name} of at most ${mebibytes(memory.limit)} is full`, bytes);
  }

  /** Empties the memory of buffers, so that those which return lie side by side. Not during a run. */
  spillAll(): void {
    this.beginRun();
    while (this.#spill(this.#unproven, 1) || this.#spill(this.#proven, 1));
  }

  #residentOf({ residence }: Storage): Resident<Room> | null {
    const resident = residence as Resident<Room> | null;
    return resident?.memory === this.memory ? resident : null;
  }

  #makeRoom(bytes: number): Room {
    const [unproven, proven, { budget }] = [this.#unproven, this.#proven, this.memory];
    const excess = unproven.weight + bytes - budget;
    if (excess > 0) this.#spill(unproven, excess);
    const expiry = this.#clock - PATIENCE * budget;
    while (proven.oldest && proven.oldest.clock < expiry && this.#spill(proven, 1, expiry));
    return this.reserve(bytes);
  }

  #settle(storage: Storage, room: Room): Storage {
    const queue = storage.wasSpilled ? this.#proven : this.#unproven;
    const resident = new Resident(this.memory, queue, storage, room);
    if (queue === this.#unproven) this.#clock += resident.weight;
    resident.run = this.#run;
    resident.clock = this.#clock;
    storage.residence = resident;
    return storage;
  }

  /**
   * Spills the oldest buffers that were last used `before` that time, up to `weight` and a batch.
   * False when there is none but what the current run uses.
   */
  #spill({ oldest }: Queue<Room>, weight: number, before = Infinity): boolean {
    const leaving: Resident<Room>[] = [];
    let left = weight + this.memory.spillBatch;
    for (let next = oldest; next && left > 0; next = next.newer) {
      if (next.run === this.#run || next.clock >= before) break;
      leaving.push(next);
      left -= next.weight;
    }
    this.#copyOut(leaving.filter(({ storage }) => storage.host === null));
    for (const resident of leaving) {
      resident.storage.wasSpilled = true;
      resident.storage.residence = null;
      resident.free();
    }
    return leaving.length > 0;
  }

  #copyOut(batch: readonly Resident<Room>[]): void {
    if (batch.length === 0) return;
    try {
      this.memory.copyOut(batch).forEach((bytes, i) => (batch[i].storage.host = bytes));
    } catch (error) {
      if (error instanceof TraceFnError) throw error;
      throw exhausted("JavaScript has no memory left to take over a tensor", batch[0].byteLength);
    }
  }
}

function mebibytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20)} MiB`;
}

function exhausted(problem: string, bytes: number): TraceFnError {
  return new TraceFnError(
    "RESOURCE_EXHAUSTED",
    `${problem}: ${mebibytes(bytes)} more are needed. All that one call reads and writes must fit ` +
      "at once, so work in smaller batches.",
  );
}
