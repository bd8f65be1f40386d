/** The GPU's memory, as the caller sees it. Work is done in order, so a freed buffer is free at once. */
import { TraceFnError } from "../abstract/errors.js";
import { type Contents, type DeviceMemory, mebibytes } from "../kernel-ir/residency.js";
import type { Channel } from "./channel.js";
import type { AdapterDescription, BufferId } from "./protocol.js";

export interface GpuBuffer {
  readonly id: BufferId;
  readonly size: number;
}

const MIN_BYTES = 256;
/** Making a smaller buffer is not worth waiting for. If that fails, the device does. */
const CONFIRMED_BYTES = 2 ** 20;
const BUDGET_BYTES = { hardware: 2 ** 30, software: 2 ** 27 };

/** Eight sizes between powers of two, so that buffers fit again and waste an eighth at most. */
function sizeClass(bytes: number): number {
  const step = Math.max(MIN_BYTES, 2 ** (Math.floor(Math.log2(bytes)) - 3));
  return Math.max(1, Math.ceil(bytes / step)) * step;
}

export class BufferPool implements DeviceMemory<GpuBuffer> {
  readonly name = "the GPU's memory";
  /** WebGPU does not say how much there is, so this stays infinite unless the user sets it. */
  limit = Infinity;
  /** Of the buffers that exist, in use or not. */
  bytes = 0;
  readonly #bySize = new Map<number, GpuBuffer[]>();
  /** The longest idle first. */
  readonly #idle = new Set<GpuBuffer>();
  #idleBytes = 0;
  #mostInUse = 0;
  #ids = 0;

  constructor(
    private readonly channel: Channel,
    private readonly adapter: AdapterDescription,
  ) {}

  get budget(): number {
    return Math.min(
      BUDGET_BYTES[this.adapter.isSoftware ? "software" : "hardware"],
      this.limit / 2,
    );
  }

  get spillBatch(): number {
    return this.budget / 16;
  }

  allocate(bytes: number): GpuBuffer | null {
    const { maxBufferBytes } = this.adapter;
    if (bytes > maxBufferBytes) {
      throw new TraceFnError(
        "RESOURCE_EXHAUSTED",
        `a tensor of ${mebibytes(bytes)} is more than the ${mebibytes(maxBufferBytes)} that this ` +
          "GPU can bind at once. Work in smaller batches.",
      );
    }
    const size = Math.min(sizeClass(bytes), maxBufferBytes);
    const inUse = this.bytes - this.#idleBytes + size;
    if (inUse > this.limit) return null;
    if (this.bytes > this.limit) this.#shrinkTo(this.limit);
    const reused = this.#bySize.get(size)?.pop();
    if (reused) return this.#wake(reused);
    // What is idle now is mostly what the next call will want, but never more than was once in use.
    this.#mostInUse = Math.max(this.#mostInUse, inUse);
    this.#shrinkTo(Math.min(2 * this.#mostInUse, this.limit) - size);
    return this.#create(size) ?? (this.#shrinkTo(0) ? this.#create(size) : null);
  }

  free(buffer: GpuBuffer): void {
    const { size } = buffer;
    (this.#bySize.get(size) ?? this.#bySize.set(size, []).get(size)!).push(buffer);
    this.#idle.add(buffer);
    this.#idleBytes += size;
  }

  write({ id }: GpuBuffer, bytes: Uint8Array): void {
    const words = new Uint8Array(4 * Math.ceil(bytes.length / 4));
    words.set(bytes);
    this.channel.give(words.buffer);
    this.channel.tell("write", id, words);
  }

  view(contents: Contents<GpuBuffer>): Uint8Array {
    return this.copyOut([contents])[0];
  }

  copyOut(batch: readonly Contents<GpuBuffer>[]): Uint8Array[] {
    return this.channel.ask(
      "read",
      batch.map(({ room, byteLength }) => ({ buffer: room.id, offset: 0, length: byteLength })),
    );
  }

  #create(size: number): GpuBuffer | null {
    const id = ++this.#ids;
    if (size < CONFIRMED_BYTES) this.channel.tell("create", id, size);
    else if (!this.channel.ask("tryToCreate", id, size)) return null;
    this.bytes += size;
    return { id, size };
  }

  #wake(buffer: GpuBuffer): GpuBuffer {
    this.#idle.delete(buffer);
    this.#idleBytes -= buffer.size;
    return buffer;
  }

  /** Destroys idle buffers while all together take more than `bytes`, and says whether it did. */
  #shrinkTo(bytes: number): boolean {
    const before = this.bytes;
    for (const buffer of this.#idle) {
      if (this.bytes <= bytes) break;
      this.#bySize.get(buffer.size)!.shift();
      this.channel.tell("destroy", this.#wake(buffer).id);
      this.bytes -= buffer.size;
    }
    return this.bytes < before;
  }
}
