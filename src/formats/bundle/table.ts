/**
 * The sorted table that a bundle's index is, in LevelDB's layout: blocks of entries, a block that
 * locates those, and a footer that locates that one.
 */
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type * as Snappy from "hysnappy";
import { bytesOf, Cursor, fixed32, keyOf, Malformed, varint } from "./bytes.js";
import { crc32c, masked } from "./crc32c.js";

let snappy: typeof Snappy;

/** Comes before `readTable`. An `await` at the top level would make Rollup split the library. */
export async function loadSnappy(): Promise<void> {
  // By its path, since Deno resolves no package's name for a script that is outside any project.
  snappy ??= await import(pathToFileURL(createRequire(import.meta.url).resolve("hysnappy")).href);
}

export type TableEntry = readonly [key: string, value: Uint8Array];

const MAGIC = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
const FOOTER_BYTES = 48;
const BLOCK_BYTES = 2 ** 18;
const [UNCOMPRESSED, SNAPPY] = [0, 1];
/** Snappy's best is a copy of 64 bytes in 3. */
const MAX_EXPANSION = 22;
/** Keys share their beginnings, so a small file could stand for a great deal of text. */
const MAX_KEY_BYTES = 2 ** 28;

export function isTable(file: Uint8Array): boolean {
  return file.length >= FOOTER_BYTES && keyOf(file.subarray(-MAGIC.length)) === MAGIC;
}

function uncompress(block: Uint8Array, kind: number): Uint8Array {
  if (kind === UNCOMPRESSED) return block;
  const length = new Cursor(block).varint();
  try {
    if (kind === SNAPPY && length <= MAX_EXPANSION * block.length) {
      return snappy.snappyUncompress(block, length);
    }
  } catch {
    // It is refused below.
  }
  throw new Malformed("a block cannot be uncompressed");
}

class TableReader {
  #keyBytes = 0;
  /** Blocks lie in the order of their keys, so none is read twice. */
  #endOfData = 0;

  constructor(private readonly file: Uint8Array) {}

  read(): TableEntry[] {
    if (!isTable(this.file)) throw new Malformed("it is cut short, or of another kind");
    const footer = new Cursor(this.file, this.file.length - FOOTER_BYTES);
    this.#block(footer.varint(), footer.varint()); // The meta index, which is empty.
    return this.#block(footer.varint(), footer.varint()).flatMap(([, location]) => {
      const handle = new Cursor(location);
      const [offset, size] = [handle.varint(), handle.varint()];
      if (offset < this.#endOfData) throw new Malformed("its blocks overlap");
      this.#endOfData = offset + size;
      return this.#block(offset, size);
    });
  }

  #block(offset: number, size: number): TableEntry[] {
    const stored = new Cursor(this.file, offset);
    const checked = stored.take(size + 1);
    if (masked(crc32c(checked)) !== stored.fixed32()) throw new Malformed("a checksum is wrong");
    const bytes = uncompress(checked.subarray(0, size), checked[size]);
    // The block ends with the offsets of its whole keys, which only a search needs.
    const end = bytes.length - 4 * (1 + new Cursor(bytes, bytes.length - 4).fixed32());
    if (end < 0) throw new Malformed("a length is wrong");
    const cursor = new Cursor(bytes.subarray(0, end));
    const entries: TableEntry[] = [];
    for (let key = ""; cursor.position < end;) {
      const [shared, own, valueBytes] = [cursor.varint(), cursor.varint(), cursor.varint()];
      if (shared > key.length) throw new Malformed("a length is wrong");
      key = key.slice(0, shared) + keyOf(cursor.take(own));
      if ((this.#keyBytes += key.length) > MAX_KEY_BYTES) throw new Malformed("its names are huge");
      entries.push([key, cursor.take(valueBytes)]);
    }
    return entries;
  }
}

export function readTable(file: Uint8Array): TableEntry[] {
  return new TableReader(file).read();
}

/** Every key is written whole, and so is a point where a search can start. */
function encodeBlock(entries: readonly TableEntry[]): Uint8Array {
  const records = entries.map(([key, value]) =>
    Buffer.concat([varint(0), varint(key.length), varint(value.length), bytesOf(key), value]),
  );
  const starts = [0];
  for (const { length } of records.slice(0, -1)) starts.push(starts.at(-1)! + length);
  return Buffer.concat([...records, ...starts.map(fixed32), fixed32(starts.length)]);
}

export function writeTable(entries: readonly TableEntry[]): Uint8Array {
  const parts: Uint8Array[] = [];
  let offset = 0;
  const addBlock = (block: readonly TableEntry[]): Uint8Array => {
    const [bytes, kind] = [encodeBlock(block), Uint8Array.of(UNCOMPRESSED)];
    const location = Buffer.concat([varint(offset), varint(bytes.length)]);
    parts.push(bytes, kind, fixed32(masked(crc32c(kind, crc32c(bytes)))));
    offset += bytes.length + 5;
    return location;
  };

  const index: TableEntry[] = [];
  const sorted = entries.toSorted(([a], [b]) => (a < b ? -1 : 1));
  let [first, size] = [0, 0];
  sorted.forEach(([key, value], i) => {
    size += key.length + value.length;
    if (size < BLOCK_BYTES && i + 1 < sorted.length) return;
    index.push([key, addBlock(sorted.slice(first, i + 1))]);
    [first, size] = [i + 1, 0];
  });
  const footer = Buffer.concat([addBlock([]), addBlock(index)], FOOTER_BYTES - MAGIC.length);
  return Buffer.concat([...parts, footer, bytesOf(MAGIC)]);
}
