/** Globs, on any file system that can list a folder. */
import type Picomatch from "picomatch";
import { load } from "../../proto/wire.js";
import { list, stat } from "./files.js";
import { join } from "./path.js";

const picomatch = load("picomatch") as typeof Picomatch;

/** Ends `**` in a folder that links to itself. */
const MAX_DEPTH = 32;

export async function expand(pattern: string): Promise<string[]> {
  const root = /^[^/]+:\/\/\/?/.exec(pattern)?.[0] ?? "";
  const { base, glob } = picomatch.scan(pattern.slice(root.length), { unescape: true });
  if (glob === "") return (await stat(root + base)) ? [root + base] : [];
  const parts = glob.split("/").filter(Boolean);
  const found = new Set<string>();

  const visit = async (path: string, index: number, depth: number): Promise<void> => {
    if (index === parts.length) return void found.add(path);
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
