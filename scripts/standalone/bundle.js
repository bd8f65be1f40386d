/** The library as one scope, changed where a standalone module differs from it. */
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { transformSync } from "@swc/core";
import { rollup } from "rollup";
import { parseAst } from "rollup/parseAst";
import { declaredBy, replaceNodes, statementsOf, walk } from "./syntax.js";

export const inPackage = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const inDist = (path) => inPackage(`dist/${path}.js`);

/** The names that the top levels of these files declare. */
export function namesIn(files) {
  const statements = files.flatMap((file) => statementsOf(readFileSync(inDist(file), "utf8")));
  const own = statements.filter(({ source }) => !source);
  return new Set(own.flatMap((statement) => declaredBy(statement.declaration ?? statement)));
}

/** What needs Node, a compiler or another device, and its namesake in `stand-ins/`. */
const STAND_INS = new Map(
  [
    "node:buffer",
    "node:os",
    "node:process",
    "abstract/bytes",
    "abstract/device-scope",
    "abstract/public",
    "abstract/source-position",
    "abstract/workers",
    "kernel-ir/census",
    "lowering/optimize",
    "lowering/pass-runner",
    "lowering/place",
    "lowering/switches",
    "metrics/probes",
    "wasm-kernels/deputy",
    "runtime/detours",
    "runtime/engine",
    "runtime/placement",
    "runtime/segment-runner",
    "wasm-kernels/compiler",
    "wasm-kernels/outline",
    "wasm-kernels/pool",
    "wasm-kernels/pool-protocol",
    "wasm-kernels/stopwatch",
  ].map((name) => [
    name.startsWith("node:") ? name : inDist(name),
    inDist(`standalone/stand-ins/${name.split(/[:/]/).at(-1)}`),
  ]),
);

/** The rules of an op's record that serve transforms, which a module has none of. */
const TRANSFORM_RULES = ["gradient", "tangent", "curvature", "batch"];
/** Other objects have a `batch` too, which is a size. They have none of these, and lie elsewhere. */
const RECORD_FIELDS = ["infer", "lower", "run", "scalar", "types", "staticInputs"];
const RECORD_FOLDERS = ["ops", "tracing"];

function withoutTransformRules(code) {
  const rules = [];
  walk(parseAst(code), ({ type, properties }) => {
    if (type !== "ObjectExpression") return;
    if (!properties.some(({ key }) => RECORD_FIELDS.includes(key?.name))) return;
    // A call may define the op that a gradient is made of.
    const mayGo = ({ key, value }) => key.name === "batch" || value.type !== "CallExpression";
    rules.push(...properties.filter((x) => TRANSFORM_RULES.includes(x.key?.name) && mayGo(x)));
  });
  return replaceNodes(code, rules, "...{}");
}

/** The planner's checks of itself stay. What they found is told by running the model under `trace`. */
function withoutInternalReasons(code) {
  const reasons = [];
  walk(parseAst(code), ({ callee, arguments: args }) => {
    if (callee?.name === "internal") reasons.push(args[0]);
  });
  return replaceNodes(code, reasons, '"bad plan"');
}

/** A module wires in a device of its own. */
function withoutWiring(code) {
  const wiring = statementsOf(code).filter(({ source }) => !source);
  return replaceNodes(code, wiring, "");
}

/** No user calls these methods in a module, and a decorator brings long helpers along. */
function withoutApiChecks(id) {
  const source = inPackage("src") + id.slice(inPackage("dist").length).replace(/js$/, "ts");
  const text = readFileSync(source, "utf8").replace(/^ *@apiMethod\(.*\)$/gm, "");
  return transformSync(text, { jsc: { parser: { syntax: "typescript" }, target: "es2022" } }).code;
}

const forModules = {
  name: "for-modules",
  resolveId(source, importer) {
    const isFile = source.startsWith(".");
    const id = isFile ? resolve(dirname(importer), source) : source;
    const standIn = STAND_INS.get(id);
    if (standIn && standIn !== importer) return standIn;
    return isFile || !importer ? id : false;
  },
  resolveDynamicImport: () => false,
  transform(code, id) {
    if (id === inDist("index")) return withoutWiring(code);
    const [, folder] = id.slice(inPackage("dist").length).split(/[\\/]/);
    if (folder === "kernel-ir" || folder === "lowering") return withoutInternalReasons(code);
    const isLow = folder === "abstract" || folder === "ops";
    const plain = isLow && code.includes("__esDecorate") ? withoutApiChecks(id) : code;
    return RECORD_FOLDERS.includes(folder) ? withoutTransformRules(plain) : plain;
  },
};

async function bundle(input, options, output) {
  const quiet = { context: "globalThis", onwarn() {} };
  const build = await rollup({ input: inDist(input), ...quiet, ...options });
  return (await build.generate(output)).output[0].code;
}

/** Its last statement exports what `runtime/index.ts` does. */
export function bundleLibrary() {
  return bundle("standalone/runtime/index", { plugins: [forModules], treeshake: false }, {});
}

/** The pool's worker, as a function of its data. */
export async function bundleWorker() {
  const threads = "node:worker_threads";
  const output = { format: "iife", globals: { [threads]: "threads" } };
  const body = await bundle("wasm-kernels/pool-worker", { external: [threads] }, output);
  return `function serve(workerData) { const threads = { workerData }; ${body} }`;
}
