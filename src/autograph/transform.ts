/** `tracefn/transform`: source conversion for the plugins of test runners and bundlers. */
import { resolve } from "node:path";
import { compileCached } from "./cache.js";
import { hasFunctions, isTypeScript, isUsersModule } from "./selection.js";

export interface Transformed {
  /** An ES module, without types or decorators. */
  readonly code: string;
  /** Its source map, as JSON. */
  readonly map: string;
}

/**
 * Converts the module at `path`, whose text is `source`. It gives null, without parsing, for what
 * needs nothing: an installed package, a file of another language, or JavaScript with no functions.
 */
export function transform(source: string, path: string): Transformed | null {
  if (typeof source !== "string" || typeof path !== "string") {
    throw new TypeError("transform() takes a module's text and its path, both as strings.");
  }
  // Bundlers put a query after the path.
  const file = resolve(path.replace(/\?[^\\/]*$/, ""));
  const converts = hasFunctions(source);
  if (!isUsersModule(file) || !(converts || isTypeScript(file))) return null;
  const runtime = converts ? "tracefn/runtime" : undefined;
  return compileCached({ source, path: file, name: file, runtime });
}
