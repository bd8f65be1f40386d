/** Read-only files on a web server, behind a cache of blocks. */
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type * as Lru from "lru-cache";
import { allocateElements } from "../../abstract/elements.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { endOfRange, fileError, systemError } from "./errors.js";
import type { FileStatus, FileSystem } from "./file-system.js";
import { type Reply, requestRange } from "./http-request.js";

/** The settings of a file system for `http:` or `https:`. */
export interface HttpOptions {
  /** Sent with every request. */
  headers?: Readonly<Record<string, string>>;
  /** The size of the cache. The default is 64 MiB. */
  cacheBytes?: number;
  /** The least that a request asks for. The default is 1 MiB. */
  blockBytes?: number;
  /** How long a block is kept. The default is a minute. */
  maxAgeMs?: number;
  /** How long the server may be silent. The default is 30 seconds. */
  timeoutMs?: number;
}

const DEFAULTS = { cacheBytes: 2 ** 26, blockBytes: 2 ** 20, maxAgeMs: 60_000, timeoutMs: 30_000 };
const MAX_BLOCKS_A_REQUEST = 8;
const MAX_FILES = 1024;

/** One state of a file. Blocks belong to a state, so those of two are never mixed. */
interface Version extends FileStatus {
  readonly id: number;
  readonly validator: string | undefined;
  /** A server without ranges sends the file as one block. */
  readonly blockBytes: number;
}

function settingsOf(options: HttpOptions): Required<HttpOptions> {
  const settings = { ...DEFAULTS, headers: options.headers ?? {} };
  for (const key of Object.keys(DEFAULTS) as (keyof typeof DEFAULTS)[]) {
    settings[key] = options[key] ?? DEFAULTS[key];
    if (Number.isSafeInteger(settings[key]) && settings[key] > 0) continue;
    throw invalid(`${key} must be a positive integer, but is ${describeValue(options[key])}.`);
  }
  return settings;
}

export async function openHttp(options: HttpOptions = {}): Promise<FileSystem> {
  // The `require` of vitest's sandbox picks the ES build, and then cannot load it.
  const lru = await import(pathToFileURL(createRequire(import.meta.url).resolve("lru-cache")).href);
  return new HttpFileSystem(options, lru);
}

class HttpFileSystem implements FileSystem {
  readonly #settings: Required<HttpOptions>;
  readonly #versions: Lru.LRUCache<string, Version>;
  readonly #blocks: Lru.LRUCache<string, Uint8Array>;
  #nextId = 0;

  constructor(options: HttpOptions, { LRUCache }: typeof Lru) {
    this.#settings = settingsOf(options);
    const { cacheBytes, maxAgeMs } = this.#settings;
    const expiry = { ttl: maxAgeMs, ttlResolution: 0 };
    this.#versions = new LRUCache({ ...expiry, max: MAX_FILES });
    this.#blocks = new LRUCache({
      ...expiry,
      ttlAutopurge: true,
      maxSize: cacheBytes,
      // A whole file stays even if it is too large, or each of its tensors would fetch it again.
      sizeCalculation: ({ length }) => Math.max(1, Math.min(length, Math.floor(cacheBytes / 2))),
    });
  }

  /** Asks the server whether the file has changed, if the server can tell. */
  async stat(url: string): Promise<FileStatus | undefined> {
    const known = this.#versions.get(url);
    const version = known && !known.validator ? known : await this.#open(url, known);
    return version && { isDirectory: version.isDirectory, size: version.size };
  }

  async read(url: string, offset = 0, length = Infinity): Promise<Uint8Array> {
    const version = this.#versions.get(url) ?? (await this.#open(url));
    if (version === undefined) throw systemError("ENOENT", url);
    const { id, size, blockBytes } = version;
    const end = endOfRange(url, offset, length, size);
    const bytes = allocateElements("uint8", end - offset) as Uint8Array;
    for (let at = offset; at < end;) {
      const index = Math.floor(at / blockBytes);
      const held =
        this.#blocks.get(`${id}:${index}`) ?? (await this.#fetch(url, version, index, end));
      const part = held.subarray(at - index * blockBytes, end - index * blockBytes);
      bytes.set(part, at - offset);
      at += part.length;
    }
    return bytes;
  }

  /** Learns what is at `url` by asking for its first block. */
  #open(url: string, known?: Version): Promise<Version | undefined> {
    const { blockBytes } = this.#settings;
    return requestRange(url, [0, blockBytes], this.#settings, async (reply) => {
      if (reply && known && isOf(reply, known)) return known;
      this.#versions.delete(url);
      if (reply === undefined) return undefined;
      const body = await reply.body();
      const version = {
        id: this.#nextId++,
        validator: reply.validator,
        isDirectory: reply.isDirectory,
        size: reply.size ?? body.length,
        blockBytes: reply.size === undefined ? Math.max(1, body.length) : blockBytes,
      };
      this.#keep(url, version, [0, Math.min(version.blockBytes, version.size)], body);
      this.#versions.set(url, version);
      return version;
    });
  }

  /** Block `first`, and those after it that are missing too and start before `limit`. */
  #fetch(url: string, version: Version, first: number, limit: number): Promise<Uint8Array> {
    const { id, size, blockBytes } = version;
    const isWanted = (index: number): boolean =>
      index * blockBytes < limit && !this.#blocks.has(`${id}:${index}`);
    let next = first + 1;
    while (next - first < MAX_BLOCKS_A_REQUEST && isWanted(next)) next++;
    const range = [first * blockBytes, Math.min(next * blockBytes, size)] as const;
    return requestRange(url, range, this.#settings, async (reply) => {
      if (reply === undefined || !isOf(reply, version)) {
        this.#versions.delete(url);
        throw fileError("ABORTED", url, "the file changed while it was being read. Try again.");
      }
      const body = await reply.body();
      return this.#keep(url, version, range, reply.size ? body : body.subarray(...range));
    });
  }

  #keep(
    url: string,
    { id, blockBytes }: Version,
    [start, end]: readonly [number, number],
    bytes: Uint8Array,
  ): Uint8Array {
    if (bytes.length !== end - start) {
      const problem = `the server sent ${bytes.length} of ${end - start} bytes. Try again.`;
      throw fileError("UNAVAILABLE", url, problem);
    }
    for (let at = 0; at < bytes.length; at += blockBytes) {
      // A copy, since a view would keep its neighbours alive after the cache has dropped them.
      const block =
        bytes.length > blockBytes ? new Uint8Array(bytes.subarray(at, at + blockBytes)) : bytes;
      this.#blocks.set(`${id}:${(start + at) / blockBytes}`, block);
    }
    return bytes;
  }
}

function isOf({ validator, size }: Reply, version: Version): boolean {
  return validator === version.validator && (size ?? version.size) === version.size;
}
