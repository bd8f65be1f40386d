/**
 * Joins tensors along the first axis, and parts them. Each part is one run of bytes, copied whole:
 * a kernel would need as many operands as there are parts, and so be compiled for each length.
 */
import { byteWidth, type DenseDType } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { allocateElements } from "../../abstract/elements.js";
import { type Shape, sizeOf } from "../../abstract/shape.js";
import { Storage, type Stretch } from "../../abstract/storage.js";

/** One tensor of `shape`, from parts of `sizeAt(i)` elements each. A missing part is zeros. */
export function joinParts(
  parts: readonly (EagerTensor | undefined)[],
  sizeAt: (index: number) => number,
  dtype: DenseDType,
  shape: Shape,
): EagerTensor {
  let end = 0;
  const stretches = parts.flatMap((part, i) => {
    const [to, length] = [end, sizeAt(i) * byteWidth(dtype)];
    end += length;
    return part ? { source: part.storage, from: 0, to, length } : [];
  });
  return new EagerTensor({ dtype, shape }, splice(sizeOf(shape) * byteWidth(dtype), stretches));
}

function splice(byteLength: number, stretches: readonly Stretch[]): Storage {
  const home = stretches.find(({ source }) => source.home)?.source.home ?? null;
  const onDevice = home?.splice(byteLength, stretches);
  if (onDevice) return onDevice;
  const whole = Storage.of(allocateElements("uint8", byteLength));
  for (const { source, from, to, length } of stretches) {
    whole.host!.set(source.view().subarray(from, from + length), to);
  }
  whole.home = home;
  return whole;
}

/** Consecutive parts of `whole` with these shapes, lent to `use`. */
export function withParts<T>(
  whole: EagerTensor,
  shapes: readonly Shape[],
  use: (parts: EagerTensor[]) => T,
): T {
  const dtype = whole.dtype as DenseDType;
  const source = whole.storage;
  // One array for all the parts is much cheaper than one for each.
  const bytes = source.home ? undefined : source.view().slice();
  let end = 0;
  const parts = shapes.map((shape) => {
    const [from, length] = [end, sizeOf(shape) * byteWidth(dtype)];
    end += length;
    const part = bytes
      ? Storage.of(bytes.subarray(from, end))
      : splice(length, [{ source, from, to: 0, length }]);
    return new EagerTensor({ dtype, shape }, part);
  });
  const result = use(parts);
  for (const part of parts) part.dispose();
  return result;
}
