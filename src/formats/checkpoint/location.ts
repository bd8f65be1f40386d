/** Finds a checkpoint by its prefix, by one of its files, or by its folder. */
import { fromText, toText } from "../../proto/wire.js";
import { indexPath, SHARD_SUFFIX } from "../bundle/schema.js";
import { fileError } from "../file-system/errors.js";
import { isFile, readFile, refusePointer, resolveInside, stat } from "../file-system/files.js";
import { basename, dirname, join, staysInside } from "../file-system/path.js";
import { replaceFile } from "../file-system/replace.js";
import { VARIABLES_FOLDER, variablesNameIn } from "../saved-model/files.js";

/** The file in which TensorFlow notes the latest checkpoint of a folder. */
const NOTE = "checkpoint";
const LATEST = /^[\ufeff \t]*model_checkpoint_path *: *"(.*)"/m;
const MAX_NOTE_BYTES = 2 ** 24;

async function readNote(path: string): Promise<string | undefined> {
  const status = await stat(path);
  if (status?.isDirectory !== false || status.size > MAX_NOTE_BYTES) return undefined;
  return toText(await readFile(path));
}

/** Protobuf's text has C's escapes, in which octal ones stand for the bytes of UTF-8. */
function unescape(text: string): string {
  const bytes = Buffer.from(text)
    .toString("latin1")
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : code,
    );
  return Buffer.from(bytes, "latin1").toString();
}

async function latestIn(folder: string): Promise<string | undefined> {
  const note = join(folder, NOTE);
  const listed = LATEST.exec((await readNote(note)) ?? "")?.[1];
  if (listed === undefined) return undefined;
  const name = unescape(listed);
  // TensorFlow 1 notes where the folder was when it was written.
  return resolveInside(note, staysInside(name) ? name : name.split(/[\\/]/).at(-1)!);
}

export async function findCheckpoint(path: string): Promise<string | undefined> {
  const stem = basename(path)
    .replace(/\.index$/, "")
    .replace(SHARD_SUFFIX, "");
  const candidates = [
    async () => path,
    async () => join(dirname(path), stem),
    async () => latestIn(path),
    async () => join(path, VARIABLES_FOLDER),
    async () => join(path, await variablesNameIn(path)),
  ];
  for (const candidate of candidates) {
    const prefix = await candidate();
    if (prefix !== undefined && (await isFile(indexPath(prefix)))) return prefix;
  }
  return undefined;
}

export async function locateCheckpoint(path: string): Promise<string> {
  const prefix = await findCheckpoint(path);
  if (prefix !== undefined) return prefix;
  if (await isFile(path)) await refusePointer(path);
  const problem = "no checkpoint is here. Give the path of its .index file, or of its folder.";
  throw fileError("NOT_FOUND", path, problem);
}

/** Makes it the latest of its folder, unless the note's name is taken by something else. */
export async function noteAsLatest(prefix: string): Promise<void> {
  const [path, name] = [join(dirname(prefix), NOTE), basename(prefix)];
  const old = (await stat(path)) ? await readNote(path) : "";
  if (old === undefined || (old !== "" && !LATEST.test(old)) || /\p{Cc}/u.test(name)) return;
  const quoted = `"${name.replace(/["\\]/g, "\\$&")}"`;
  const lines = [`model_checkpoint_path: ${quoted}`, `all_model_checkpoint_paths: ${quoted}`];
  await replaceFile(path, [fromText(`${lines.join("\n")}\n`)]);
}
