import type { Attrs } from "./attrs.js";
import { CPU } from "./device-scope.js";
import { type DenseDType, isDense, type TypedArray } from "./dtype.js";
import { decodeElements } from "./elements.js";
import { invalid, TraceFnError } from "./errors.js";
import { formatElements } from "./format.js";
import type { Shape } from "./shape.js";
import { Payload, Storage } from "./storage.js";
import { formatType, type TensorType } from "./tensor-type.js";
import { type StatedArray, Tensor } from "./tensor.js";

export interface ConcreteType extends TensorType {
  readonly shape: Shape;
}

/** A tensor that has its values. Each is a handle of its own on a payload that may be shared. */
export class EagerTensor extends Tensor {
  declare readonly type: ConcreteType;
  /** Set when an op made this from a JavaScript value, so that no tape can be watching it. */
  isLiteral = false;
  #payload: Payload | null;

  /** Takes over one reference to `payload`. */
  constructor(type: ConcreteType, payload: Payload) {
    super(type);
    this.#payload = payload;
  }

  /** Takes ownership of `array`, which holds the dtype's stored form. */
  static of(array: TypedArray, dtype: DenseDType, shape: Shape): EagerTensor {
    return new EagerTensor({ dtype, shape }, Storage.of(array));
  }

  get isDisposed(): boolean {
    return this.#payload === null;
  }

  get payload(): Payload {
    if (this.#payload !== null) return this.#payload;
    const held = this.dtype === "resource" ? this.type.contents?.[0] : undefined;
    const [kind, type] = held ? ["variable", held] : ["tensor", this.type];
    throw new TraceFnError(
      "FAILED_PRECONDITION",
      `a ${kind} (${formatType(type)}) was used after dispose() or the end of its "using" ` +
        "block. Dispose of it later, or not at all: that is never required.",
    );
  }

  /** The bytes of a dense tensor. */
  get storage(): Storage {
    return this.payload as Storage;
  }

  override get device(): string {
    const { payload } = this;
    if (payload instanceof Cell) return payload.drawsOps ? payload.value.device : CPU;
    return (payload instanceof Storage && payload.home?.name) || CPU;
  }

  /** Whether it lies on a custom device, so that it is never taken for a constant. */
  get isOpaque(): boolean {
    const { payload } = this;
    return payload instanceof Storage && payload.home?.isCustom === true;
  }

  /** Another handle on the same values, which outlives this one's disposal. */
  alias(): EagerTensor {
    return new EagerTensor(this.type, this.payload.retain());
  }

  elements(reader: string): TypedArray {
    const { dtype } = this;
    if (!isDense(dtype)) throw invalid(`${reader} cannot read a ${dtype} tensor.`);
    return decodeElements(this.storage.view(), dtype);
  }

  override data<T extends ArrayBufferView = Float32Array>(): Promise<StatedArray<T>> {
    const { home, host } = this.storage;
    if (!home || host) return super.data<T>();
    // The caller may dispose of this handle, or assign its variable, before the bytes arrive.
    const own = this.alias();
    return home
      .fetch(own.storage)
      .then(() => own.elements("data()") as ArrayBufferView as StatedArray<T>)
      .finally(() => own.dispose());
  }

  formatValues(edge?: number): string {
    if (this.isDisposed) return "(disposed)";
    if (this.isOpaque) return this.storage.home!.format!(this.storage, edge);
    const { dtype, shape } = this.type;
    if (!isDense(dtype)) return String(this.payload);
    return formatElements(this.elements("printing"), dtype, shape, edge);
  }

  dispose(): void {
    this.#payload?.release();
    this.#payload = null;
  }
}

/** Keeps accesses to a variable behind the asynchronous calls that were made before them. */
export interface Settler {
  /** Finishes the calls that write `cell`, or that use it at all if the caller `writes` it. */
  finish(cell: Cell, writes: boolean): void;
  /** The same for a reader, without blocking. */
  afterWrites<T>(cell: Cell, read: () => Promise<StatedArray<T>>): Promise<StatedArray<T>>;
  /** `finish` for the variables of an op. */
  beforeOp(op: string, inputs: readonly EagerTensor[], attrs: Attrs): void;
}

let settler: Settler | undefined;

/** Undefined unless calls are in flight. */
export function currentSettler(): Settler | undefined {
  return settler;
}

export function setSettler(value: Settler | undefined): void {
  settler = value;
}

/** The payload of a `resource` tensor: the one mutable thing, which holds a variable's value. */
export class Cell extends Payload {
  /** False for state that all devices share: its last user must not decide where the next runs. */
  drawsOps = true;
  #value: EagerTensor;

  /** Takes ownership of `value`. */
  constructor(
    value: EagerTensor,
    readonly name: string,
    readonly trainable: boolean,
  ) {
    super();
    this.#value = value;
  }

  /** Borrowed: it is disposed of by the next `replace`. */
  get value(): EagerTensor {
    return this.#value;
  }

  /** `value`, once the asynchronous calls that write it have ended. For all but the runtime. */
  get settledValue(): EagerTensor {
    settler?.finish(this, false);
    return this.#value;
  }

  replace(value: EagerTensor): void {
    this.#value.dispose();
    this.#value = value;
  }

  protected free(): void {
    this.#value.dispose();
  }

  override toString(): string {
    return this.settledValue.formatValues();
  }
}

/** The payload of a `string` tensor. Strings serve only as messages, so no device holds them. */
export class Strings extends Payload {
  constructor(
    readonly values: readonly string[],
    /** Set where they came as bytes, which need not be text. */
    readonly bytes?: readonly Uint8Array[],
  ) {
    super();
  }

  protected free(): void {}

  override toString(): string {
    return this.values.join(" ");
  }
}
