/**
 * Joins tensors along the first axis, and parts them. Each part is one run of bytes, copied whole:
 * a kernel would need as many operands as there are parts, and so be compiled for each length.
 */
import { byteWidth, type DenseDType } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { allocateElements } from "../../abstract/elements.js";
import { type Shape, sizeOf } from "../../abstract/shape.js";
import { Storage } from "../../abstract/storage.js";

/** One tensor of `shape`, from parts of `sizeAt(i)` elements each. A missing part is zeros. */
export function joinParts(
  parts: readonly (EagerTensor | undefined)[],
  sizeAt: (index: number) => number,
  dtype: DenseDType,
  shape: Shape,
): EagerTensor {
  const whole = EagerTensor.of(allocateElements(dtype, sizeOf(shape)), dtype, shape);
  const bytes = whole.storage.view();
  let offset = 0;
  parts.forEach((part, i) => {
    if (part) bytes.set(part.storage.view(), offset);
    offset += sizeAt(i) * byteWidth(dtype);
  });
  return whole;
}

/** Consecutive parts of `whole` with these shapes, lent to `use`. */
export function withParts<T>(
  whole: EagerTensor,
  shapes: readonly Shape[],
  use: (parts: EagerTensor[]) => T,
): T {
  const dtype = whole.dtype as DenseDType;
  const bytes = whole.storage.view().slice();
  let offset = 0;
  const parts = shapes.map((shape) => {
    const part = bytes.subarray(offset, (offset += sizeOf(shape) * byteWidth(dtype)));
    return new EagerTensor({ dtype, shape }, Storage.of(part));
  });
  const result = use(parts);
  for (const part of parts) part.dispose();
  return result;
}
