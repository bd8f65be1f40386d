/**
 * Builds the library as one CommonJS file that reads no other file of the package, for bundlers
 * and for loaders that cannot require an ES module. src/portable/ has the modules that differ.
 */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, resolve } from "node:path";
import { brotliCompressSync } from "node:zlib";
import { build } from "esbuild";

const OUT = "dist/portable";
const STAND_INS = [
  "abstract/package-files",
  "wasm-kernels/shipped-kernels",
  "wasm-kernels/assembler",
];
const ENTRIES = { index: "./dist/index.js", runtime: "./dist/autograph/runtime/index.js" };
const ROUTINES = "native/emscripten";
/** Dependencies that cannot be required, or that require what an ES bundle cannot. */
const INCLUDED = ["hysnappy", "lru-cache"];

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const isDependency = (name) => Object.keys(dependencies).some((own) => name.startsWith(own));
const standInFor = (name) => resolve(`${OUT}/${basename(name)}.js`);
const includedPackages = new Set();

/** The builds differ little, so together they compress to the size of one. */
function packedRoutines() {
  const names = readdirSync(ROUTINES).filter((name) => name.endsWith(".wasm"));
  const modules = names.map((name) => readFileSync(`${ROUTINES}/${name}`));
  let end = 0;
  const ranges = names.map((name, i) => [name, [end, (end += modules[i].length)]]);
  const brotli = brotliCompressSync(Buffer.concat(modules)).toString("base64");
  return JSON.stringify({ ranges: Object.fromEntries(ranges), brotli });
}
const $routines = packedRoutines();

/** Makes plain what the library loads by name: its dependencies, and its workers. */
async function withoutLookUps(source) {
  const code = source
    .replace(/(?<![.\w])load\("(.+?)"\)/g, (call, x) =>
      isDependency(x) ? `require("${x}")` : call,
    )
    .replace(
      /pathToFileURL\(createRequire\(import\.meta\.url\)\.resolve\((".+?")\)\)\.href/g,
      "$1",
    );
  const path = /startWorker\("(.+?)"/.exec(code)?.[1];
  if (path === undefined) return code;
  const worker = JSON.stringify(await bundle(`require("./dist/${path}.js");`, { minify: true }));
  return code.replace(`startWorker("${path}"`, () => `startWorker(${worker}`);
}

function setup({ onResolve, onLoad }) {
  // An ES bundle has no `require`, and a CommonJS file no `import`.
  onResolve({ filter: /^[a-z]/ }, ({ path, namespace }) => {
    if (!isBuiltin(path)) return undefined;
    return namespace === "builtin" ? { path, external: true } : { path, namespace: "builtin" };
  });
  onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
    contents: `module.exports = process.getBuiltinModule?.("${path}") ?? require("${path}");`,
  }));
  onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
    const name = STAND_INS.find((x) => resolve(resolveDir, path) === resolve(`dist/${x}.js`));
    return name && { path: standInFor(name) };
  });
  onLoad({ filter: /\.[cm]?js$/ }, async ({ path }) => {
    const folder = /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(path)?.[0];
    if (path.startsWith(resolve("dist"))) {
      return { contents: await withoutLookUps(readFileSync(path, "utf8")) };
    }
    includedPackages.add(folder);
  });
}

async function bundle(contents, options) {
  const { outputFiles, warnings } = await build({
    stdin: { contents, resolveDir: "." },
    bundle: true,
    platform: "node",
    target: "node20",
    // Every name stays, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 500,
    legalComments: "none",
    write: false,
    inject: [standInFor("package-files")],
    define: { $routines },
    banner: { js: '"use strict"; function $firstFunction(look) { return look(); }' },
    footer: { js: "function $lastFunction(look) { return look(); }" },
    external: Object.keys(dependencies).filter((name) => !INCLUDED.includes(name)),
    plugins: [{ name: "portable", setup }],
    ...options,
  });
  if (warnings.length > 0) throw new Error("The portable build has warnings.");
  return outputFiles[0].text;
}

function licenceOf(folder) {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  return `${name} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
}

mkdirSync(OUT, { recursive: true });
const write = (name, ...lines) => writeFileSync(`${OUT}/${name}`, `${lines.join("\n")}\n`);
const loaders = Object.entries(ENTRIES).map(
  ([x, path]) => `exports.${x} = () => require("${path}");`,
);
write("library.cjs", await bundle(loaders.join("\n")));
write("licences.txt", [...includedPackages].sort().map(licenceOf).join("\n\n"));
write("index.d.cts", 'export * from "../index.js";');
write("runtime.d.cts", 'export * from "../autograph/runtime/index.js";');
// These two run only in Node, which can require them as they are.
for (const name of ["register", "transform"]) {
  write(`${name}.cjs`, `module.exports = require("../bundle/${name}.js");`);
  write(`${name}.d.cts`, `export * from "../autograph/${name}.js";`);
}
for (const [name, path] of Object.entries(ENTRIES)) {
  const names = Object.keys(await import(`.${path}`));
  write(`${name}.cjs`, `module.exports = require("./library.cjs").${name}();`);
  write(
    `${name}.mjs`,
    'import library from "./library.cjs";',
    `const { ${names.map((x, i) => `${x}: $${i}`).join(", ")} } = library.${name}();`,
    `export { ${names.map((x, i) => `$${i} as ${x}`).join(", ")} };`,
  );
}
