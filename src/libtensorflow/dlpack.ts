/** Tensors to and from other libraries in this process, as the address of a `DLManagedTensor`. */
import { currentContext } from "../abstract/context.js";
import { currentScope } from "../abstract/device-scope.js";
import {
  byteWidth,
  DENSE,
  type DenseDType,
  isDense,
  isFloat,
  isUnsigned,
} from "../abstract/dtype.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { describeValue, invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { checkShape, formatShape, MAX_RANK, type Shape, sizeOf } from "../abstract/shape.js";
import { Tensor } from "../abstract/tensor.js";
import { Variable } from "../ops/state/variable.js";
import { engineNamed } from "../runtime/engine.js";
import type { Pointer } from "./c-api.js";
import type { NativeDevice } from "./device.js";
import { NativeEngine } from "./engine.js";
import { koffi } from "./ffi.js";
import { DEFAULT_DEVICE, localSession, nativeEngineNamed } from "./provider.js";
import { residency } from "./room.js";
import type { Session } from "./session.js";

/** Where the fields of a `DLManagedTensor` lie. */
// prettier-ignore
const AT = {
  data: 0, deviceType: 8, deviceId: 12, rank: 16, code: 20, bits: 21, lanes: 22, shape: 24,
  strides: 32, byteOffset: 40, deleter: 56, end: 64,
};
const [DL_CPU, DL_CUDA, DL_CUDA_HOST] = [1, 2, 3];

/** koffi keeps every type that it is told of. */
let deleterType: ReturnType<ReturnType<typeof koffi>["proto"]> | undefined;

function typeCodeOf(dtype: DenseDType): number {
  if (dtype === "bool") return 6;
  if (dtype === "bfloat16") return 4;
  return isFloat(dtype) ? 2 : Number(isUnsigned(dtype));
}

/** The device of this process that has that name, or else the default one. */
function localDevice(name = DEFAULT_DEVICE): NativeDevice {
  const engine = engineNamed(name);
  const isLocal = engine instanceof NativeEngine && engine.device().session === localSession();
  return (isLocal ? engine : nativeEngineNamed(DEFAULT_DEVICE)).device();
}

/**
 * The address of a new `DLManagedTensor` that shares the tensor's memory in TensorFlow. Its
 * receiver must not write to the elements, and must call its deleter once.
 */
export const toDLPack = api("toDLPack", "tensor", (tensor: Tensor): bigint => {
  const value = tensor instanceof Variable ? currentContext().readVariable(tensor) : tensor;
  if (!(value instanceof EagerTensor) || !isDense(value.dtype)) {
    const found = value instanceof Tensor ? `a ${value}` : describeValue(value);
    throw invalid(`it takes a tensor that has numbers or bools, not ${found}.`);
  }
  const device = localDevice(value.device);
  const { c, status } = device.session;
  residency.beginRun();
  return status.check(c.TFE_HandleToDLPack(device.roomOf(value).tensor, status.pointer));
});

function integersAt(session: Session, address: Pointer, count: number): number[] {
  return Array.from(new BigInt64Array(session.bytesAt(address, 8 * count).buffer), Number);
}

/** The stride of an axis with one element is never used, so it may be anything. */
function checkStrides(shape: Shape, strides: readonly number[]): void {
  const isCompact = (size: number, i: number): boolean =>
    size === 1 || strides[i] === sizeOf(shape.slice(i + 1));
  if (sizeOf(shape) === 0 || shape.every(isCompact)) return;
  throw invalid(
    `the strides ${formatShape(strides)} are not row-major for the shape ${formatShape(shape)}. ` +
      "Make the tensor contiguous first.",
  );
}

function readType(session: Session, fields: DataView): { dtype: DenseDType; shape: Shape } {
  const [code, bits] = [fields.getUint8(AT.code), fields.getUint8(AT.bits)];
  const lanes = fields.getUint16(AT.lanes, true);
  const dtype = DENSE.find((x) => typeCodeOf(x) === code && 8 * byteWidth(x) === bits);
  if (dtype === undefined || lanes !== 1) {
    throw invalid(`no dtype has DLPack's type code ${code} with ${lanes} × ${bits} bits.`);
  }
  const rank = fields.getInt32(AT.rank, true);
  const [sizes, strides] = [AT.shape, AT.strides].map((at) => fields.getBigUint64(at, true));
  if (rank < 0 || rank > MAX_RANK || (rank > 0 && !sizes)) throw invalid("the shape is invalid.");
  const shape = integersAt(session, sizes, rank);
  checkShape(shape);
  if (strides) checkStrides(shape, integersAt(session, strides, rank));
  return { dtype, shape };
}

/**
 * Takes over the `DLManagedTensor` at that address, and calls its deleter once. One that it refuses
 * stays the caller's.
 */
export const fromDLPack = api("fromDLPack", "address", (address: bigint): Tensor => {
  if (typeof address !== "bigint" || address <= 0n) {
    throw invalid(
      `it takes a DLManagedTensor's address as a bigint, not ${describeValue(address)}.`,
    );
  }
  const session = localSession();
  const { c, status } = session;
  const fields = new DataView(session.bytesAt(address, AT.end).buffer);
  const type = readType(session, fields);
  const [kind, index] = [AT.deviceType, AT.deviceId].map((at) => fields.getInt32(at, true));
  const offset = fields.getBigUint64(AT.byteOffset, true);
  if (kind === DL_CUDA && offset === 0n) {
    const device = nativeEngineNamed(`/device:GPU:${index}`).device();
    const handle = c.TFE_HandleFromDLPack(address, status.pointer, session.context);
    return device.adopt(status.check(handle), type);
  }
  if (kind !== DL_CPU && kind !== DL_CUDA_HOST)
    throw invalid("it must lie on the CPU, or on a CUDA GPU without an offset.");

  // TensorFlow aborts on memory that is not aligned as its own is, so the elements are copied.
  const [data, length] = [
    fields.getBigUint64(AT.data, true),
    sizeOf(type.shape) * byteWidth(type.dtype),
  ];
  if (!data && length > 0) throw invalid("its data is a null pointer.");
  const bytes = session.bytesAt(data + offset, length);
  const deleter = fields.getBigUint64(AT.deleter, true);
  if (deleter) koffi().call(deleter, (deleterType ??= koffi().proto("void", ["void *"])), address);
  const engine = engineNamed(localDevice(currentScope()?.device).name);
  return new EagerTensor(
    type,
    engine.store(type.dtype === "bool" ? bytes.map(Math.sign) : bytes, true),
  );
});
