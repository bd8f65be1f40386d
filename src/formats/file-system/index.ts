/** The public functions of file systems. */
import { api, asyncApi } from "../../abstract/public.js";
import { checkPath, checkScheme, type FileSystem, fileSystemOf, register } from "./file-system.js";
import type { HttpOptions } from "./http.js";

export type { FileStatus, FileSystem } from "./file-system.js";
export type { HttpOptions } from "./http.js";

/** Makes every function that takes a path use `fileSystem` for those that start with `scheme://`. */
export const registerFileSystem = api("registerFileSystem", "scheme, fileSystem", register);

/** The file system of a scheme, such as `"file"`, `"memory"` or `"https"`. */
export const getFileSystem = asyncApi(
  "getFileSystem",
  "scheme",
  (scheme: string): Promise<FileSystem> => fileSystemOf(checkScheme(scheme)),
);

/** A file system for `http:` or `https:` with settings of your own, to be registered. */
export const createHttpFileSystem = asyncApi(
  "createHttpFileSystem",
  "{ headers, cacheBytes, blockBytes, maxAgeMs, timeoutMs }",
  async (options: HttpOptions = {}): Promise<FileSystem> =>
    (await import("./http.js")).openHttp(options),
);

/** The paths that match a pattern with `*`, `?`, `[a-z]`, `{a,b}` or `**`, in sorted order. */
export const glob = asyncApi("glob", "pattern", (pattern: string): Promise<string[]> => {
  const checked = checkPath(pattern);
  return import("./glob.js").then(({ expand }) => expand(checked));
});
