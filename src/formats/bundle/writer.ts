/** Writes a tensor bundle, so that whenever it is cut off a whole one is there: old or new. */
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { writeDType, writeShape } from "../../proto/type-proto.js";
import { fromText } from "../../proto/wire.js";
import { fileError } from "../file-system/errors.js";
import * as files from "../file-system/files.js";
import { basename, dirname, join } from "../file-system/path.js";
import { withDraft, writeParts } from "../file-system/replace.js";
import { partsOf } from "../tensor-bytes.js";
import { keyOf } from "./bytes.js";
import { crc32c, masked } from "./crc32c.js";
import { BundleReader } from "./reader.js";
import {
  BUNDLE_VERSION,
  bundleSchema,
  HEADER_KEY,
  indexPath,
  SHARD_SUFFIX,
  shardPath,
} from "./schema.js";
import { encodeStrings } from "./strings.js";
import { isTable, type TableEntry, writeTable } from "./table.js";

/** Dense tensors by name. Bytes stand for a scalar string. */
export type BundleContent = ReadonlyMap<string, EagerTensor | Uint8Array>;

/** Writes the one shard, and gives the entries of the index. */
async function writeShard(path: string, content: BundleContent): Promise<TableEntry[]> {
  const entries: TableEntry[] = [];
  function* parts(): Generator<Uint8Array> {
    let offset = 0;
    for (const [name, value] of content) {
      const text = "type" in value ? undefined : encodeStrings([value]);
      const { dtype, shape } =
        "type" in value ? value.type : ({ dtype: "string", shape: [] } as const);
      let [size, crc] = [0, 0];
      for (const part of text ? [text.bytes] : partsOf(value as EagerTensor)) {
        [size, crc] = [size + part.length, text?.crc ?? crc32c(part, crc)];
        yield part;
      }
      const type = { dtype: writeDType(dtype), shape: writeShape(shape) };
      const entry = { ...type, offset, size, crc32c: masked(crc) };
      entries.push([keyOf(fromText(name)), bundleSchema.encode("BundleEntry", entry)]);
      offset += size;
    }
  }
  await writeParts(path, parts());
  return entries;
}

function encodeIndex(entries: readonly TableEntry[], shardCount: number): Uint8Array {
  const header = { num_shards: shardCount, version: { producer: BUNDLE_VERSION } };
  return writeTable([[HEADER_KEY, bundleSchema.encode("BundleHeader", header)], ...entries]);
}

/** For a prefix that nobody reads yet. */
export async function writeBundle(prefix: string, content: BundleContent): Promise<void> {
  const entries = await writeShard(shardPath(prefix, 0, 1), content);
  await files.write(indexPath(prefix), encodeIndex(entries, 1));
}

/** Zero if there is no bundle, or none worth keeping. */
async function shardCountAt(prefix: string): Promise<number> {
  const path = indexPath(prefix);
  if (!(await files.stat(path))) return 0;
  const reader = await BundleReader.open(prefix).catch(() => undefined);
  if (reader) return reader.shardCount;
  if ((await shardsAt(prefix)).length > 0 || isTable(await files.readFile(path))) return 0;
  const problem = "this file is no part of a checkpoint, so it stays. Choose another path.";
  throw fileError("ALREADY_EXISTS", path, problem);
}

async function shardsAt(prefix: string): Promise<string[]> {
  const isShard = (name: string): boolean =>
    SHARD_SUFFIX.test(name) && name.replace(SHARD_SUFFIX, "") === basename(prefix);
  return (await files.list(dirname(prefix))).filter(isShard);
}

/**
 * Only one file can be replaced in one step, and that is the index. The number of shards that it
 * gives is part of their names, so with a second, empty shard the new data can lie beside the old.
 */
export function replaceBundle(prefix: string, content: BundleContent): Promise<void> {
  return withDraft(prefix, async (folder) => {
    const oldCount = await shardCountAt(prefix);
    const [data, index] = [join(folder, "data"), join(folder, "index")];
    const entries = await writeShard(data, content);
    const commit = async (shard: string, count: number): Promise<void> => {
      await files.write(index, encodeIndex(entries, count));
      if (count === 2) await files.write(shardPath(prefix, 1, 2), new Uint8Array());
      await files.rename(shard, shardPath(prefix, 0, count));
      await files.rename(index, indexPath(prefix));
      const suffix = basename(shardPath(prefix, 0, count)).slice(-"-of-00000".length);
      for (const name of await shardsAt(prefix)) {
        if (!name.endsWith(suffix)) await files.remove(join(dirname(prefix), name));
      }
    };
    if (oldCount !== 1) return commit(data, 1);
    await commit(data, 2);
    // The save is done. Where files can have two names, it also gets the usual ones back.
    await files
      .link(shardPath(prefix, 0, 2), data)
      .then(() => commit(data, 1))
      .catch(() => {});
  });
}
