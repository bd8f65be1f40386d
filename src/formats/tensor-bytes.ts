/** Dense tensors to and from the bytes that files hold, without a second copy of a large one. */
import { currentContext } from "../abstract/context.js";
import { byteWidth, type DenseDType } from "../abstract/dtype.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { type Shape, sizeOf } from "../abstract/shape.js";
import { PART_BYTES } from "./file-system/replace.js";

/**
 * Tensors up to this size go to their device as they are read. Left for the first call to move, all
 * of a model's would be held twice at once.
 */
const MAX_MOVED_BYTES = 2 ** 26;

export function byteSize(dtype: DenseDType, shape: Shape): number {
  return sizeOf(shape) * byteWidth(dtype);
}

/** Takes ownership of `bytes`. */
export function tensorOfBytes(
  bytes: Uint8Array,
  dtype: DenseDType,
  shape: Shape,
  { isBigEndian = false } = {},
): EagerTensor {
  const width = byteWidth(dtype);
  const aligned = bytes.byteOffset % width === 0 ? bytes : new Uint8Array(bytes);
  if (isBigEndian && width > 1) {
    const buffer = Buffer.from(aligned.buffer, aligned.byteOffset, aligned.length);
    buffer[`swap${(8 * width) as 16 | 32 | 64}`]();
  }
  // Kernels rely on a bool being 0 or 1.
  if (dtype === "bool") for (let i = 0; i < aligned.length; i++) aligned[i] = aligned[i] && 1;
  if (aligned.length > MAX_MOVED_BYTES) return EagerTensor.of(aligned, dtype, shape);
  return new EagerTensor({ dtype, shape }, currentContext().store(aligned));
}

/** Each part is a copy, made when it is asked for, since a device may move the bytes meanwhile. */
export function* partsOf(tensor: EagerTensor): Generator<Uint8Array> {
  for (let at = 0; at < tensor.storage.byteLength; at += PART_BYTES) {
    yield new Uint8Array(tensor.storage.view().subarray(at, at + PART_BYTES));
  }
}
