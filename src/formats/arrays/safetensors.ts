/** safetensors: the length of a JSON header, the header, and then the elements of each tensor. */
import { byteWidth, type DenseDType } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { isPlainObject } from "../../abstract/nest.js";
import { MAX_RANK } from "../../abstract/shape.js";
import { formatType } from "../../abstract/tensor-type.js";
import { quote } from "../../proto/names.js";
import { fromText, toText } from "../../proto/wire.js";
import { damaged, fileError } from "../file-system/errors.js";
import { byteSize, partsOf, tensorOfBytes } from "../tensor-bytes.js";
import type { Source } from "./npy.js";

const CODES: Readonly<Record<DenseDType, string>> = {
  float16: "F16",
  bfloat16: "BF16",
  float32: "F32",
  float64: "F64",
  int8: "I8",
  int16: "I16",
  int32: "I32",
  int64: "I64",
  uint8: "U8",
  uint16: "U16",
  uint32: "U32",
  uint64: "U64",
  bool: "BOOL",
};
const DTYPES = new Map(Object.entries(CODES).map(([dtype, code]) => [code, dtype as DenseDType]));
const LENGTH_BYTES = 8;
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
export const METADATA_KEY = "__metadata__";

interface Entry {
  readonly name: string;
  readonly dtype: DenseDType;
  readonly shape: number[];
  readonly start: number;
  readonly end: number;
}

function isCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((item) => Number.isSafeInteger(item) && item >= 0);
}

function entryOf(path: string, name: string, value: unknown): Entry {
  const { dtype: code, shape, data_offsets: range } = isPlainObject(value) ? value : ({} as never);
  const isWhole = isCounts(shape) && shape.length <= MAX_RANK && isCounts(range);
  if (typeof code !== "string" || !isWhole || range.length !== 2) {
    throw damaged(path, `the header's entry for ${quote(name)} is corrupt.`);
  }
  const [dtype, [start, end]] = [DTYPES.get(code), range];
  if (dtype === undefined) {
    const problem = `${quote(name)} has the dtype ${quote(code)}, which tracefn lacks.`;
    throw fileError("UNIMPLEMENTED", path, `${problem} Save it as F32.`);
  }
  if (end - start === byteSize(dtype, shape)) return { name, dtype, shape, start, end };
  const claim = `${quote(name)} claims to be ${formatType({ dtype, shape })}`;
  throw damaged(path, `the header is corrupt: ${claim}, in ${end - start} bytes.`);
}

function parseHeader(path: string, bytes: Uint8Array): Record<string, unknown> {
  try {
    return JSON.parse(toText(bytes)) as Record<string, unknown>;
  } catch {
    throw damaged(path, "the safetensors header is corrupt: it is no JSON.");
  }
}

export async function readSafetensors(source: Source): Promise<Map<string, EagerTensor>> {
  const { path, size, read } = source;
  const length = Number(Buffer.from(await read(0, LENGTH_BYTES)).readBigUInt64LE());
  const base = LENGTH_BYTES + length;
  if (length > MAX_HEADER_BYTES || base > size) {
    throw damaged(path, `the file is truncated or corrupt: its header claims ${length} bytes.`);
  }
  const entries = Object.entries(parseHeader(path, await read(LENGTH_BYTES, length)))
    .filter(([name]) => name !== METADATA_KEY)
    .map(([name, value]) => entryOf(path, name, value));
  let used = 0;
  for (const { name, start, end } of entries.toSorted((a, b) => a.start - b.start)) {
    if (start === end) continue;
    if (start < used) throw damaged(path, `the header is corrupt: ${quote(name)} overlaps.`);
    if (start > used) throw damaged(path, `the header is corrupt: a gap is before ${quote(name)}.`);
    used = end;
  }
  if (base + used > size) {
    throw damaged(path, `the file is truncated: it has ${size} of ${base + used} bytes.`);
  }
  // Nothing else would show that a transfer as text has added bytes to the values.
  if (base + used < size) {
    throw damaged(
      path,
      `the file is corrupt: it has ${size} bytes, and should have ${base + used}.`,
    );
  }
  const tensors = new Map<string, EagerTensor>();
  for (const { name, dtype, shape, start, end } of entries) {
    tensors.set(name, tensorOfBytes(await read(base + start, end - start), dtype, shape));
  }
  return tensors;
}

export function* safetensorsParts(
  tensors: ReadonlyMap<string, EagerTensor>,
): Generator<Uint8Array> {
  const widthOf = ({ dtype }: EagerTensor): number => byteWidth(dtype as DenseDType);
  // With the widest elements first, every tensor is aligned.
  const sorted = [...tensors].sort(([, a], [, b]) => widthOf(b) - widthOf(a));
  let end = 0;
  const entries = sorted.map(([name, { dtype, shape, storage }]) => {
    const data_offsets = [end, (end += storage.byteLength)];
    return [name, { dtype: CODES[dtype as DenseDType], shape, data_offsets }] as const;
  });
  const text = fromText(JSON.stringify(Object.fromEntries(entries)));
  const header = Buffer.alloc(LENGTH_BYTES + 8 * Math.ceil(text.length / 8), " ");
  header.writeBigUInt64LE(BigInt(header.length - LENGTH_BYTES));
  header.set(text, LENGTH_BYTES);
  yield header;
  for (const [, tensor] of sorted) yield* partsOf(tensor);
}
