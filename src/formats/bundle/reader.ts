/** Reads a tensor bundle: `PREFIX.index`, and from `PREFIX.data-…` one tensor at a time. */
import { isDense } from "../../abstract/dtype.js";
import { type ConcreteType, EagerTensor, Strings } from "../../abstract/eager-tensor.js";
import { allocateElements } from "../../abstract/elements.js";
import { TraceFnError } from "../../abstract/errors.js";
import { isKnown, sizeOf } from "../../abstract/shape.js";
import { formatType, sameType } from "../../abstract/tensor-type.js";
import { quote } from "../../proto/names.js";
import type { Int64 } from "../../proto/schema.js";
import { readDType, readShape, writeDType } from "../../proto/type-proto.js";
import { fromText, toBigInt, toText } from "../../proto/wire.js";
import { damaged, fileError } from "../file-system/errors.js";
import { readFile, readRange, refusePointer, stat } from "../file-system/files.js";
import { PART_BYTES } from "../file-system/replace.js";
import { byteSize, tensorOfBytes } from "../tensor-bytes.js";
import { bytesOf, keyOf, Malformed } from "./bytes.js";
import { crc32c, masked } from "./crc32c.js";
import {
  BUNDLE_VERSION,
  bundleSchema,
  type EntryProto,
  HEADER_KEY,
  indexPath,
  shardPath,
} from "./schema.js";
import { isSliceKey, place, slicesOf } from "./slices.js";
import { decodeStrings } from "./strings.js";
import { loadSnappy, readTable } from "./table.js";

const MAX_INDEX_BYTES = 2 ** 28;
const MAX_SHARDS = 99_999;
/** Their checksums are not those of their stored bytes. */
const UNSUMMED_DTYPES = [writeDType("string"), writeDType("variant")];

const toNumber = (value: Int64): number => Number(toBigInt(value));

export class BundleReader {
  readonly shardCount: number;
  readonly #isBigEndian: boolean;
  readonly #entries = new Map<string, EntryProto>();
  /** The least size of each shard that has not been checked yet. */
  readonly #uncheckedShards = new Map<number, number>();

  static async open(prefix: string): Promise<BundleReader> {
    await loadSnappy();
    const index = await readFile(indexPath(prefix), MAX_INDEX_BYTES);
    try {
      return new BundleReader(prefix, index);
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      throw damaged(indexPath(prefix), `this is no whole checkpoint index: ${error.message}.`);
    }
  }

  private constructor(
    readonly prefix: string,
    index: Uint8Array,
  ) {
    const [first, ...rest] = readTable(index);
    const header = first?.[0] === HEADER_KEY && bundleSchema.decode("BundleHeader", first[1]);
    if (!header || header.num_shards > MAX_SHARDS) throw new Malformed("its header is wrong");
    const { min_consumer = 0, bad_consumers } = header.version ?? {};
    if (min_consumer > BUNDLE_VERSION || bad_consumers?.includes(BUNDLE_VERSION)) {
      const problem = "the checkpoint is of a newer format than tracefn knows. Update tracefn.";
      throw fileError("UNIMPLEMENTED", indexPath(prefix), problem);
    }
    this.shardCount = header.num_shards;
    this.#isBigEndian = header.big_endian;
    for (const [key, value] of rest) {
      const entry = bundleSchema.decode("BundleEntry", value);
      if (entry === undefined) throw new Malformed("an entry is unreadable");
      this.#entries.set(key, entry);
    }
    this.#measureShards();
  }

  /** Tensors may not overlap, so a bundle never stands for more bytes than its files have. */
  #measureShards(): void {
    const ranges = [...this.#entries.values()]
      .filter(({ slices, size }) => slices.length === 0 && toNumber(size) !== 0)
      .map((entry) => [entry.shard_id, toNumber(entry.offset), toNumber(entry.size)]);
    for (const [shard, offset, size] of ranges.sort((a, b) => a[1] - b[1])) {
      const end = this.#uncheckedShards.get(shard) ?? 0;
      if (shard < 0 || shard >= this.shardCount || size < 0 || offset < end) {
        throw new Malformed("the place of a tensor is wrong");
      }
      this.#uncheckedShards.set(shard, offset + size);
    }
  }

  /** In the order of their bytes. */
  get names(): string[] {
    const keys = [...this.#entries.keys()].filter((key) => !isSliceKey(key));
    return keys.map((key) => toText(bytesOf(key)));
  }

  has(name: string): boolean {
    return this.#entries.has(keyOf(fromText(name)));
  }

  /** It reads no shard. */
  typeOf(name: string): ConcreteType {
    const entry = this.#entryOf(name);
    try {
      return typeOfEntry(entry);
    } catch (error) {
      throw this.#explain(error, name, indexPath(this.prefix));
    }
  }

  async read(name: string): Promise<EagerTensor> {
    const { dtype, shape } = this.typeOf(name);
    if (dtype === "string") {
      const strings = await this.readStrings(name);
      return new EagerTensor({ dtype, shape }, new Strings(strings.map(toText)));
    }
    if (!isDense(dtype)) {
      const problem = `${quote(name)} is a ${dtype} tensor, which tracefn cannot read.`;
      throw fileError("UNIMPLEMENTED", indexPath(this.prefix), problem);
    }
    try {
      const bytes = await this.#readDense(name, byteSize(dtype, shape));
      return tensorOfBytes(bytes, dtype, shape, { isBigEndian: this.#isBigEndian });
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      throw this.#explain(error, name, indexPath(this.prefix));
    }
  }

  /** The bytes of each element of a string tensor. */
  async readStrings(name: string): Promise<Uint8Array[]> {
    const [entry, { dtype, shape }] = [this.#entryOf(name), this.typeOf(name)];
    const bytes = await this.#readStored(entry);
    try {
      if (dtype !== "string" || entry.slices.length > 0) throw new Malformed("it is no text");
      const { strings, crc } = decodeStrings(bytes, sizeOf(shape));
      if (masked(crc) !== entry.crc32c) throw new Malformed("its checksum is wrong");
      return strings;
    } catch (error) {
      throw this.#explain(error, name, this.#pathOf(entry.shard_id));
    }
  }

  /** Fails if the checksum of a dense tensor is wrong. It holds only a part of it at a time. */
  async verify(name: string): Promise<void> {
    const entry = this.#entryOf(name);
    if (entry.slices.length > 0 || UNSUMMED_DTYPES.includes(entry.dtype)) return;
    await this.#checkShard(entry.shard_id);
    const [path, start] = [this.#pathOf(entry.shard_id), toNumber(entry.offset)];
    let crc = 0;
    for (let at = 0, size = toNumber(entry.size); at < size; at += PART_BYTES) {
      crc = crc32c(await readRange(path, start + at, Math.min(PART_BYTES, size - at)), crc);
    }
    if (masked(crc) !== entry.crc32c)
      throw damaged(path, `the checksum of ${quote(name)} is wrong.`);
  }

  /** Fails if any shard is missing or cut short. Reading checks only the shards that it needs. */
  async checkShards(): Promise<void> {
    for (const shard of [...this.#uncheckedShards.keys()]) await this.#checkShard(shard);
  }

  async #readDense(name: string, size: number): Promise<Uint8Array> {
    const [entry, type] = [this.#entryOf(name), this.typeOf(name)];
    const checkSize = (stored: EntryProto, needed: number): void => {
      if (toNumber(stored.size) === needed) return;
      throw new Malformed(`it claims to be ${formatType(type)}, in ${toNumber(stored.size)} bytes`);
    };
    if (entry.slices.length === 0) {
      checkSize(entry, size);
      return this.#readChecked(name, entry);
    }
    const slices = slicesOf(keyOf(fromText(name)), type.shape, entry.slices);
    for (const { key, shape } of slices) {
      const part = this.#entries.get(key);
      if (!part || part.slices.length > 0 || !sameType(typeOfEntry(part), { ...type, shape })) {
        throw new Malformed("a slice of it is missing");
      }
      checkSize(part, size && (size / sizeOf(type.shape)) * sizeOf(shape));
      await this.#checkShard(part.shard_id);
    }
    const whole = allocateElements("uint8", size) as Uint8Array;
    for (const slice of slices) {
      place(slice, await this.#readChecked(name, this.#entries.get(slice.key)!), type.shape, whole);
    }
    return whole;
  }

  async #readChecked(name: string, entry: EntryProto): Promise<Uint8Array> {
    const bytes = await this.#readStored(entry);
    if (masked(crc32c(bytes)) === entry.crc32c) return bytes;
    throw damaged(this.#pathOf(entry.shard_id), `the checksum of ${quote(name)} is wrong.`);
  }

  async #readStored({ shard_id, offset, size, slices }: EntryProto): Promise<Uint8Array> {
    await this.#checkShard(shard_id);
    const length = slices.length > 0 ? 0 : toNumber(size);
    return readRange(this.#pathOf(shard_id), toNumber(offset), length);
  }

  async #checkShard(shard: number): Promise<void> {
    const [needed, path] = [this.#uncheckedShards.get(shard), this.#pathOf(shard)];
    if (needed === undefined) return;
    const status = await stat(path);
    if (status === undefined) {
      const problem = "this shard is missing. Copy all the .data files along with the .index file.";
      throw fileError("NOT_FOUND", path, problem);
    }
    // A pointer may be longer than a small shard.
    await refusePointer(path);
    if (status.size < needed) {
      throw damaged(path, `the file is truncated: it has ${status.size} of ${needed} bytes.`);
    }
    this.#uncheckedShards.delete(shard);
  }

  #pathOf(shard: number): string {
    return shardPath(this.prefix, shard, this.shardCount);
  }

  #entryOf(name: string): EntryProto {
    const entry = this.#entries.get(keyOf(fromText(name)));
    if (entry) return entry;
    const problem = `it has no tensor ${quote(name)}. Are these the variables of another model?`;
    throw fileError("NOT_FOUND", indexPath(this.prefix), problem);
  }

  #explain(error: unknown, name: string, path: string): unknown {
    if (error instanceof Malformed) {
      return damaged(path, `the tensor ${quote(name)} is corrupt: ${error.message}.`);
    }
    if (!(error instanceof TraceFnError)) return error;
    return fileError(error.code, path, `in the tensor ${quote(name)}: ${error.reason}`);
  }
}

function typeOfEntry(entry: EntryProto): ConcreteType {
  const shape = readShape(entry.shape);
  if (!isKnown(shape)) throw new Malformed("its shape is unknown");
  return { dtype: readDType(entry.dtype), shape };
}
