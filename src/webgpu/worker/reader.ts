/** Reads buffers back, through staging buffers of a few sizes. */
import type { Recorder } from "./recorder.js";
import { MAP_FOR_READING, USAGE } from "./usage.js";

const MIN_STAGING_BYTES = 2 ** 12;
const MAX_STAGING_BYTES = 2 ** 26;

export interface Source {
  readonly buffer: GPUBuffer;
  readonly offset: number;
  readonly length: number;
}

/** Part of a source: where it lies in a staging buffer, and the bytes that it fills. */
interface Part {
  readonly buffer: GPUBuffer;
  readonly offset: number;
  readonly staged: number;
  readonly target: Uint8Array;
}

const wholeWords = (bytes: number): number => 4 * Math.ceil(bytes / 4);

export class Reader {
  readonly #spare = new Map<number, GPUBuffer>();

  constructor(
    private readonly device: GPUDevice,
    private readonly recorder: Recorder,
  ) {}

  /** The bytes as they are after the work so far. Later work may start before the promise settles. */
  async read(sources: readonly Source[]): Promise<Uint8Array[]> {
    const results = sources.map(({ length }) => new Uint8Array(length));
    const loads: { parts: Part[]; bytes: number }[] = [];
    sources.forEach(({ buffer, offset, length }, i) => {
      for (let from = 0; from < length; from += MAX_STAGING_BYTES) {
        const target = results[i].subarray(from, from + MAX_STAGING_BYTES);
        const fits = (loads.at(-1)?.bytes ?? Infinity) + target.length <= MAX_STAGING_BYTES;
        if (!fits) loads.push({ parts: [], bytes: 0 });
        const load = loads.at(-1)!;
        load.parts.push({ buffer, offset: offset + from, staged: load.bytes, target });
        load.bytes += wholeWords(target.length);
      }
    });
    await Promise.all(loads.map(({ parts, bytes }) => this.#fill(parts, bytes)));
    return results;
  }

  async #fill(parts: readonly Part[], bytes: number): Promise<void> {
    const size = Math.max(MIN_STAGING_BYTES, 2 ** Math.ceil(Math.log2(bytes)));
    const staging =
      this.#spare.get(size) ??
      this.device.createBuffer({ size, usage: USAGE.mapRead | USAGE.copyTarget });
    this.#spare.delete(size);
    const encoder = this.recorder.encoder();
    for (const { buffer, offset, staged, target } of parts) {
      encoder.copyBufferToBuffer(buffer, offset, staging, staged, wholeWords(target.length));
    }
    this.recorder.submit();
    await staging.mapAsync(MAP_FOR_READING, 0, bytes);
    const mapped = new Uint8Array(staging.getMappedRange(0, bytes));
    for (const { staged, target } of parts) {
      target.set(mapped.subarray(staged, staged + target.length));
    }
    staging.unmap();
    this.#spare.get(size)?.destroy();
    this.#spare.set(size, staging);
  }
}
