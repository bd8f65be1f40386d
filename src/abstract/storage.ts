import type { TypedArray } from "./dtype.js";

/**
 * What an eager tensor refers to. Counting references only lets memory be reused early:
 * whatever is never released is left to the garbage collector.
 */
export abstract class Payload {
  #references = 1;

  get references(): number {
    return this.#references;
  }

  retain(): this {
    this.#references++;
    return this;
  }

  release(): void {
    if (--this.#references === 0) this.free();
  }

  protected abstract free(): void;
}

/** A place in a device's memory. */
export interface Residence {
  /** The bytes, valid until the device next runs or allocates. */
  view(): Uint8Array;
  free(): void;
}

/** The bytes of a dense tensor. Nobody sees them change, but they move between JavaScript and a device. */
export class Storage extends Payload {
  readonly byteLength: number;
  /** Set while JavaScript holds the bytes; `residence` is set while a device does. */
  host: Uint8Array | null;
  residence: Residence | null = null;
  /** Whether a device gave these bytes up to make room. Their return proves them to be in use. */
  wasSpilled = false;

  constructor(byteLength: number, host: Uint8Array | null) {
    super();
    this.byteLength = byteLength;
    this.host = host;
  }

  /** Takes ownership of `array`. */
  static of(array: TypedArray): Storage {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    return new Storage(bytes.length, bytes);
  }

  /** The bytes, valid until a device next runs or allocates. */
  view(): Uint8Array {
    return this.host ?? this.residence!.view();
  }

  protected free(): void {
    this.residence?.free();
    this.residence = this.host = null;
  }
}
