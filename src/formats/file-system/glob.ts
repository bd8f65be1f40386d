/** Globs, on any file system that can list a folder. */
import type Picomatch from "picomatch";
import { invalid } from "../../abstract/errors.js";
import { load } from "../../proto/wire.js";
import { list, stat } from "./files.js";
import { join } from "./path.js";

const picomatch = load("picomatch") as typeof Picomatch;

/** Ends `**` in a folder that links to itself. */
const MAX_DEPTH = 32;
/** Of one name's pattern. Far longer ones overflow the stack, or a regular expression. */
const MAX_PART_LENGTH = 4096;

export async function expand(pattern: string): Promise<string[]> {
  const root = /^[^/]+:\/\/\/?/.exec(pattern)?.[0] ?? "";
  const { base, glob } = picomatch.scan(pattern.slice(root.length), { unescape: true });
  if (glob === "") return (await stat(root + base)) ? [root + base] : [];
  const parts = glob.split("/").filter(Boolean);
  if (parts.some(({ length }) => length > MAX_PART_LENGTH)) {
    throw invalid(`the pattern of a name may have ${MAX_PART_LENGTH} characters. Shorten it.`);
  }
  const found = new Set<string>();
  // Several `**` reach one folder in very many ways.
  const visited = new Set<string>();

  const visit = async (path: string, index: number, depth: number): Promise<void> => {
    if (index === parts.length) return void found.add(path);
    if (visited.has(`${index} ${path}`)) return;
    visited.add(`${index} ${path}`);
    if (depth > MAX_DEPTH || !(await stat(path))?.isDirectory) return;
    const isDeep = parts[index] === "**";
    if (isDeep && index + 1 < parts.length) await visit(path, index + 1, depth);
    const matches = picomatch(parts[index]);
    for (const name of (await list(path)).filter((name) => matches(name))) {
      if (isDeep) await visit(join(path, name), index, depth + 1);
      if (!isDeep || index + 1 === parts.length) await visit(join(path, name), index + 1, depth);
    }
  };
  await visit(root + base || ".", 0, 0);
  return [...found].sort();
}
