import { createRequire } from "node:module";

interface Builtins {
  crypto: typeof import("node:crypto");
  fs: typeof import("node:fs");
  os: typeof import("node:os");
  util: typeof import("node:util");
  v8: typeof import("node:v8");
  worker_threads: typeof import("node:worker_threads");
}

const require = createRequire(import.meta.url);

/** One of the runtime's modules, on first need. `import` would also load all that it loads lazily. */
export function builtin<Name extends keyof Builtins>(name: Name): Builtins[Name] {
  return require(`node:${name}`);
}
