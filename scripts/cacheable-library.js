/**
 * A Rollup plugin. Parsing the library takes longer than all else before a first result, and V8 can
 * skip that only for a script. So the library's chunk becomes a function in a CommonJS file, and a
 * small module with the chunk's imports and exports calls it. build-code-cache.js makes the cache.
 */
import { createHash } from "node:crypto";
import { minifySync } from "@swc/core";

/** For a smaller chunk, reading two more files costs more than it saves. */
const MIN_CACHED_LENGTH = 200_000;

/** This runs in the package. Without a cache for this V8, or in a sandbox, it is a plain `require`. */
function loadScript(require, name, hash) {
  const [fs, vm] = [require("node:fs"), require("node:vm")];
  const filename = require("node:url").fileURLToPath(new URL(name, import.meta.url));
  const cache = `${filename}.${hash}-${globalThis.process.versions.v8}.cache`;
  try {
    if (fs.existsSync(cache) && vm.runInThisContext("Object") === Object) {
      // A cache keeps the name that it was made under, so that must hold wherever the package lies.
      const options = { filename: `tracefn:${name}`, cachedData: fs.readFileSync(cache) };
      return new vm.Script(fs.readFileSync(filename, "utf8"), options).runInThisContext();
    }
  } catch {
    // A cache that may not be read only costs time.
  }
  return require(filename).run;
}

/** The imports and exports of a chunk, and its other statements. Every name stays, for stack traces. */
function takeApart({ code: whole, fileName }, parse) {
  const options = { module: true, compress: false, mangle: false, format: { asciiOnly: true } };
  const { code } = minifySync(whole, options);
  const { body } = parse(code);
  const imports = body.filter(({ type }) => type === "ImportDeclaration");
  const exports = body.filter(({ type }) => type.startsWith("Export"));
  const exported = exports.flatMap(({ specifiers }) => specifiers);
  const mutable = body
    .flatMap(({ kind, declarations }) => (kind === "let" ? declarations : []))
    // The compilers declare classes, decorated ones too, with `let`.
    .filter(({ init }) => !["ClassExpression", "CallExpression"].includes(init?.type));
  const live = exported.find(({ local }) => mutable.some(({ id }) => id.name === local.name));
  if (live || exports.some(({ source }) => source)) {
    throw new Error(`${fileName} cannot share ${live?.local.name ?? "an export"} as a value.`);
  }
  const textOf = ({ start, end }) => code.slice(start, end);
  const statements = body.filter((node) => !imports.includes(node) && !exports.includes(node));
  return {
    header: imports.map(textOf),
    imported: imports.flatMap(({ specifiers }) => specifiers.map(({ local }) => local.name)),
    statements: statements.map(textOf),
    exported,
  };
}

/** In pieces it would start slowly, and a variable that two of them share would go stale. */
function checkInOnePiece(chunks) {
  const chunkOf = (name) =>
    chunks.find(({ moduleIds }) => moduleIds.some((id) => id.endsWith(name)));
  if (chunkOf("eager-tensor.js") === chunkOf("tracer.js")) return;
  throw new Error(
    "The library is split into several chunks. Look for an entry that imports only a part of it, " +
      "or for an await at the top level of a module.",
  );
}

export function cacheableLibrary() {
  return {
    name: "cacheable-library",
    // A script has neither of these, so every chunk reaches them through a variable.
    resolveImportMeta: (property) => (property ? `$meta.${property}` : "$meta"),
    renderDynamicImport: () => ({ left: "$import(", right: ")" }),
    generateBundle(_, bundle) {
      const prelude = "const $meta = import.meta, $import = (name) => import(name);";
      const chunks = Object.values(bundle).filter(({ type }) => type === "chunk");
      checkInOnePiece(chunks);
      for (const chunk of chunks) {
        if (chunk.code.length < MIN_CACHED_LENGTH) {
          if (/\$meta|\$import/.test(chunk.code)) {
            chunk.code = chunk.code.replace(/^(#!.*\n)?/, (shebang) => `${shebang}${prelude}\n`);
          }
          continue;
        }
        const { header, imported, statements, exported } = takeApart(chunk, this.parse);
        const parameters = ["$meta", "$import", ...imported].join(", ");
        const source = [
          // As a script, the file has no exports, and its value is the function.
          `"use strict"; (this === globalThis ? {} : module.exports).run = (function (${parameters}) {`,
          ...statements,
          `return [${exported.map(({ local }) => local.name).join(", ")}]; });\n`,
        ].join("\n");
        const fileName = chunk.fileName.replace(/js$/, "cjs");
        // V8 checks only the length of the source that a cache was made for.
        const hash = createHash("sha256").update(source).digest("hex").slice(0, 16);
        this.emitFile({ type: "asset", fileName, source });
        chunk.code = [
          ...header,
          'import { createRequire as $createRequire } from "node:module";',
          prelude,
          loadScript,
          `const $run = loadScript($createRequire($meta.url), "${fileName}", "${hash}");`,
          `const [${exported.map((_, i) => `$${i}`).join(", ")}] = $run(${parameters});`,
          `export { ${exported.map(({ exported }, i) => `$${i} as ${exported.name}`).join(", ")} };\n`,
        ].join("\n");
      }
    },
  };
}
