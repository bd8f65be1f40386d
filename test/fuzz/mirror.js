/**
 * A copy of the package with a counter in each block. Asking V8 for its own counts would take
 * milliseconds a run, and so would a loader's hooks.
 */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { transformSync } from "@swc/core";
import { parseAst } from "rollup/parseAst";
import { walk } from "../../scripts/standalone/syntax.js";
import { COUNTERS } from "./journal.js";

const ROOT = fileURLToPath(new URL("../../", import.meta.url));
/** Inside the repository, where it finds the packages. */
export const MIRROR = join(ROOT, "build", `fuzzed-package-${process.pid}`);
const NEEDED = /^kernels\/.*\.|^(?!autograph|bundle|standalone).*\.js$/;
const HELPERS = /^(cases\/.*|fuzz\/.*|support\/data|proto\/(library|programs))\.[jt]s$/;
const FUZZED =
  /^(cli\/inputs|formats|libtensorflow|lowering|ops|proto|runtime|tra|wasm-kernels\/(routines|bands|kernel-cache))/;

/** The children of a node that may or may not run. */
function branchesOf(node) {
  if (/^(IfStatement|ConditionalExpression)$/.test(node.type)) {
    return [node.consequent, node.alternate ?? []].flat();
  }
  if (node.type === "LogicalExpression") return [node.right];
  if (node.type === "SwitchCase") return node.consequent.slice(0, 1);
  return /Function|^(For|While|DoWhile|Catch)/.test(node.type) ? [node.body] : [];
}

/** Where to insert what, so that `count` runs before the node. */
function insertionsFor({ type, start, end }, count) {
  if (type === "BlockStatement") return [[start + 1, `${count};`]];
  if (type === "VariableDeclaration") return [[start, `${count};`]];
  const [open, close] = type.endsWith("Statement") ? [`{${count};`, "}"] : [`(${count},`, ")"];
  return [
    [start, open],
    [end, close, -start],
  ];
}

function instrument(code, first) {
  const branches = [];
  walk(parseAst(code), (node) => branches.push(...branchesOf(node)));
  // At one place, what started last is closed first, and before anything opens.
  const insertions = branches
    .flatMap((node, i) => insertionsFor(node, `$hits[${first + i}]++`))
    .sort(([a, , rankA = 0], [b, , rankB = 0]) => a - b || rankA - rankB);
  const pieces = insertions.map(([at, text], i) => code.slice(insertions[i - 1]?.[0], at) + text);
  return { source: pieces.join("") + code.slice(insertions.at(-1)?.[0]), count: branches.length };
}

function filesIn(folder) {
  return fs
    .readdirSync(join(ROOT, folder), { recursive: true })
    .map((x) => x.replaceAll("\\", "/"));
}

function copy(from, to, change = (bytes) => bytes) {
  fs.mkdirSync(dirname(join(MIRROR, to)), { recursive: true });
  fs.writeFileSync(join(MIRROR, to), change(fs.readFileSync(join(ROOT, from))));
}

/** Gives the counters of each module. In the mirror, src/ is the build, so tests run as they are. */
export function makeMirror() {
  process.on("exit", () => fs.rmSync(MIRROR, { recursive: true }));
  const modules = [];
  let next = 0;
  for (const path of filesIn("dist")
    .filter((x) => NEEDED.test(x))
    .sort()) {
    copy(`dist/${path}`, `dist/${path}`, (code) => {
      if (!FUZZED.test(path)) return code;
      const { source, count } = instrument(String(code), next);
      modules.push({ path, first: next, count });
      next += count;
      // Workers count too, and nobody looks.
      return `globalThis.$hits ??= new Uint8Array(${COUNTERS});${source}`;
    });
  }
  if (next > COUNTERS) throw new Error(`the build needs ${next} counters`);
  const jsc = { target: "es2022", parser: { syntax: "typescript" } };
  for (const path of filesIn("test").filter((x) => HELPERS.test(x))) {
    const toScript = (code) =>
      path.endsWith(".ts") ? transformSync(String(code), { jsc }).code : code;
    copy(`test/${path}`, `test/${path.replace(/ts$/, "js")}`, toScript);
  }
  copy("package.json", "package.json");
  fs.symlinkSync(join(MIRROR, "dist"), join(MIRROR, "src"), "junction");
  fs.symlinkSync(join(ROOT, "native"), join(MIRROR, "native"), "junction");
  return modules;
}
