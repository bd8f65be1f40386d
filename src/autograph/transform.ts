/** `tracefn/transform`: source conversion for the plugins of test runners and bundlers. */
import { resolve } from "node:path";
import { modulesAt } from "./build.js";
import { compileCached } from "./cache.js";
import { hasFunctions, isEsModule, isTypeScript, isUsersModule, Selection } from "./selection.js";

export interface Transformed {
  /** An ES module, without types or decorators. */
  readonly code: string;
  /** Its source map, as JSON. */
  readonly map: string;
}

export interface TransformOptions {
  /**
   * The program's entry points, or its folders. Modules that they do not need converted are then
   * left alone, as by `tracefn build`. They are read once, so this is not for a watcher.
   */
  readonly roots?: readonly string[];
}

const selections = new Map<string, Selection>();

function selectionOf(roots: readonly string[]): Selection {
  if (!Array.isArray(roots) || !roots.every((root) => typeof root === "string")) {
    throw new TypeError("transform() takes its roots as an array of paths.");
  }
  const key = JSON.stringify(roots);
  if (!selections.has(key)) {
    const selection = new Selection();
    for (const file of roots.flatMap((root) => modulesAt(resolve(root)))) selection.add(file);
    selections.set(key, selection);
  }
  return selections.get(key)!;
}

/**
 * Converts the module at `path`, whose text is `source`. It gives null, without parsing, for what
 * needs nothing: an installed package, a file of another language, or JavaScript with no functions.
 */
export function transform(
  source: string,
  path: string,
  { roots }: TransformOptions = {},
): Transformed | null {
  if (typeof source !== "string" || typeof path !== "string") {
    throw new TypeError("transform() takes a module's text and its path, both as strings.");
  }
  // Bundlers put a query after the path.
  const file = resolve(path.replace(/\?[^\\/]*$/, ""));
  if (!isUsersModule(file) || (roots && !selectionOf(roots).needs(file))) return null;
  const converts = hasFunctions(source) && isEsModule(file, source);
  if (!converts && !isTypeScript(file)) return null;
  const runtime = converts ? "tracefn/runtime" : undefined;
  return compileCached({ source, path: file, name: file, runtime });
}
