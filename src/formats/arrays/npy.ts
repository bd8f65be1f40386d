/** NumPy's format for one array: a header in Python's syntax, and then the elements. */
import { byteWidth, DENSE, type DenseDType, isFloat, isUnsigned } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { MAX_RANK } from "../../abstract/shape.js";
import { formatType } from "../../abstract/tensor-type.js";
import { transpose } from "../../ops/functions.js";
import { quote } from "../../proto/names.js";
import { bytesOf, keyOf } from "../bundle/bytes.js";
import { damaged, fileError } from "../file-system/errors.js";
import { byteSize, partsOf, tensorOfBytes } from "../tensor-bytes.js";

export const NPY_MAGIC = "\x93NUMPY";
const LAST_VERSION = 3;
const ALIGNMENT = 64;
const MAX_HEADER_BYTES = 2 ** 16;

function codeOf(dtype: DenseDType): string {
  const kind = dtype === "bool" ? "b" : isFloat(dtype) ? "f" : isUnsigned(dtype) ? "u" : "i";
  return kind + byteWidth(dtype);
}

const DTYPES = new Map(DENSE.filter((x) => x !== "bfloat16").map((x) => [codeOf(x), x]));
const FOREIGN_KINDS = new Map([
  ["O", "pickled Python objects"],
  ["U", "strings"],
  ["S", "strings"],
  ["c", "complex numbers"],
]);

/** Bytes that are read by range. */
export interface Source {
  /** For messages. */
  readonly path: string;
  readonly size: number;
  read(offset: number, length: number): Promise<Uint8Array>;
}

function dtypeOf(path: string, description: string | undefined): DenseDType {
  const code = description?.replace(/^[<>|=]/, "");
  const dtype = DTYPES.get(code ?? "");
  if (dtype) return dtype;
  const held = code ? (FOREIGN_KINDS.get(code[0]) ?? `the dtype ${quote(code)}`) : "records";
  const remedy = 'Save plain numbers, as with array.astype("float32").';
  throw fileError("UNIMPLEMENTED", path, `it holds ${held}, which tracefn cannot read. ${remedy}`);
}

async function readHeader({ path, size, read }: Source): Promise<{ text: string; end: number }> {
  const head = Buffer.from(await read(0, Math.min(size, MAX_HEADER_BYTES)));
  if (!keyOf(head).startsWith(NPY_MAGIC)) {
    throw fileError("INVALID_ARGUMENT", path, "this is no .npy file. Write it with numpy.save().");
  }
  const version = head[NPY_MAGIC.length];
  if (version > LAST_VERSION) {
    throw fileError(
      "UNIMPLEMENTED",
      path,
      `tracefn does not know version ${version} of .npy files.`,
    );
  }
  const start = version === 1 ? 10 : 12;
  const end = head.length < start ? Infinity : start + head.readUIntLE(8, start - 8);
  if (end > head.length) throw damaged(path, "the .npy header is truncated or corrupt.");
  return { text: keyOf(head.subarray(start, end)), end };
}

export async function readNpy(source: Source): Promise<EagerTensor> {
  const { path, size } = source;
  const { text, end } = await readHeader(source);
  const field = (key: string, value: RegExp): string | undefined =>
    new RegExp(`["']${key}["']\\s*:\\s*${value.source}`).exec(text)?.[1];
  const order = field("fortran_order", /(True|False)/);
  const sizes = field("shape", /(\([\d,\sL]*\))/);
  const shape = sizes?.match(/\d+/g)?.map(Number) ?? [];
  if (!order || !sizes || !shape.every(Number.isSafeInteger) || shape.length > MAX_RANK) {
    throw damaged(path, "the .npy header is corrupt.");
  }
  const description = field("descr", /["']([^"']*)["']/);
  const dtype = dtypeOf(path, description);
  const needed = byteSize(dtype, shape);
  if (end + needed > size) {
    const claim = `${formatType({ dtype, shape })} takes ${needed} bytes`;
    throw damaged(path, `the file is truncated or corrupt: ${claim}, but it has ${size - end}.`);
  }
  const [bytes, isBigEndian] = [await source.read(end, needed), description!.startsWith(">")];
  if (order === "False" || shape.length < 2)
    return tensorOfBytes(bytes, dtype, shape, { isBigEndian });
  const reversed = tensorOfBytes(bytes, dtype, shape.toReversed(), { isBigEndian });
  const tensor = transpose(reversed) as EagerTensor;
  reversed.dispose();
  return tensor;
}

function headerOf({ type: { dtype, shape } }: EagerTensor): Uint8Array {
  const code = codeOf(dtype as DenseDType);
  const description = (code.endsWith("1") ? "|" : "<") + code;
  const sizes = shape.length === 1 ? `${shape[0]},` : shape.join(", ");
  const text = `{'descr': '${description}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const start = `${NPY_MAGIC}\x01\0\0\0${text}`;
  const header = bytesOf(
    `${start.padEnd(ALIGNMENT * Math.ceil((start.length + 1) / ALIGNMENT) - 1)}\n`,
  );
  header.writeUInt16LE(header.length - 10, 8);
  return header;
}

export function checkFitsNumPy(path: string, { dtype }: EagerTensor): void {
  if (dtype !== "bfloat16") return;
  const problem = 'NumPy has no bfloat16. Use cast("float32"), or a .safetensors file.';
  throw fileError("INVALID_ARGUMENT", path, problem);
}

export function* npyParts(tensor: EagerTensor): Generator<Uint8Array> {
  yield headerOf(tensor);
  yield* partsOf(tensor);
}
