/** Gives short names to the properties that nothing but the library's own code can see. */
import { readFileSync } from "node:fs";
import { parseAst } from "rollup/parseAst";
import { inPackage } from "./bundle.js";
import { walk } from "./syntax.js";

/** What hands objects to the engine, the platform, the generated code or the user. */
const BORDER_FILES = [
  "abstract/errors",
  "standalone/runtime/description",
  "standalone/runtime/platform",
  "standalone/runtime/start",
  "standalone/runtime/values",
  "standalone/stand-ins/process",
  "wasm-kernels/code",
  "wasm-kernels/heap",
];
/** Those that the language reads or sets, but no built-in object has of its own. */
const PROTOCOLS =
  "constructor prototype then next done value get set writable configurable index groups";

function builtInNames() {
  const typed = Object.getPrototypeOf(Int8Array);
  const classes = [Object, Function, Array, String, Number, BigInt, Symbol, RegExp, Error, Promise];
  const others = [Map, Set, WeakMap, WeakRef, ArrayBuffer, DataView, typed, Int8Array, Buffer];
  const owners = [...classes, ...others, Math, JSON, Reflect, Atomics, WebAssembly, console];
  return owners.flatMap((x) => [x, x.prototype ?? {}]).flatMap(Object.getOwnPropertyNames);
}

/** Each place that names a property, and whether it defines that rather than reads it. */
function usesIn(tree, strings) {
  const uses = [];
  walk(tree, (node, parent) => {
    if (typeof node.value === "string") strings.push(node.value, node.value.toLowerCase());
    const name = node.key ?? node.property;
    if (name?.type !== "Identifier" || node.computed) return;
    const defines = node.key !== undefined && parent.type !== "ObjectPattern";
    uses.push({ name: name.name, start: name.start, defines, isShorthand: node.shorthand });
  });
  return uses.sort((a, b) => a.start - b.start);
}

function* shortNames(taken) {
  const letters = [..."abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  for (const first of ["", ...letters]) {
    yield* letters.map((letter) => first + letter).filter((name) => !taken.has(name));
  }
}

/** A name stays if `outside` has it as a word, or if it is a string too, and so may be looked up. */
export function shortenProperties(code, outside) {
  const strings = [];
  const uses = usesIn(parseAst(code), strings);
  const border = BORDER_FILES.map((file) => readFileSync(inPackage(`dist/${file}.js`), "utf8"))
    .flatMap((text) => usesIn(parseAst(text), []))
    .map(({ name }) => name);
  const words = `${outside} ${PROTOCOLS}`.match(/\w+/g);
  const fixed = new Set([...words, ...border, ...strings, ...builtInNames()]);
  const [defined, read] = [true, false].map(
    (wanted) => new Set(uses.flatMap(({ name, defines }) => (defines === wanted ? name : []))),
  );

  const counts = new Map();
  for (const { name } of uses) {
    const isOwn = defined.has(name) && read.has(name) && !fixed.has(name) && name.length > 2;
    if (isOwn) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const supply = shortNames(new Set([...fixed, ...defined, ...read]));
  const commonFirst = [...counts].sort((a, b) => b[1] - a[1]);
  const renamed = new Map(commonFirst.map(([name]) => [name, supply.next().value]));

  let [result, at] = ["", 0];
  for (const { name, start, isShorthand } of uses.filter(({ name }) => renamed.has(name))) {
    result += code.slice(at, start) + renamed.get(name) + (isShorthand ? `:${name}` : "");
    at = start + name.length;
  }
  return result + code.slice(at);
}
