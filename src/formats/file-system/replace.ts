/** Writing that leaves either the old file or the new one, whenever it is cut off. */
import { TraceFnError } from "../../abstract/errors.js";
import { systemError } from "./errors.js";
import { append, list, makeDirectory, remove, rename, stat, write } from "./files.js";
import { basename, dirname, join } from "./path.js";

export type Parts = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export const PART_BYTES = 2 ** 24;

/** Writes a file in a few large appends, however its bytes come. */
export async function writeParts(path: string, parts: Parts): Promise<void> {
  let held: Uint8Array[] = [];
  let [heldBytes, store] = [0, write];
  const flush = async (): Promise<void> => {
    const bytes = held.length === 1 ? held[0] : Buffer.concat(held);
    [held, heldBytes] = [[], 0];
    await store(path, bytes);
    store = append;
  };
  for await (const part of parts) {
    held.push(part);
    heldBytes += part.length;
    if (heldBytes >= PART_BYTES) await flush();
  }
  if (heldBytes > 0 || store === write) await flush();
}

const draftPrefix = (path: string): string => `.${basename(path)}.saving-`;

export function isDraftOf(path: string, name: string): boolean {
  const prefix = draftPrefix(path);
  return name.startsWith(prefix) && /^[0-9a-f]{8}$/.test(name.slice(prefix.length));
}

const turns = new Map<string, Promise<unknown>>();

/** Runs the actions for one path one after another, in the order of the calls. */
function inTurn(path: string, action: () => Promise<void>): Promise<void> {
  const result = (turns.get(path) ?? Promise.resolve()).then(action);
  const turn: Promise<unknown> = result
    .catch(() => {})
    .then(() => turns.get(path) === turn && turns.delete(path));
  turns.set(path, turn);
  return result;
}

/**
 * Gives `action` an empty folder beside `path`, from which it moves what it has finished. The
 * folder goes afterwards, as do those that a killed process left.
 */
export function withDraft(path: string, action: (folder: string) => Promise<void>): Promise<void> {
  const parent = dirname(path);
  return inTurn(join(parent, basename(path)), async () => {
    await makeDirectory(parent);
    const stale = (await list(parent)).filter((name) => isDraftOf(path, name));
    for (const name of stale) await remove(join(parent, name));
    const folder = join(parent, draftPrefix(path) + crypto.randomUUID().slice(0, 8));
    try {
      await makeDirectory(folder);
      await action(folder);
    } catch (error) {
      if (!(error instanceof TraceFnError)) throw error;
      // The user knows the file by the name that it was to have.
      const reason = error.reason.replace(/\.([^\\/]*)\.saving-[0-9a-f]{8}[^:]*/, "$1");
      throw new TraceFnError(error.code, reason, { cause: error.cause });
    } finally {
      // What stays does no harm, and must not hide why the action failed.
      await remove(folder).catch(() => {});
    }
  });
}

export function replaceFile(path: string, parts: Parts): Promise<void> {
  return withDraft(path, async (folder) => {
    if ((await stat(path))?.isDirectory) throw systemError("EISDIR", path);
    await writeParts(join(folder, "file"), parts);
    await rename(join(folder, "file"), path);
  });
}
