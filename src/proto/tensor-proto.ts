/** Tensors to and from `TensorProto`. */
import type * as Protobuf from "protobufjs";
import { MutableTensor } from "../abstract/context.js";
import { byteWidth, type DenseDType, isDense, type TypedArray } from "../abstract/dtype.js";
import { EagerTensor, Strings } from "../abstract/eager-tensor.js";
import { allocateElements } from "../abstract/elements.js";
import { describeValue, invalid, unimplemented } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { formatShape, isKnown, type Shape, sizeOf } from "../abstract/shape.js";
import { formatType } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { identity } from "../ops/array/identity.js";
import type { Draft, TensorProto } from "./schema.js";
import { readDType, readShape, writeDType, writeShape } from "./type-proto.js";
import { type Bytes, decode, encode, fromText, load, toBigInt, toBytes, toText } from "./wire.js";

/** Protobuf's limit on a message. A short list of values must not stand for more than that. */
export const MAX_BYTES = 2 ** 31 - 1;
const MAX_STRINGS = 2 ** 24;
/** Strings count for more than their size, since a full JavaScript heap ends the process. */
const STRING_WEIGHT = 64;

export function bytesOfStrings({ values, bytes }: Strings): Uint8Array[] {
  return bytes?.slice() ?? values.map(fromText);
}

export function checkMessageSize(bytes: Uint8Array): Uint8Array {
  if (bytes.length <= MAX_BYTES) return bytes;
  throw invalid(
    `the graph takes ${bytes.length} bytes, but protobuf allows less than 2 GiB. ` +
      "Pass the largest tensors as arguments, or save() them as variables.",
  );
}

/** The draft borrows the tensor's bytes, so encode it before any op runs. */
export function writeTensor(tensor: EagerTensor): Draft<TensorProto> {
  const { type, payload } = tensor;
  const head = { dtype: writeDType(type.dtype), tensor_shape: writeShape(type.shape) };
  if (payload instanceof Strings) return { ...head, string_val: bytesOfStrings(payload) };
  if (!isDense(type.dtype)) {
    throw unimplemented(
      `a ${type.dtype} tensor cannot be written as a constant. ` +
        "Write the tensors that it holds, or build it inside the function.",
    );
  }
  checkSize(type.dtype, type.shape);
  return { ...head, tensor_content: tensor.storage.view() };
}

export function readTensor(proto: TensorProto): EagerTensor {
  const dtype = readDType(proto.dtype);
  const shape = readShape(proto.tensor_shape);
  if (!isKnown(shape)) throw invalid(`a tensor cannot have the shape ${formatShape(shape)}.`);
  if (dtype === "string") return new EagerTensor({ dtype, shape }, readStrings(proto, shape));
  if (!isDense(dtype)) throw unimplemented(`tracefn cannot read a ${dtype} constant.`);
  checkSize(dtype, shape);
  const read = proto.tensor_content.length > 0 ? readContent : readList;
  return EagerTensor.of(read(proto, dtype, shape), dtype, shape);
}

function checkSize(dtype: DenseDType, shape: Shape): void {
  const bytes = sizeOf(shape) * byteWidth(dtype);
  if (bytes <= MAX_BYTES) return;
  const type = formatType({ dtype, shape });
  throw invalid(`${type} takes ${bytes} bytes, but a TensorProto holds less than 2 GiB.`);
}

function readContent(proto: TensorProto, dtype: DenseDType, shape: Shape): TypedArray {
  const content = proto.tensor_content;
  const needed = sizeOf(shape) * byteWidth(dtype);
  if (content.length !== needed) {
    const type = formatType({ dtype, shape });
    throw invalid(`${type} takes ${needed} bytes, but tensor_content has ${content.length}.`);
  }
  const array = allocateElements(dtype, sizeOf(shape));
  // Kernels rely on a bool being 0 or 1.
  new Uint8Array(array.buffer).set(dtype === "bool" ? content.map(Math.sign) : content);
  return array;
}

function listOf(proto: TensorProto, dtype: DenseDType): readonly (number | bigint)[] {
  switch (dtype) {
    case "float32":
      return proto.float_val;
    case "float64":
      return proto.double_val;
    case "float16":
    case "bfloat16":
      return proto.half_val;
    case "int64":
      return proto.int64_val.map(toBigInt);
    case "uint64":
      return proto.uint64_val.map(toBigInt);
    case "uint32":
      return proto.uint32_val;
    case "bool":
      return proto.bool_val.map(Number);
    default:
      return proto.int_val;
  }
}

function checkListLength(length: number, shape: Shape): void {
  if (length <= sizeOf(shape)) return;
  throw invalid(
    `the shape ${formatShape(shape)} holds ${sizeOf(shape)} values, but ${length} are listed.`,
  );
}

/** A short list repeats its last value, and an empty one means zeros. */
function readList(proto: TensorProto, dtype: DenseDType, shape: Shape): TypedArray {
  const values = listOf(proto, dtype);
  checkListLength(values.length, shape);
  const array = allocateElements(dtype, sizeOf(shape));
  array.set(values as never);
  if (values.length > 0) array.fill(values.at(-1) as never, values.length);
  return array;
}

function readStrings({ string_val, tensor_content }: TensorProto, shape: Shape): Strings {
  const length = sizeOf(shape);
  if (length > MAX_STRINGS) throw invalid(`${length} strings are too many for one tensor.`);
  if (tensor_content.length > 0) return new Strings(splitStrings(tensor_content, length));
  checkListLength(string_val.length, shape);
  const filled = <T>(listed: T[], blank: T): T[] =>
    Array.from({ length }, (_, i) => listed[i] ?? listed.at(-1) ?? blank);
  const bytes = string_val.map((each) => Uint8Array.from(each));
  return new Strings(filled(bytes.map(toText), ""), filled(bytes, new Uint8Array()));
}

/** The length of each string as a varint, and then all their bytes. */
function splitStrings(content: Uint8Array, count: number): string[] {
  const reader = new (load("protobufjs") as typeof Protobuf).Reader(content);
  const lengths: number[] = [];
  try {
    while (lengths.length < count) lengths.push(reader.uint32());
  } catch {
    // It is refused below.
  }
  let at = reader.pos;
  if (lengths.length < count || lengths.reduce((a, b) => a + b, at) !== content.length) {
    throw invalid(`the ${content.length} bytes of tensor_content are not ${count} strings.`);
  }
  return lengths.map((length) => toText(content.subarray(at, (at += length))));
}

export function listedCount(proto: TensorProto): number {
  const lists = Object.values(proto).filter((field) => Array.isArray(field));
  return Math.max(0, ...lists.map(({ length }) => length));
}

/** The memory that reading takes for values which the message only asks to repeat. */
export function repeatedBytes(proto: TensorProto): number {
  const [dtype, shape] = [readDType(proto.dtype), readShape(proto.tensor_shape)];
  if (proto.tensor_content.length > 0 || !isKnown(shape)) return 0;
  const width = isDense(dtype) ? byteWidth(dtype) : STRING_WEIGHT;
  return Math.max(0, sizeOf(shape) - listedCount(proto)) * width;
}

/** The bytes of a `TensorProto` that holds a tensor, or a variable's value now. */
export const tensorToProto = api("tensorToProto", "tensor", (tensor: Tensor): Uint8Array => {
  if (!(tensor instanceof Tensor)) throw invalid(`${describeValue(tensor)} is not a tensor.`);
  const value = tensor instanceof MutableTensor ? identity(tensor) : tensor;
  if (value instanceof EagerTensor) return encode("Tensor", writeTensor(value));
  throw invalid(
    `a symbolic tensor (${formatType(value.type)}) has no value to write. ` +
      "Return it from the traced function, and write it outside.",
  );
});

/** The tensor that the bytes of a `TensorProto` hold. */
export const tensorFromProto = api("tensorFromProto", "bytes", (bytes: Bytes): Tensor => {
  const proto = decode("Tensor", toBytes(bytes));
  if (proto && proto.dtype !== 0) return readTensor(proto);
  throw invalid(
    `these ${bytes.byteLength} bytes are no TensorProto, or one that is cut short. ` +
      "Pass what tensorToProto() or TensorFlow's tf.io.serialize_tensor() gives.",
  );
});
