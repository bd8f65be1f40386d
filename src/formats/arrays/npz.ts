/** NumPy's format for several arrays: a zip archive of .npy files. */
import type * as Zip from "@zip.js/zip.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { TraceFnError } from "../../abstract/errors.js";
import { quote } from "../../proto/names.js";
import { load } from "../../proto/wire.js";
import { damaged, fileError } from "../file-system/errors.js";
import { npyParts, readNpy, type Source } from "./npy.js";

const { Reader, Uint8ArrayWriter, ZipReader, ZipWriter } = load("@zip.js/zip.js") as typeof Zip;

/** The best that deflate can do. */
const MAX_EXPANSION = 1032;
/** So that equal arrays give equal files. */
const DATE = new Date(1980, 0, 1);

class SourceReader extends Reader<Source> {
  constructor(private readonly source: Source) {
    super(source);
    this.size = source.size;
  }

  override readUint8Array(offset: number, length: number): Promise<Uint8Array> {
    return this.source.read(offset, Math.max(0, Math.min(length, this.size - offset)));
  }
}

async function readMember(archive: Source, entry: Zip.FileEntry): Promise<EagerTensor> {
  const { filename, uncompressedSize, compressedSize } = entry;
  const path = `${archive.path} (${filename})`;
  if (compressedSize > archive.size || uncompressedSize > MAX_EXPANSION * compressedSize) {
    throw damaged(path, `the archive is corrupt: this member claims ${uncompressedSize} bytes.`);
  }
  const checks = { checkSignature: true, checkOverlappingEntry: true };
  const bytes = await entry.getData(new Uint8ArrayWriter(), checks);
  const read: Source["read"] = async (offset, length) => bytes.subarray(offset, offset + length);
  return readNpy({ path, size: bytes.length, read });
}

/** What a Mac adds to an archive. */
const isClutter = (name: string): boolean => /^__MACOSX\/|(^|\/)\.DS_Store$/.test(name);

export async function readNpz(source: Source): Promise<Map<string, EagerTensor>> {
  const tensors = new Map<string, EagerTensor>();
  try {
    const archive = new ZipReader(new SourceReader(source), { useWebWorkers: false });
    for (const entry of await archive.getEntries()) {
      if (entry.directory || isClutter(entry.filename)) continue;
      if (!entry.filename.endsWith(".npy")) {
        const problem = `this zip archive holds ${quote(entry.filename)}, so it is no .npz file.`;
        throw fileError("INVALID_ARGUMENT", source.path, `${problem} Use numpy.savez().`);
      }
      tensors.set(entry.filename.slice(0, -".npy".length), await readMember(source, entry));
    }
    return tensors;
  } catch (error) {
    if (error instanceof TraceFnError) throw error;
    const cause = (error as Error).message.replace(/^Invalid CRC32$/, "a checksum is wrong");
    throw damaged(source.path, `the archive is truncated or corrupt: ${quote(cause)}.`);
  }
}

function streamOf(parts: Iterator<Uint8Array>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    pull(controller): void {
      const { done, value } = parts.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
}

/** Uncompressed, as `numpy.savez` writes it. */
export async function* npzParts(
  tensors: ReadonlyMap<string, EagerTensor>,
): AsyncGenerator<Uint8Array> {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const reader = readable.getReader();
  const options = { useWebWorkers: false, level: 0, lastModDate: DATE, extendedTimestamp: false };
  const archive = new ZipWriter(writable, options);
  const fill = async (): Promise<void> => {
    for (const [name, tensor] of tensors)
      await archive.add(`${name}.npy`, streamOf(npyParts(tensor)));
    await archive.close();
  };
  const filled = fill();
  filled.catch(() => reader.cancel()).catch(() => {});
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    await filled;
  } finally {
    await reader.cancel();
  }
}
