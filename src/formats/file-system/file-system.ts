/** What a file system must do, and which one serves a scheme. */
import { describeValue, invalid, unimplemented } from "../../abstract/errors.js";

/** What is at a path. */
export interface FileStatus {
  readonly isDirectory: boolean;
  /** In bytes. That of a folder means nothing. */
  readonly size: number;
}

/**
 * The files of one URI scheme. Each method gets whole paths, with the scheme. One that only reads
 * needs `stat` and `read`; saving needs all but `link` and `realPath`.
 */
export interface FileSystem {
  /** Undefined if nothing is there. */
  stat(path: string): Promise<FileStatus | undefined>;
  /** The whole file or a range, which is shorter if the file ends first. The caller keeps it. */
  read(path: string, offset?: number, length?: number): Promise<Uint8Array>;
  /** The names in a folder. */
  list?(path: string): Promise<string[]>;
  /** Makes or replaces a file, in a folder that exists. */
  write?(path: string, bytes: Uint8Array): Promise<void>;
  /** Adds to the end of a file, which it makes if there is none. */
  append?(path: string, bytes: Uint8Array): Promise<void>;
  /** Moves a file or a folder in one step. A file replaces any file at `to`. */
  rename?(from: string, to: string): Promise<void>;
  /** Removes a file, or a folder with all in it, if it is there. */
  remove?(path: string): Promise<void>;
  /** Makes a folder and those above it, unless they exist. */
  makeDirectory?(path: string): Promise<void>;
  /** Gives a file a second name without copying it. */
  link?(from: string, to: string): Promise<void>;
  /** The path with symbolic links resolved. */
  realPath?(path: string): Promise<string>;
}

const http = async (): Promise<FileSystem> => (await import("./http.js")).openHttp();

const BUILT_IN = new Map<string, () => Promise<FileSystem>>([
  ["file", async () => (await import("./local.js")).localFileSystem],
  ["memory", async () => new (await import("./memory.js")).MemoryFileSystem()],
  ["http", http],
  ["https", http],
]);

const registered = new Map<string, FileSystem | Promise<FileSystem>>();

/** One letter is a drive on Windows. */
export const SCHEME = "[a-z][a-z0-9+.-]+";

export function checkScheme(scheme: string): string {
  if (typeof scheme === "string" && new RegExp(`^${SCHEME}$`, "i").test(scheme)) {
    return scheme.toLowerCase();
  }
  throw invalid(`${describeValue(scheme)} is no scheme. Give one such as "s3", without "://".`);
}

export function register(scheme: string, fileSystem: FileSystem): void {
  const key = checkScheme(scheme);
  if (typeof fileSystem?.stat !== "function" || typeof fileSystem.read !== "function") {
    throw invalid(
      `a file system needs the methods stat and read, but ${describeValue(fileSystem)} lacks them.`,
    );
  }
  registered.set(key, fileSystem);
}

export async function fileSystemOf(scheme: string): Promise<FileSystem> {
  const fileSystem = registered.get(scheme) ?? BUILT_IN.get(scheme)?.();
  if (fileSystem === undefined) {
    const known = [...new Set([...BUILT_IN.keys(), ...registered.keys()])].join(", ");
    throw unimplemented(
      `no file system serves ${scheme}://, only ${known}. Add one with registerFileSystem().`,
    );
  }
  registered.set(scheme, fileSystem);
  return fileSystem;
}

/** A path or a URL from the user, as a string. */
export function checkPath(path: string | URL): string {
  const text = Object.prototype.toString.call(path) === "[object URL]" ? String(path) : path;
  if (typeof text === "string" && text !== "" && !text.includes("\0")) return text;
  throw invalid(`expected a path or a URL, but got ${describeValue(path)}.`);
}
