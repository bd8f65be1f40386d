/** Dtypes and shapes as TensorFlow encodes them. */
import type { DType } from "../abstract/dtype.js";
import { invalid, unimplemented } from "../abstract/errors.js";
import { checkShape, MAX_RANK, type PartialShape } from "../abstract/shape.js";
import { type Draft, REF_OFFSET, type ShapeProto } from "./schema.js";
import { toBigInt } from "./wire.js";

const DTYPE_NUMBERS: Readonly<Record<DType, number>> = {
  float32: 1,
  float64: 2,
  int32: 3,
  uint8: 4,
  int16: 5,
  int8: 6,
  string: 7,
  int64: 9,
  bool: 10,
  bfloat16: 14,
  uint16: 17,
  float16: 19,
  resource: 20,
  variant: 21,
  uint32: 22,
  uint64: 23,
};
const DTYPES = new Map(Object.entries(DTYPE_NUMBERS).map(([name, n]) => [n, name as DType]));
const FOREIGN_DTYPES = new Map([
  [8, "complex64"],
  [11, "qint8"],
  [12, "quint8"],
  [13, "qint32"],
  [15, "qint16"],
  [16, "quint16"],
  [18, "complex128"],
  [24, "float8_e5m2"],
  [25, "float8_e4m3fn"],
  [29, "int4"],
  [30, "uint4"],
]);

export function writeDType(dtype: DType): number {
  return DTYPE_NUMBERS[dtype];
}

export function readDType(number: number): DType {
  const dtype = DTYPES.get(number) ?? DTYPES.get(number - REF_OFFSET);
  if (dtype) return dtype;
  const foreign = FOREIGN_DTYPES.get(number);
  if (foreign) throw unimplemented(`tracefn has no ${foreign} tensors. Use another dtype.`);
  throw invalid(number === 0 ? "a dtype is missing." : `${number} is not the number of a dtype.`);
}

export function writeShape(shape: PartialShape): Draft<ShapeProto> {
  if (shape === null) return { unknown_rank: true };
  return { dim: shape.map((size) => ({ size: size ?? -1 })) };
}

/** An absent message is an empty one, which is the shape of a scalar. */
export function readShape(proto: ShapeProto | null): PartialShape {
  if (proto === null) return [];
  if (proto.unknown_rank) return null;
  if (proto.dim.length > MAX_RANK) throw invalid(`rank ${proto.dim.length} is over ${MAX_RANK}.`);
  const sizes = proto.dim.map(({ size }) => Number(toBigInt(size)));
  const shape = sizes.map((size) => (size === -1 ? null : size));
  checkShape(shape);
  return shape;
}
