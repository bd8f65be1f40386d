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

/** `length` bytes of `source`, starting at `from`, that belong at `to`. */
export interface Stretch {
  readonly source: Storage;
  readonly from: number;
  readonly to: number;
  readonly length: number;
}

/** The memory of a device other than the CPU, which JavaScript reaches only by copying. */
export interface Home {
  readonly name: string;
  /** Set for a device of the user's, whose tensors only its own ops should look into. */
  readonly isCustom?: boolean;
  /** The values as text, where reading the bytes may fail. */
  format?(storage: Storage, edge?: number): string;
  /** Reads the bytes into `storage.host` without blocking. */
  fetch(storage: Storage): Promise<void>;
  /** Zeros with `stretches` written over them, if the device can copy those by itself. */
  splice(byteLength: number, stretches: readonly Stretch[]): Storage | undefined;
}

/** The bytes of a dense tensor. Nobody sees them change, but they move between JavaScript and a device. */
export class Storage extends Payload {
  readonly byteLength: number;
  /** Set while JavaScript holds the bytes; `residence` is set while a device does. */
  host: Uint8Array | null;
  residence: Residence | null = null;
  /** Whether a device gave these bytes up to make room. Their return proves them to be in use. */
  wasSpilled = false;
  /** The device that they belong to, even while JavaScript holds them. Null is the CPU. */
  home: Home | null = null;
  /** Whether a traced function made them. They then go wherever it is called. */
  isOfTrace = false;
  /** How often a device could have used another form of the bytes, since they last changed. */
  demand = 0;
  /** How many runs on other threads use the bytes where they lie. */
  pins = 0;
  #derived: Map<unknown, Storage> | undefined;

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
    if (this.host) return this.host;
    const bytes = this.residence!.view();
    // What had to be copied from a device is kept for the next reader.
    if (this.home) this.host = bytes;
    return bytes;
  }

  /** Another form of these bytes, such as their copy on a device. It is made once, and lent. */
  derived(key: unknown, make: () => Storage): Storage {
    const forms = (this.#derived ??= new Map());
    return forms.get(key) ?? forms.set(key, make()).get(key)!;
  }

  /** A device is about to write over the bytes, so every other copy of them is out of date. */
  dropCopies(): void {
    this.host = null;
    this.demand = 0;
    this.#derived?.forEach((form) => form.release());
    this.#derived = undefined;
  }

  protected free(): void {
    this.residence?.free();
    this.residence = null;
    this.dropCopies();
  }
}
