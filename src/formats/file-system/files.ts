/** Files by path, on whichever file system serves its scheme. Every error names the file. */
import { sep } from "node:path";
import { quote } from "../../proto/names.js";
import { toBytes, toText } from "../../proto/wire.js";
import { atPath, damaged, fileError, systemError } from "./errors.js";
import { type FileSystem, fileSystemOf } from "./file-system.js";
import { dirname, join, schemeOf, staysInside } from "./path.js";

type Methods = Required<FileSystem>;

export async function supports(path: string, name: keyof Methods): Promise<boolean> {
  return typeof (await fileSystemOf(schemeOf(path)))[name] === "function";
}

/** A method as a function that finds the file system by its first argument. */
function dispatched<Name extends keyof Methods>(name: Name): Methods[Name] {
  const call = async (path: string, ...rest: unknown[]): Promise<unknown> => {
    const fileSystem = await fileSystemOf(schemeOf(path));
    const method = fileSystem[name];
    if (method) return atPath(path, () => Reflect.apply(method, fileSystem, [path, ...rest]));
    const lack = fileSystem.write || name === "list" ? `has no ${name}()` : "is read-only";
    const problem = `the file system of ${schemeOf(path)}:// ${lack}. Use a local path.`;
    throw fileError("UNIMPLEMENTED", path, problem);
  };
  return call as Methods[Name];
}

export const stat = dispatched("stat");
export const list = dispatched("list");
export const write = dispatched("write");
export const append = dispatched("append");
export const rename = dispatched("rename");
export const remove = dispatched("remove");
export const makeDirectory = dispatched("makeDirectory");
export const link = dispatched("link");
const realPath = dispatched("realPath");
const readAny = dispatched("read");

export async function isFile(path: string): Promise<boolean> {
  return (await stat(path))?.isDirectory === false;
}

/** The size of a file, which must exist. */
export async function sizeOfFile(path: string): Promise<number> {
  const status = await stat(path);
  if (status?.isDirectory === false) return status.size;
  throw systemError(status ? "EISDIR" : "ENOENT", path);
}

/** Up to `length` bytes, aligned so that any typed array can view them. */
export async function read(path: string, offset: number, length: number): Promise<Uint8Array> {
  const bytes = toBytes(await readAny(path, offset, length));
  return bytes.byteOffset % 8 === 0 ? bytes : bytes.slice();
}

/** Exactly `length` bytes. */
export async function readRange(path: string, offset: number, length: number): Promise<Uint8Array> {
  const bytes = length === 0 ? new Uint8Array() : await read(path, offset, length);
  if (bytes.length === length) return bytes;
  await refusePointer(path);
  throw damaged(path, `the file is cut short: it should have ${offset + length} bytes or more.`);
}

/** A whole file, if it is no larger than `maxBytes` and no Git LFS pointer. */
export async function readFile(path: string, maxBytes = 2 ** 31 - 1): Promise<Uint8Array> {
  const size = await sizeOfFile(path);
  if (size > maxBytes) {
    const problem = `the file has ${size} bytes, but the limit for its kind is ${maxBytes}.`;
    throw fileError("RESOURCE_EXHAUSTED", path, problem);
  }
  const bytes = await read(path, 0, size);
  checkNoPointer(path, bytes);
  return bytes;
}

const LFS_POINTER = "version https://git-lfs.github.com/spec/";

function checkNoPointer(path: string, bytes: Uint8Array): void {
  if (toText(bytes.subarray(0, LFS_POINTER.length)) !== LFS_POINTER) return;
  const problem = "this is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`.";
  throw fileError("INVALID_ARGUMENT", path, problem);
}

/** Call it before blaming a file for being damaged. */
export async function refusePointer(path: string): Promise<void> {
  checkNoPointer(path, await read(path, 0, LFS_POINTER.length));
}

/**
 * The path of a file that `owner` names, which must not lead out of `owner`'s folder. A symbolic
 * link may lead to where `owner` really is, since download caches link every file to one store.
 */
export async function resolveInside(owner: string, name: string): Promise<string> {
  const folder = dirname(owner);
  const refusal = (how: string): Error =>
    fileError("INVALID_ARGUMENT", owner, `it names ${quote(name)}, ${how} the model's folder.`);
  if (!staysInside(name)) throw refusal("which is not inside");
  const path = join(folder, name.replaceAll("\\", "/"));
  if (!(await supports(path, "realPath")) || !(await stat(path))) return path;
  const [real, realFolder, realOwner] = await Promise.all(
    [path, folder, owner].map((p) => realPath(p)),
  );
  const holds = (root: string): boolean =>
    [sep, "/"].some((mark) => real.startsWith(root.endsWith(mark) ? root : root + mark));
  if (holds(realFolder) || holds(dirname(realOwner))) return path;
  throw refusal("a symbolic link that leads out of");
}
