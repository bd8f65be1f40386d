/** Globs, on any file system that can list a folder. */
import { invalid } from "../../abstract/errors.js";
import { list, stat } from "./files.js";
import { join } from "./path.js";
import { literalOf, matches, parse } from "./wildcards.js";

/** Ends `**` in a folder that links to itself. */
const MAX_DEPTH = 32;
/** Of one name's pattern, which takes quadratic time to parse if its brackets are not closed. */
const MAX_PART_LENGTH = 4096;

export async function expand(pattern: string): Promise<string[]> {
  const root = /^[^/]+:\/\/\/?/.exec(pattern)?.[0] ?? "";
  const texts = pattern.slice(root.length).split("/");
  if (texts.some(({ length }) => length > MAX_PART_LENGTH)) {
    throw invalid(`the pattern of a name may have ${MAX_PART_LENGTH} characters. Shorten it.`);
  }
  const literals = texts.map((text) => literalOf(parse(text)));
  const firstWild = literals.indexOf(undefined);
  if (firstWild < 0) {
    const path = root + literals.join("/");
    return (await stat(path)) ? [path] : [];
  }
  const base = firstWild === 1 && texts[0] === "" ? "/" : literals.slice(0, firstWild).join("/");
  const parts = texts.slice(firstWild).filter(Boolean);
  const found = new Set<string>();
  // Several `**` reach one folder in very many ways.
  const visited = new Set<string>();

  const visit = async (path: string, index: number, depth: number): Promise<void> => {
    if (index === parts.length) {
      if (!pattern.endsWith("/") || (await stat(path))?.isDirectory) found.add(path);
      return;
    }
    if (visited.has(`${index} ${path}`)) return;
    visited.add(`${index} ${path}`);
    if (depth > MAX_DEPTH || !(await stat(path))?.isDirectory) return;
    const isDeep = parts[index] === "**";
    if (isDeep && index + 1 < parts.length) await visit(path, index + 1, depth);
    const steps = parse(parts[index]);
    for (const name of (await list(path)).filter((name) => matches(steps, name))) {
      if (isDeep) await visit(join(path, name), index, depth + 1);
      if (!isDeep || index + 1 === parts.length) await visit(join(path, name), index + 1, depth);
    }
  };
  await visit(root + base || ".", 0, 0);
  return [...found].sort();
}
