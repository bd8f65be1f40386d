/** One GPU, as a device that runs plans and as the home of tensors. */
import type { TypedArray } from "../abstract/dtype.js";
import { type Home, Storage, type Stretch } from "../abstract/storage.js";
import type { Outline } from "../kernel-ir/outline.js";
import { Declined, type Device, type Executable, type Plan } from "../kernel-ir/plan.js";
import { Residency } from "../kernel-ir/residency.js";
import { MIN_WEIGHT } from "../kernel-ir/residents.js";
import { beforeReading, own } from "../metrics/built-in.js";
import { BufferPool, type GpuBuffer } from "./buffer-pool.js";
import type { Channel } from "./channel.js";
import { GpuExecutable, LoadedPlans } from "./executable.js";
import { type AdapterDescription, sourceOf } from "./protocol.js";

export class GpuDevice implements Device, Home {
  readonly home = this;
  readonly lacks = ["float64"] as const;
  readonly pool: BufferPool;
  readonly residency: Residency<GpuBuffer>;
  readonly plans: LoadedPlans;

  constructor(
    readonly name: string,
    readonly channel: Channel,
    adapter: AdapterDescription,
  ) {
    this.pool = new BufferPool(channel, adapter);
    this.residency = new Residency(this.pool, name);
    beforeReading(() => (own.deviceMemory.of(name).value = this.pool.bytes));
    this.plans = new LoadedPlans(channel, name);
  }

  load(plan: Plan): Executable {
    return new GpuExecutable(plan, this);
  }

  outline(plan: Plan, withCode: boolean): Outline {
    const outline = this.channel.ask("outline", sourceOf(plan), withCode);
    if (typeof outline === "string") throw new Declined(outline);
    return outline;
  }

  /** A large array goes straight to the GPU. A small one may be a size that only the host reads. */
  store(array: TypedArray): Storage {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    if (bytes.length <= MIN_WEIGHT) return Object.assign(Storage.of(bytes.slice()), { home: this });
    this.beginRun([]);
    const storage = this.create(bytes.length);
    this.pool.write(this.residency.roomOf(storage), bytes);
    this.channel.send();
    return storage;
  }

  async fetch(storage: Storage): Promise<void> {
    const range = {
      buffer: this.residency.roomOf(storage).id,
      offset: 0,
      length: storage.byteLength,
    };
    const [bytes] = await this.channel.askAsync("read", [range]);
    storage.host ??= bytes;
  }

  splice(byteLength: number, stretches: readonly Stretch[]): Storage | undefined {
    // WebGPU copies whole words, and what JavaScript still holds is best copied there.
    const isCopyable = stretches.every(
      ({ source, from, to, length }) => source.home === this && (from | to | length) % 4 === 0,
    );
    if (!isCopyable || stretches.every(({ source }) => source.residence === null)) return undefined;
    this.beginRun(stretches.map(({ source }) => source));
    const pieces = stretches.map(({ source, from, to, length }) => {
      return { buffer: this.residency.roomOf(source).id, offset: from, to, length };
    });
    const whole = this.create(byteLength);
    const cover = pieces.reduce((sum, { length }) => sum + length, 0) === byteLength;
    this.channel.tell("splice", this.residency.roomOf(whole).id, pieces, cover);
    return whole;
  }

  /** All that a run reads is marked before any is brought in, so that none makes room for another. */
  beginRun(used: readonly Storage[]): void {
    this.residency.beginRun();
    for (const storage of used) this.residency.keep(storage);
  }

  create(bytes: number, wasSpilled = false): Storage {
    const storage = this.residency.create(bytes, wasSpilled);
    storage.home = this;
    return storage;
  }
}
