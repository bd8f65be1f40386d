/** Loads and stores, which convert between the stored form of a dtype and its form in lanes. */
import { byteWidth, type DenseDType } from "../../abstract/dtype.js";
import {
  eachVector,
  extractLane,
  fromLanes,
  scalarType,
  signOf,
  type Vectors,
  vectorType,
} from "./lanes.js";

function loadScalar(dtype: DenseDType, address: string): string {
  const bits = 8 * byteWidth(dtype);
  const instruction = bits < 32 ? `i32.load${bits}_${signOf(dtype)}` : `${scalarType(dtype)}.load`;
  return `(${instruction} ${address})`;
}

function toMasks(dtype: DenseDType, vectors: string[]): string[] {
  return dtype === "bool" ? [`(i32x4.ne ${vectors[0]} (v128.const i32x4 0 0 0 0))`] : vectors;
}

function fromMasks(dtype: DenseDType, vectors: Vectors): Vectors {
  return dtype === "bool" ? [`(i32x4.neg ${vectors[0]})`] : vectors;
}

/** One element, in every lane. */
export function loadSplat(dtype: DenseDType, address: string): string[] {
  const bits = 8 * byteWidth(dtype);
  const splat =
    bits < 32
      ? `(${vectorType(dtype)}.splat ${loadScalar(dtype, address)})`
      : `(v128.load${bits}_splat ${address})`;
  return toMasks(
    dtype,
    eachVector(dtype, () => splat),
  );
}

/** Four elements from anywhere. */
export function loadLanes(dtype: DenseDType, addressOf: (lane: number) => string): string[] {
  return toMasks(
    dtype,
    fromLanes(dtype, (lane) => loadScalar(dtype, addressOf(lane))),
  );
}

/** Four consecutive elements, which start `offset` bytes after `address`. */
export function loadRun(dtype: DenseDType, address: string, offset = 0): string[] {
  const sign = signOf(dtype);
  switch (byteWidth(dtype)) {
    case 1: {
      const bytes = `(v128.load32_zero offset=${offset} ${address})`;
      const shorts = `(i16x8.extend_low_i8x16_${sign} ${bytes})`;
      return toMasks(dtype, [`(i32x4.extend_low_i16x8_${sign} ${shorts})`]);
    }
    case 2:
      return [`(v128.load16x4_${sign} offset=${offset} ${address})`];
    default:
      return eachVector(dtype, (part) => `(v128.load offset=${offset + 16 * part} ${address})`);
  }
}

export function storeLane(
  dtype: DenseDType,
  address: string,
  vectors: Vectors,
  lane: number,
): string {
  const bits = 8 * byteWidth(dtype);
  const instruction = bits < 32 ? `i32.store${bits}` : `${scalarType(dtype)}.store`;
  return `(${instruction} ${address} ${extractLane(fromMasks(dtype, vectors), dtype, lane)})`;
}

export function storeRun(dtype: DenseDType, address: string, vectors: Vectors, offset = 0): string {
  const width = byteWidth(dtype);
  if (width >= 4) {
    const store = (vector: string, part: number): string =>
      `(v128.store offset=${offset + 16 * part} ${address} ${vector})`;
    return vectors.map(store).join("\n");
  }
  const [vector] = fromMasks(dtype, vectors);
  const lowBytes = Array.from(
    { length: 16 },
    (_, i) => (4 * Math.floor(i / width) + (i % width)) % 16,
  );
  const packed = `(i8x16.shuffle ${lowBytes.join(" ")} ${vector} ${vector})`;
  return `(v128.store${32 * width}_lane offset=${offset} 0 ${address} ${packed})`;
}
