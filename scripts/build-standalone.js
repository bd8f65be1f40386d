/**
 * Builds the kit that `tracefn compile` links a module's JavaScript from: the library as minified
 * top-level statements, each with those that it needs. Doing this once, here, spares the command a
 * bundler, and lets it leave out the record of every op that a graph does not use.
 */
import { writeFileSync } from "node:fs";
import { minifySync } from "@swc/core";
import { KIT_FILE } from "../dist/standalone/link.js";
import { bundleLibrary, bundleWorker, inPackage, namesIn } from "./standalone/bundle.js";
import { findDependencies, findOps } from "./standalone/dependencies.js";
import { compiledEagerly } from "./standalone/eager.js";
import { methodsUsedBy, nameOfMethod, splitMethods } from "./standalone/methods.js";
import { withNumbersInlined } from "./standalone/numbers.js";
import { shortenProperties } from "./standalone/properties.js";
import { declaredBy, statementsOf, walk } from "./standalone/syntax.js";

const WITH_GRAPHS = "While$|If$|Case$|Call$";

/**
 * What the executor mentions, but calls only for certain ops or entries of routines. A module with
 * none of those lacks the declaration.
 */
const ONLY_FOR = {
  FusedLoop: "While$",
  runLoop: "While$",
  layOutLoop: "While$",
  takeTurns: "While$",
  updatingInPlace: "While$",
  optimize: WITH_GRAPHS,
  inferResults: WITH_GRAPHS,
  formatElements: "^(Assert|PrintV2|StringFormat)$",
  winogradPass: "winograd",
  winogradRows: "winograd",
  scheduleInputGradient: "BackpropInput$",
  scheduleMatMul: "^matmul",
  scheduleMatMulRows: "^matmul",
  scheduleConvolution: "^convolve",
  scheduleConvolutionRows: "^convolve",
  scheduleDepthwise: "^depthwise",
  scheduleDepthwiseRows: "^depthwise",
  schedulePool: "_pool",
  scheduleScan: "^scan",
  scheduleSort: "^sort",
  scheduleRandom: "^random",
  scheduleSuppression: "^suppression",
};

/** What a first call seldom runs, and so is not worth compiling as the module loads. */
const LATE_NAMES = namesIn([
  ...["abstract/errors", "abstract/format", "abstract/half", "ops/core/call"],
  ...["common-subexpressions", "fold-constants", "inline", "rewrite"].map((x) => `lowering/${x}`),
  ...["interpreter", "primitives"].map((x) => `standalone/runtime/${x}`),
  ...["groups", "job", "runner", "timing"].map((x) => `wasm-kernels/bands/${x}`),
  ...["packed-weights", "packing-steps", "pool-protocol", "program"].map(
    (x) => `wasm-kernels/${x}`,
  ),
]);

/** Rollup numbers the names that several files declare. */
const nameOf = (statement) => declaredBy(statement)[0]?.replace(/\$\d+$/, "");

/** Minifies as a script, whose top level keeps its names. */
function minifyLocally(code, options) {
  const script = code.replaceAll("import.meta", "importMeta");
  const result = minifySync(script, { module: false, ecma: 2022, ...options });
  return `${result.code.replaceAll("importMeta", "import.meta")};`;
}

const isImport = ({ type }) => type === "ImportDeclaration";

/** A function as a constant, which is shorter. Undefined for any other statement. */
function asArrow(statement) {
  const { type, id, generator, async, body, start, text } = statement;
  let isPlain = type === "FunctionDeclaration" && !generator;
  walk(isPlain && statement, (node) => {
    isPlain &&= node.type !== "ThisExpression" && node.name !== "arguments";
  });
  if (!isPlain) return undefined;
  const parameters = text.slice(id.end - start, body.start - start);
  return `const ${id.name}=${async ? "async" : ""}${parameters}=>${text.slice(body.start - start)}`;
}

const originals = statementsOf(await bundleLibrary());
const exports = originals.pop();
const body = originals.flatMap((x) => (isImport(x) ? [] : x.text)).join("\n");
// With short locals, a name of the top level can refer to nothing else.
const all = [
  ...originals.filter(isImport),
  ...statementsOf(withNumbersInlined(minifyLocally(body, { compress: false, mangle: true }))),
];
const { definers, ops } = await findOps(all);
const dependencies = findDependencies(all, definers);
const rootOf = ({ local }) => all.findIndex((x) => declaredBy(x).includes(local.name));

const reached = new Set([...Object.values(definers), ...exports.specifiers.map(rootOf)]);
for (const index of reached) {
  const { needs, methods } = dependencies[index];
  for (const other of [...needs, ...methods.flatMap((x) => x.needs)]) reached.add(other);
}
// Functions were hoisted, so as constants they come first.
const kept = [...reached]
  .map((index) => ({ index, arrow: asArrow(all[index]) }))
  .sort((a, b) => !a.arrow - !b.arrow || a.index - b.index);
const places = new Map(kept.map(({ index }, place) => [index, place]));

// Each is compressed alone, so that nothing moves between them.
const pieces = kept.map(({ index, arrow = all[index].text }) =>
  isImport(all[index]) ? arrow : minifyLocally(arrow, { compress: { passes: 2 }, mangle: false }),
);
const worker = minifySync(await bundleWorker(), { compress: true, mangle: true }).code;
const signatures = JSON.stringify(ops.map((op) => [op.inputs, op.outputs, op.types, op.attrs]));
const whole = shortenProperties(pieces.join(""), worker + signatures) + exports.text;
const short = statementsOf(minifySync(whole, { module: true, compress: false, mangle: true }).code);
const { specifiers } = short.pop();
if (short.length !== kept.length) throw new Error("Minifying has merged or split statements.");

const split = short.map(splitMethods);
const methodNames = new Set(split.flatMap(({ methods }) => methods.map(nameOfMethod)));

function pieceOf(code, node, { needs, names }) {
  const uses = methodsUsedBy(node, methodNames);
  return { code, needs: needs.map((other) => places.get(other)), names, uses };
}

function statementAt(index, place) {
  const [{ text, start }, { rest, methods }] = [short[place], split[place]];
  const [name, found] = [nameOf(all[index]), dependencies[index]];
  if (methods.length !== found.methods.length) throw new Error(`Minifying has changed ${name}.`);
  const textOf = (node) => text.slice(node.start - start, node.end - start);
  const code = methods.reduceRight(
    (left, method) => left.slice(0, method.start - start) + left.slice(method.end - start),
    text,
  );
  const isLate = LATE_NAMES.has(name) || rest.type === "ClassDeclaration";
  return {
    ...pieceOf(isLate ? code : compiledEagerly(code), rest, found),
    methods: methods.map((method, i) => ({
      ...pieceOf(textOf(method), method, found.methods[i]),
      name: nameOfMethod(method),
    })),
    onlyFor: ONLY_FOR[name],
    imports: all[index].source?.value,
  };
}

const mapValues = (object, f) => Object.fromEntries(Object.entries(object).map(f));
const kit = {
  statements: kept.map(({ index }, place) => statementAt(index, place)),
  ops: mapValues(definers, ([op, index]) => [op, places.get(index)]),
  roots: mapValues(exports.specifiers, ([i, root]) => [
    root.exported.name,
    [specifiers[i].local.name, places.get(rootOf(root))],
  ]),
  worker,
};
writeFileSync(inPackage(KIT_FILE), JSON.stringify(kit));
