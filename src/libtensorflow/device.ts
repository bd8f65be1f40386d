/** One of TensorFlow's devices as a home for tensors: from tracefn's tensors to handles and back. */
import { byteWidth, isDense } from "../abstract/dtype.js";
import { type ConcreteType, EagerTensor, Strings } from "../abstract/eager-tensor.js";
import { unimplemented } from "../abstract/errors.js";
import { idOf } from "../abstract/identity.js";
import { isKnown, sameShape, sizeOf } from "../abstract/shape.js";
import { type Home, Storage } from "../abstract/storage.js";
import { type TensorType, typeKey } from "../abstract/tensor-type.js";
import { bytesOfStrings } from "../proto/tensor-proto.js";
import { toText } from "../proto/wire.js";
import type { Pointer } from "./c-api.js";
import { Opaque, type Place, residency, type Room } from "./room.js";
import type { Session } from "./session.js";

function isSameType(a: ConcreteType, b: ConcreteType): boolean {
  return a === b || (a.dtype === b.dtype && sameShape(a.shape, b.shape));
}

export class NativeDevice implements Home, Place {
  constructor(
    readonly session: Session,
    /** What tensors report. */
    readonly name: string,
    readonly fullName: string,
    readonly isHost: boolean,
  ) {}

  /** Results are complete when a call returns, so there is nothing to wait for but the copy. */
  async fetch(storage: Storage): Promise<void> {
    storage.view();
  }

  splice(): undefined {}

  /** The tensor's storage, or its copy on this device, which it keeps for the next time and lends. */
  bring({ storage, type }: EagerTensor): Storage {
    if (storage.home === this) return storage;
    return storage.derived(this, () => this.#copy(storage, type));
  }

  /** It stays filled until the next run begins. */
  roomOf(tensor: EagerTensor): Room {
    const storage = this.bring(tensor);
    const room = this.#filled(storage, tensor.type);
    if (isSameType(room.type, tensor.type)) return room;
    // Tensors of several shapes may share a storage, but a handle has just one.
    const key = `${idOf(this)} ${typeKey(tensor.type)}`;
    const reshaped = storage.derived(key, () => this.#copy(storage, tensor.type));
    return this.#filled(reshaped, tensor.type);
  }

  /** Gives a handle that is lent, or that it adds to `temporaries` for the caller to release. */
  handleOf(tensor: EagerTensor, temporaries: Pointer[]): Pointer {
    const { payload, dtype } = tensor;
    if (payload instanceof Storage) return this.roomOf(tensor).tensor;
    if (payload instanceof Opaque && payload.session === this.session) return payload.handle;
    if (!(payload instanceof Strings)) {
      throw unimplemented(`this ${dtype} tensor belongs to another device, and cannot be copied.`);
    }
    temporaries.push(this.session.uploadStrings(bytesOfStrings(payload), tensor.type));
    return temporaries.at(-1)!;
  }

  /** Takes over a handle. TensorFlow is asked only for what `expected` leaves open. */
  adopt(handle: Pointer, { dtype, shape: known }: TensorType): EagerTensor {
    const { session } = this;
    const type = { dtype, shape: isKnown(known) ? known : session.shapeOf(handle) };
    if (isDense(dtype)) return new EagerTensor(type, this.storageFor(type, handle));
    if (dtype !== "string") return new EagerTensor(type, new Opaque(session, handle));
    try {
      const bytes = session.downloadStrings(handle, type.shape);
      return new EagerTensor(type, new Strings(bytes.map(toText), bytes));
    } finally {
      session.release(handle);
    }
  }

  /** Takes over a handle on a dense value, or on a variable that holds one. */
  storageFor(type: ConcreteType, tensor?: Pointer, variable?: Pointer): Storage {
    const storage = residency.create(sizeOf(type.shape) * byteWidth(type.dtype as never));
    residency.roomOf(storage).fill(this, type, tensor, variable);
    storage.home = this;
    return storage;
  }

  #filled(storage: Storage, type: ConcreteType): Room {
    if (residency.holds(storage)) {
      residency.keep(storage);
      return residency.roomOf(storage);
    }
    const handle = this.#upload(storage.view(), type);
    return residency.roomOf(storage).fill(this, type, handle);
  }

  #copy(storage: Storage, type: ConcreteType): Storage {
    const source = residency.holds(storage) ? residency.roomOf(storage) : undefined;
    // The bytes in JavaScript outlast a worker.
    const isDirect =
      source?.place.session === this.session &&
      isSameType(source.type, type) &&
      (source.place.isHost || storage.host === null);
    const handle = isDirect
      ? this.session.copyTo(this.fullName, source.tensor)
      : this.#upload(storage.view(), type);
    return this.storageFor(type, handle);
  }

  #upload(bytes: Uint8Array, type: ConcreteType): Pointer {
    const local = this.session.upload(bytes, type);
    if (this.isHost) return local;
    try {
      return this.session.copyTo(this.fullName, local);
    } finally {
      this.session.release(local);
    }
  }
}
