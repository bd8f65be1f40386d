// The package's entry is one file: loading its modules one by one takes several times as long.
export default {
  input: "dist/index.js",
  // As deep as the modules that it is made of, so that their relative URLs still hold.
  output: { file: "dist/bundle/index.js", format: "es" },
  external: /^node:/,
  // TypeScript's helpers for decorators look for themselves on a top-level `this`.
  context: "globalThis",
  // Defining an op is a side effect, and every op must be there.
  treeshake: false,
  onwarn(warning) {
    // Families of ops import each other for their gradients, which run only later.
    if (warning.code !== "CIRCULAR_DEPENDENCY") throw new Error(warning.message);
  },
};
