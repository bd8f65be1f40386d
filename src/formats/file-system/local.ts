/** The machine's own files, by path or by `file:` URL. */
import { constants } from "node:fs";
import * as fs from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { allocateElements } from "../../abstract/elements.js";
import { atPath, endOfRange, fileError, systemError } from "./errors.js";
import type { FileStatus, FileSystem } from "./file-system.js";

/** One system call moves less than 2 GiB. */
const MAX_READ = 2 ** 30;

function native(path: string): string {
  return /^file:\/\//i.test(path) ? fileURLToPath(path) : path;
}

async function withFile<T>(
  path: string,
  flags: string | number,
  action: (file: fs.FileHandle) => Promise<T>,
): Promise<T> {
  return atPath(path, async () => {
    const file = await fs.open(native(path), flags);
    try {
      return await action(file);
    } finally {
      await file.close();
    }
  });
}

/** The bytes reach the disk before any later rename can, so that a power cut leaves no hole. */
function store(path: string, flags: string, bytes: Uint8Array): Promise<void> {
  return withFile(path, flags, async (file) => {
    await file.writeFile(bytes);
    await file.datasync();
  });
}

async function stat(path: string): Promise<FileStatus | undefined> {
  try {
    const status = await fs.stat(native(path));
    return { isDirectory: status.isDirectory(), size: status.size };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw error;
  }
}

function read(path: string, offset = 0, length = Infinity): Promise<Uint8Array> {
  // Opening a pipe would otherwise wait for a writer.
  return withFile(path, constants.O_RDONLY | constants.O_NONBLOCK, async (file) => {
    const status = await file.stat();
    if (status.isDirectory()) throw systemError("EISDIR", path);
    if (!status.isFile()) {
      throw fileError("FAILED_PRECONDITION", path, "this is a pipe or a device. Give a file.");
    }
    const count = endOfRange(path, offset, length, status.size) - offset;
    const bytes = allocateElements("uint8", count) as Uint8Array;
    for (let done = 0; done < count;) {
      const part = bytes.subarray(done, done + MAX_READ);
      const { bytesRead } = await file.read(part, 0, part.length, offset + done);
      if (bytesRead === 0) return bytes.subarray(0, done);
      done += bytesRead;
    }
    return bytes;
  });
}

export const localFileSystem: Required<FileSystem> = {
  read,
  stat: (path) => atPath(path, () => stat(path)),
  list: (path) => atPath(path, () => fs.readdir(native(path))),
  write: (path, bytes) => store(path, "w", bytes),
  append: (path, bytes) => store(path, "a", bytes),
  rename: (from, to) => atPath(from, () => fs.rename(native(from), native(to))),
  remove: (path) => atPath(path, () => fs.rm(native(path), { recursive: true, force: true })),
  makeDirectory: (path) =>
    atPath(path, async () => void (await fs.mkdir(native(path), { recursive: true }))),
  link: (from, to) => atPath(from, () => fs.link(native(from), native(to))),
  realPath: (path) => atPath(path, () => fs.realpath(native(path))),
};
