import { readFileSync } from "node:fs";
import { cacheableLibrary } from "./scripts/cacheable-library.js";
import { isLazyBuiltin, lazyBuiltins } from "./scripts/lazy-builtins.js";

/** `--help` needs this module but no library. Shared, it would be a file more for every import. */
const ownTextForTheCommand = {
  name: "own-text-for-the-command",
  resolveId: (id, importer) =>
    /[\\/]cli[\\/]/.test(importer) && id.endsWith("/abstract/text.js") ? "\0text" : null,
  load: (id) => (id === "\0text" ? readFileSync("dist/abstract/text.js", "utf8") : null),
};

// Loading modules one by one takes several times as long as loading one file. What `import()` loads
// becomes a file of its own. An entry that needs the library imports all of `src/index.ts`, so that
// the library stays in one piece and a process has one copy of its state.
export default {
  input: {
    index: "dist/index.js",
    cli: "dist/cli/main.js",
    register: "dist/autograph/register.js",
    hooks: "dist/autograph/hooks.js",
    runtime: "dist/autograph/runtime/index.js",
    transform: "dist/autograph/transform.js",
  },
  // As deep as the modules that it is made of, so that their relative URLs still hold.
  output: {
    dir: "dist/bundle",
    format: "es",
    chunkFileNames: "[name].js",
    hoistTransitiveImports: false,
  },
  external: (id, importer) => importer !== undefined && /^[@a-z]/.test(id) && !isLazyBuiltin(id),
  plugins: [ownTextForTheCommand, lazyBuiltins(), cacheableLibrary()],
  // TypeScript's helpers for decorators look for themselves on a top-level `this`.
  context: "globalThis",
  // Defining an op is a side effect, and every op must be there.
  treeshake: false,
  onwarn(warning) {
    // Families of ops import each other for their gradients, which run only later.
    if (warning.code !== "CIRCULAR_DEPENDENCY") throw new Error(warning.message);
  },
};
