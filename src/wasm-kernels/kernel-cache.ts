/** Assembled kernels on disk. A cache that is damaged, read-only or forbidden only costs time. */
import { createHash, randomUUID } from "node:crypto";
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";

/** A file is the digest of its name and its module, and then the module. */
const DIGEST_BYTES = 32;
const SUFFIX = ".kernel";
/** A kernel takes a few kilobytes. */
const MAX_FILES = 8192;
const WRITES_BETWEEN_TRIMS = 512;

/** The text holds all that the code depends on, the processor's features too. */
export function cacheKey(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 40);
}

function digest(key: string, module: Uint8Array): Buffer {
  return createHash("sha256").update(key).update(module).digest();
}

function remove(path: string): void {
  try {
    rmSync(path);
  } catch {
    // It is gone already, or is not ours to remove.
  }
}

export class KernelCache {
  #writes = 0;

  constructor(
    private readonly folder: string,
    private readonly maxFiles = MAX_FILES,
  ) {}

  read(key: string): Uint8Array<ArrayBuffer> | undefined {
    try {
      const file = readFileSync(join(this.folder, key + SUFFIX));
      const module = new Uint8Array(file.subarray(DIGEST_BYTES));
      return digest(key, module).equals(file.subarray(0, DIGEST_BYTES)) ? module : undefined;
    } catch {
      return undefined;
    }
  }

  write(key: string, module: Uint8Array): void {
    const draft = join(this.folder, randomUUID() + SUFFIX);
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      if (this.#writes++ % WRITES_BETWEEN_TRIMS === 0) this.#trim();
      // Renaming is atomic, so another process sees the whole file or none.
      writeFileSync(draft, Buffer.concat([digest(key, module), module]));
      renameSync(draft, join(this.folder, key + SUFFIX));
    } catch {
      // The kernel is assembled again next time.
      remove(draft);
    }
  }

  /** Drops the oldest files, down to half the limit. It touches none that it did not write. */
  #trim(): void {
    const names = readdirSync(this.folder).filter((name) => name.endsWith(SUFFIX));
    if (names.length < this.maxFiles) return;
    const files = names
      .map((name) => join(this.folder, name))
      .map((path) => ({ path, time: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
      .sort((a, b) => b.time - a.time);
    for (const { path } of files.slice(this.maxFiles / 2)) remove(path);
  }
}

interface DenoGlobal {
  permissions: { querySync(query: { name: string }): { state: string } };
}

/** Deno would stop to ask for a permission that is missing. */
export function isAllowed(...needed: string[]): boolean {
  const { Deno } = globalThis as { Deno?: DenoGlobal };
  return !Deno || needed.every((name) => Deno.permissions.querySync({ name }).state === "granted");
}

let opened: { cache: KernelCache | undefined } | undefined;

/** The cache in `TRACEFN_CACHE_DIR`, or else in the user's cache folder. None if that is "off". */
export function userCache(): KernelCache | undefined {
  return (opened ??= { cache: openUserCache() }).cache;
}

function openUserCache(): KernelCache | undefined {
  if (!isAllowed("env", "sys", "read", "write")) return undefined;
  const { TRACEFN_CACHE_DIR, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (TRACEFN_CACHE_DIR)
    return TRACEFN_CACHE_DIR === "off" ? undefined : new KernelCache(TRACEFN_CACHE_DIR);
  try {
    return new KernelCache(
      join(XDG_CACHE_HOME || LOCALAPPDATA || join(homedir(), ".cache"), "tracefn", "kernels"),
    );
  } catch {
    return undefined;
  }
}

/** The module that `make` gives for this text, from the cache if it is there. */
export function savedOrMade(
  text: string,
  make: (text: string) => Uint8Array<ArrayBuffer>,
): Uint8Array<ArrayBuffer> {
  const [cache, key] = [userCache(), cacheKey(text)];
  let bytes = cache?.read(key);
  if (bytes === undefined) {
    bytes = make(text);
    cache?.write(key, bytes);
  }
  return bytes;
}
