/**
 * A Rollup plugin. To import one of Node's modules is to load all that it would load lazily, such
 * as the streams of `process`, and that takes as long as all of tracefn's own modules take to run.
 * So the bundle requires them instead, and the dear ones only when they are first used.
 */
const LOADED_ALREADY = [
  "async_hooks",
  "buffer",
  "diagnostics_channel",
  "fs",
  "path",
  "process",
  "url",
  "util",
];
const DEAR = ["crypto", "os", "v8", "worker_threads"];

const PREFIX = "\0builtin:";
const SPECIFIERS = new Set([...LOADED_ALREADY, ...DEAR].map((name) => `node:${name}`));

export const isLazyBuiltin = (id) => SPECIFIERS.has(id);

function codeOf(name) {
  const module = `load("node:${name}")`;
  const value = DEAR.includes(name) ? `new Proxy({}, { get: (_, key) => ${module}[key] })` : module;
  return `import { createRequire } from "node:module";
    const load = createRequire(import.meta.url);
    export default ${value};`;
}

export function lazyBuiltins() {
  return {
    name: "lazy-builtins",
    // One for each importer: one that two entries shared would be another file to load.
    resolveId: (id, importer) => (isLazyBuiltin(id) ? `${PREFIX}${importer}/${id}` : null),
    load(id) {
      if (!id.startsWith(PREFIX)) return null;
      return { code: codeOf(id.split(":").at(-1)), syntheticNamedExports: true };
    },
  };
}
