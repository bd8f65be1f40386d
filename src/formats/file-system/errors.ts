import { type ErrorCode, TraceFnError } from "../../abstract/errors.js";

const MAX_SHOWN = 500;

/** A path for a message. Part of it may come from a file, and a URL's query may hold a secret. */
export function showPath(path: string): string {
  const bare = /^https?:/i.test(path)
    ? path.replace(/\?.*/s, "").replace(/\/\/[^/]*@/, "//")
    : path;
  const shown = bare.length > MAX_SHOWN ? `${bare.slice(0, MAX_SHOWN)}…` : bare;
  return shown.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "\ufffd");
}

/** An error that names the file and the cause. */
export function fileError(
  code: ErrorCode,
  path: string,
  problem: string,
  cause?: unknown,
): TraceFnError {
  return new TraceFnError(code, `${showPath(path)}: ${problem}`, { cause });
}

/** For a file that is not as it was written. */
export function damaged(path: string, problem: string): TraceFnError {
  return fileError("DATA_LOSS", path, `${problem} Copy or download the file again.`);
}

const SYSTEM_ERRORS = {
  ENOENT: ["NOT_FOUND", "there is no such file or folder. Check the path."],
  EEXIST: ["ALREADY_EXISTS", "something else is there already. Choose another path."],
  EISDIR: ["FAILED_PRECONDITION", "this is a folder, but a file is needed."],
  ENOTDIR: ["FAILED_PRECONDITION", "a part of this path is a file, but must be a folder."],
  EACCES: ["PERMISSION_DENIED", "permission is denied. Check the owner and the mode."],
  EPERM: ["PERMISSION_DENIED", "permission is denied. Check the owner and the mode."],
  EROFS: ["PERMISSION_DENIED", "the disk is read-only. Choose another path."],
  ENOSPC: ["RESOURCE_EXHAUSTED", "no space is left on the disk. Free some, and try again."],
  EDQUOT: ["RESOURCE_EXHAUSTED", "the disk quota is used up. Free some space, and try again."],
  EFBIG: ["RESOURCE_EXHAUSTED", "the file is larger than the system allows."],
} as const satisfies Record<string, readonly [ErrorCode, string]>;

type SystemCode = keyof typeof SYSTEM_ERRORS;

export function systemError(code: SystemCode, path: string, cause?: unknown): TraceFnError {
  const [status, problem] = SYSTEM_ERRORS[code];
  return fileError(status, path, problem, cause);
}

/** Runs `action`, and turns whatever it throws into a `TraceFnError` that names `path`. */
export async function atPath<T>(path: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof TraceFnError) throw error;
    const { code = "", message = String(error) } = (error ?? {}) as NodeJS.ErrnoException;
    if (Object.hasOwn(SYSTEM_ERRORS, code)) throw systemError(code as SystemCode, path, error);
    throw fileError("UNKNOWN", path, message, error);
  }
}

/** Where a range ends in a file of `size` bytes. */
export function endOfRange(path: string, offset: number, length: number, size: number): number {
  const isCount = (value: number): boolean => Number.isSafeInteger(value) && value >= 0;
  if (isCount(offset) && (isCount(length) || length === Infinity)) {
    return Math.max(offset, Math.min(offset + length, size));
  }
  const range = `${String(length)} bytes at ${String(offset)}`;
  throw fileError("INVALID_ARGUMENT", path, `${range} are no range. Use integers, zero or more.`);
}
