/** A partitioned variable is stored as boxes of it, each under a key of its own. */
import { type Shape, sizeOf, stridesOf } from "../../abstract/shape.js";
import { toBigInt } from "../../proto/wire.js";
import { Malformed } from "./bytes.js";
import type { SliceProto } from "./schema.js";

const WHOLE_AXIS = -1;
const MAX_SLICES = 2 ** 13;

export interface Slice {
  readonly key: string;
  readonly start: readonly number[];
  readonly shape: Shape;
}

export function isSliceKey(key: string): boolean {
  return key.startsWith("\0");
}

/** TensorFlow's "ordered code": as many leading one bits as there are bytes. */
function signedCode(value: number): string {
  if (value === WHOLE_AXIS) return "\x7f";
  let length = 1;
  while (value >= 2 ** (7 * length - 1)) length++;
  const code = BigInt(value) | (((1n << BigInt(length)) - 1n) << BigInt(7 * length));
  return Buffer.from(code.toString(16), "hex").toString("latin1");
}

function sliceOf(key: string, whole: Shape, { extent }: SliceProto): Slice {
  const start = extent.map((axis) => Number(toBigInt(axis.start)));
  const lengths = extent.map((axis) =>
    axis.has_length ? Number(toBigInt(axis.length)) : WHOLE_AXIS,
  );
  const shape = lengths.map((length, axis) => (length === WHOLE_AXIS ? whole[axis] : length));
  const fits = (size: number, axis: number): boolean =>
    start[axis] >= 0 && shape[axis] >= 0 && start[axis] + shape[axis] <= size;
  if (extent.length !== whole.length || !whole.every(fits)) {
    throw new Malformed("a slice lies outside it");
  }
  const name = key.replace(/[\0\xff]/g, (byte) => (byte === "\0" ? "\0\xff" : "\xff\0"));
  const rank = whole.length === 0 ? "\0" : `\x01${String.fromCharCode(whole.length)}`;
  const box = lengths.map((length, axis) => signedCode(start[axis]) + signedCode(length));
  return { key: `\0${name}\0\x01${rank}${box.join("")}`, start, shape };
}

function overlap(a: Slice, b: Slice): boolean {
  return a.start.every(
    (start, axis) =>
      Math.max(start, b.start[axis]) <
      Math.min(start + a.shape[axis], b.start[axis] + b.shape[axis]),
  );
}

/** The slices of the tensor at `key`, which must hold each element once. */
export function slicesOf(key: string, whole: Shape, protos: readonly SliceProto[]): Slice[] {
  if (protos.length > MAX_SLICES) throw new Malformed(`it has over ${MAX_SLICES} slices`);
  const slices = protos.map((proto) => sliceOf(key, whole, proto));
  const total = slices.reduce((sum, { shape }) => sum + sizeOf(shape), 0);
  const overlaps = (a: Slice, i: number): boolean => slices.some((b, j) => j < i && overlap(a, b));
  if (total === sizeOf(whole) && !slices.some(overlaps)) return slices;
  throw new Malformed("its slices do not add up to it");
}

/** Copies a slice's bytes to their place among those of the whole. */
export function place(slice: Slice, bytes: Uint8Array, whole: Shape, target: Uint8Array): void {
  if (bytes.length === 0) return;
  const width = bytes.length / sizeOf(slice.shape);
  const strides = stridesOf(whole);
  // From the last partial axis on, elements are neighbours in both.
  const last = Math.max(
    0,
    slice.shape.findLastIndex((size, axis) => size !== whole[axis]),
  );
  const run = width * sizeOf(slice.shape.slice(last));
  const origin = slice.start.reduce((sum, start, axis) => sum + start * strides[axis], 0);
  for (let row = 0; row * run < bytes.length; row++) {
    let at = origin;
    for (let axis = last - 1, rest = row; axis >= 0; axis--) {
      at += (rest % slice.shape[axis]) * strides[axis];
      rest = Math.floor(rest / slice.shape[axis]);
    }
    target.set(bytes.subarray(row * run, (row + 1) * run), at * width);
  }
}
