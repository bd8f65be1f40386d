/** The records of the buffers that lie in a device's memory. */
import type { Residence, Storage } from "../abstract/storage.js";
import { type Census, Member } from "./census.js";
import type { Contents, DeviceMemory } from "./device-memory.js";

/** What a buffer weighs at least, which bounds the number of objects that keep track of them. */
export const MIN_WEIGHT = 2 ** 12;

/** A buffer, as its device sees it. */
export class Resident<Room> implements Contents<Room> {
  older: Resident<Room> | null = null;
  newer: Resident<Room> | null = null;
  /** The run that used it last, and how much had been allocated by then. */
  run = 0;
  clock = 0;
  /** Whether a run has read it. */
  isUsed = false;
  /** Null while a census watches it, so that the collector may take the storage. */
  storage: Storage | null = null;
  readonly weight: number;

  constructor(
    readonly memory: DeviceMemory<Room>,
    public queue: Queue<Room>,
    readonly room: Room,
    readonly byteLength: number,
  ) {
    this.weight = Math.max(MIN_WEIGHT, byteLength);
    queue.push(this);
  }

  /** Makes it the newest of `queue`. */
  moveTo(queue: Queue<Room>): void {
    this.queue.remove(this);
    (this.queue = queue).push(this);
  }

  free(): void {
    this.queue.remove(this);
    this.memory.free(this.room);
  }
}

/** A storage's hold on its resident. Nothing else refers to it, so the two are collected together. */
export class Lease<Room> extends Member implements Residence {
  constructor(
    readonly storage: Storage,
    readonly resident: Resident<Room>,
    private readonly census: Census<Lease<Room>>,
  ) {
    super();
  }

  view(): Uint8Array {
    return this.resident.memory.view(this.resident);
  }

  free(): void {
    if (this.resident.storage === null) this.census.withdraw(this);
    this.resident.free();
  }
}

/** Residents, from the least to the most recently used. */
export class Queue<Room> {
  oldest: Resident<Room> | null = null;
  newest: Resident<Room> | null = null;
  weight = 0;

  push(resident: Resident<Room>): void {
    resident.older = this.newest;
    if (this.newest) this.newest.newer = resident;
    else this.oldest = resident;
    this.newest = resident;
    this.weight += resident.weight;
  }

  remove(resident: Resident<Room>): void {
    const { older, newer, weight } = resident;
    // A dead one in the old generation would keep all later ones from dying young.
    resident.older = resident.newer = null;
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.newest = older;
    this.weight -= weight;
  }

  toArray(): Resident<Room>[] {
    const all = [];
    for (let next = this.oldest; next; next = next.newer) all.push(next);
    return all;
  }
}
