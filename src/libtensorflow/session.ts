/** One of TensorFlow's eager contexts, in terms of its own handles. */
import type { AttrValue } from "../abstract/attrs.js";
import type { ConcreteType } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { type Shape, sizeOf } from "../abstract/shape.js";
import type { AttrKind } from "../ops/core/attr.js";
import { writeAttr } from "../proto/attr-proto.js";
import type { AttrEntries, Draft } from "../proto/schema.js";
import { writeDType } from "../proto/type-proto.js";
import type { CApi, Pointer } from "./c-api.js";
import { library } from "./library.js";
import { messages } from "./messages.js";
import { applySettings } from "./settings.js";
import { Status } from "./status.js";

/** An op or a function, ready to be executed. */
export interface Callable {
  readonly name: string;
  readonly attrs: readonly (readonly [name: string, proto: Uint8Array])[];
  readonly resultCount: number;
  /**
   * Whether TensorFlow is to put a function of its own around it. Only such a one runs on the
   * calling thread, and the trip to another costs more than a small function does.
   */
  readonly isWrapped?: boolean;
}

export function attrEntry(key: string, kind: AttrKind, value: AttrValue): Draft<AttrEntries>[0] {
  return {
    key,
    value: writeAttr({ kind, isList: Array.isArray(value) && kind !== "shape" }, value),
  };
}

export function callable(name: string, attrs: Draft<AttrEntries>, resultCount: number): Callable {
  const encoded = attrs.map(({ key, value }) => [key!, messages.encode("Attr", value!)] as const);
  return { name, attrs: encoded, resultCount };
}

/** The size of a `TF_TString`. */
const STRING_BYTES = 24;

function stringsAt(data: Pointer, length: number): Pointer[] {
  return Array.from({ length }, (_, i) => data + BigInt(i * STRING_BYTES));
}

export class Session {
  readonly c: CApi = library().c;
  readonly status = new Status(this.c);
  /** Set while ops are only queued, so that a cancellation can reach them. */
  cancellation: Pointer | undefined;
  /** How long a collective waits for its other members. Zero is for ever. */
  collectiveSeconds = 0;
  /** Set if there is no other, so that no call need have its name parsed. */
  onlyDevice: string | undefined;
  /** Where the latest op ran, for messages. */
  lastDevice: string | undefined;
  #context: Pointer | undefined;
  #wraps: boolean | undefined;
  // koffi is slow to pass a typed array that is new, so these two serve every call.
  #results = new BigUint64Array(16);
  readonly #resultCount = new Int32Array(1);

  constructor() {
    const { c, status } = this;
    const settings = applySettings(c);
    const [options, config] = [c.TFE_NewContextOptions(), messages.encode("Config", settings)];
    status.check(c.TFE_ContextOptionsSetConfig(options, config, config.length, status.pointer));
    this.#context = status.check(c.TFE_NewContext(options, status.pointer));
    c.TFE_DeleteContextOptions(options);
    c.TFE_ContextSetSoftDevicePlacement(
      this.context,
      settings.allow_soft_placement!,
      status.pointer,
    );
  }

  get isOpen(): boolean {
    return this.#context !== undefined;
  }

  get context(): Pointer {
    if (this.#context !== undefined) return this.#context;
    const reason = "this tensor was lost when its cluster was closed or TensorFlow was reset.";
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }

  /** Refuses all further use. The context itself stays, unless the caller deletes it. */
  close(): void {
    this.#context = undefined;
  }

  deviceNames(): string[] {
    const { c, status } = this;
    const list = status.check(c.TFE_ContextListDevices(this.context, status.pointer));
    const nameAt = (_: unknown, i: number): string => c.TF_DeviceListName(list, i, status.pointer);
    const names = Array.from({ length: c.TF_DeviceListCount(list) }, nameAt);
    c.TF_DeleteDeviceList(list);
    return names;
  }

  /** Borrows the inputs, and gives new handles. */
  execute(
    { name, attrs, resultCount, isWrapped = false }: Callable,
    device: string,
    inputs: readonly Pointer[],
  ): Pointer[] {
    const { c, status, cancellation } = this;
    const { pointer } = status;
    this.lastDevice = device;
    if (isWrapped !== this.#wraps) {
      c.TFE_ContextSetRunEagerOpAsFunction(this.context, (this.#wraps = isWrapped), pointer);
    }
    const op = status.check(c.TFE_NewOp(this.context, name, pointer));
    try {
      if (device !== this.onlyDevice) status.check(c.TFE_OpSetDevice(op, device, pointer));
      for (const [key, proto] of attrs) {
        status.check(c.TFE_OpSetAttrValueProto(op, key, proto, proto.length, pointer));
      }
      // Only the first op of a kind can be refused an input, and then its execution fails too.
      for (const input of inputs) c.TFE_OpAddInput(op, input, pointer);
      if (cancellation) c.TFE_OpSetCancellationManager(op, cancellation, pointer);
      if (resultCount > this.#results.length) this.#results = new BigUint64Array(resultCount);
      this.#resultCount[0] = resultCount;
      status.check(c.TFE_Execute(op, this.#results, this.#resultCount, pointer));
    } finally {
      c.TFE_DeleteOp(op);
    }
    const results: Pointer[] = [];
    for (let i = 0; i < resultCount; i++) results.push(this.#results[i]);
    return results;
  }

  release(handle: Pointer): void {
    if (this.isOpen) this.c.TFE_DeleteTensorHandle(handle);
  }

  shapeOf(handle: Pointer): Shape {
    const { c, status } = this;
    const length = status.check(c.TFE_TensorHandleNumDims(handle, status.pointer));
    return Array.from({ length }, (_, i) => c.TFE_TensorHandleDim(handle, i, status.pointer));
  }

  /** A handle on a copy of the bytes, in this process's memory. */
  upload(bytes: Uint8Array, type: ConcreteType): Pointer {
    return this.#allocate(type, bytes.length, (data) => {
      if (bytes.length > 0) this.c.memcpy(data, bytes, bytes.length);
    });
  }

  /** A tensor from the C API never frees its strings, so TensorFlow gets to make a copy that does. */
  uploadStrings(strings: readonly Uint8Array[], type: ConcreteType): Pointer {
    const { c } = this;
    let items: Pointer[] = [];
    const handle = this.#allocate(type, strings.length * STRING_BYTES, (data) => {
      items = stringsAt(data, strings.length);
      items.forEach((item, i) => {
        c.TF_StringInit(item);
        c.TF_StringCopy(item, strings[i], strings[i].length);
      });
    });
    try {
      return this.execute(callable("DeepCopy", [], 1), "", [handle])[0];
    } finally {
      for (const item of items) c.TF_StringDealloc(item);
      this.release(handle);
    }
  }

  copyTo(device: string, handle: Pointer): Pointer {
    const { c, status, context } = this;
    return status.check(c.TFE_TensorHandleCopyToDevice(handle, context, device, status.pointer));
  }

  download(handle: Pointer): Uint8Array {
    const { c } = this;
    return this.#resolve(handle, (tensor) =>
      this.bytesAt(c.TF_TensorData(tensor), c.TF_TensorByteSize(tensor)),
    );
  }

  downloadStrings(handle: Pointer, shape: Shape): Uint8Array[] {
    const { c } = this;
    return this.#resolve(handle, (tensor) =>
      stringsAt(c.TF_TensorData(tensor), sizeOf(shape)).map((item) =>
        this.bytesAt(c.TF_StringGetDataPointer(item), c.TF_StringGetSize(item)),
      ),
    );
  }

  /** A copy of native memory. */
  bytesAt(address: Pointer, length: number): Uint8Array {
    const bytes = new Uint8Array(length);
    if (length > 0) this.c.memcpy(bytes, address, length);
    return bytes;
  }

  #allocate(
    { dtype, shape }: ConcreteType,
    length: number,
    fill: (data: Pointer) => void,
  ): Pointer {
    const { c, status } = this;
    const sizes = BigInt64Array.from(shape, BigInt);
    const tensor = c.TF_AllocateTensor(writeDType(dtype), sizes, sizes.length, length);
    const data = tensor && c.TF_TensorData(tensor);
    try {
      if (!tensor || (!data && length > 0)) {
        throw new TraceFnError("RESOURCE_EXHAUSTED", `TensorFlow has no room for ${length} bytes.`);
      }
      fill(data);
      return status.check(c.TFE_NewTensorHandle(tensor, status.pointer));
    } finally {
      c.TF_DeleteTensor(tensor);
    }
  }

  #resolve<T>(handle: Pointer, read: (tensor: Pointer) => T): T {
    const { c, status } = this;
    void this.context;
    const tensor = status.check(c.TFE_TensorHandleResolve(handle, status.pointer));
    try {
      return read(tensor);
    } finally {
      c.TF_DeleteTensor(tensor);
    }
  }
}
