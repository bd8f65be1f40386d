/**
 * Writes docs/ops.md from the public functions' TSDoc and the built op records.
 * With `--check` it only fails if the file is out of date.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import * as dtypes from "../dist/abstract/dtype.js";
import "../dist/index.js";
import { allOps } from "../dist/ops/core/op.js";

const ENTRY = fileURLToPath(new URL("../src/index.ts", import.meta.url));
const PAGE = new URL("../docs/ops.md", import.meta.url);

/** The names by which the page abbreviates sets of dtypes, largest first. */
const DTYPE_SETS = Object.entries({
  dense: dtypes.DENSE,
  numbers: dtypes.NUMBERS,
  "signed numbers": dtypes.SIGNED_NUMBERS,
  integers: dtypes.INTEGERS,
  floats: dtypes.FLOATS,
});

const code = (text) => `\`${text}\``;
const byName = (a, b) => a.name.localeCompare(b.name, "en");

function table(header, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [header, header.map(() => "---"), ...rows].map(line).join("\n");
}

function formatParameter(parameter, checker) {
  const declaration = parameter.valueDeclaration;
  if (declaration.dotDotDotToken) return `...${parameter.name}`;
  const isOptions = parameter.name === "options" || ts.isObjectBindingPattern(declaration.name);
  const type = checker.getTypeOfSymbol(parameter).getNonNullableType();
  const keys = isOptions && type.getProperties().map(({ name }) => name);
  const text = keys ? `{${keys.join(", ")}}` : parameter.name;
  return checker.isOptionalParameter(declaration) ? `${text}?` : text;
}

/** What the package exports that can be called or constructed, with the folder it comes from. */
function publicFunctions() {
  const program = ts.createProgram([ENTRY], { module: ts.ModuleKind.NodeNext, strict: true });
  const checker = program.getTypeChecker();
  const exported = checker.getExportsOfModule(
    checker.getSymbolAtLocation(program.getSourceFile(ENTRY)),
  );
  return exported.flatMap((alias) => {
    const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
    if (!symbol.valueDeclaration) return [];
    const signatures = checker.getTypeOfSymbol(symbol).getCallSignatures();
    const comment = [symbol, ...signatures]
      .map((documented) => ts.displayPartsToString(documented.getDocumentationComment(checker)))
      .find(Boolean);
    if (!comment) throw new Error(`${alias.name} is public, so it needs a TSDoc comment.`);

    const parameters = signatures[0]?.parameters.map((each) => formatParameter(each, checker));
    const { fileName } = symbol.valueDeclaration.getSourceFile();
    const label = symbol.flags & ts.SymbolFlags.Class ? `class ${alias.name}` : alias.name;
    return {
      name: alias.name,
      usage: parameters ? `${alias.name}(${parameters.join(", ")})` : label,
      summary: comment.replace(/\s+/g, " ").split(/(?<=\.) (?=[A-Z`])/)[0],
      family: /([^/]+)\/[^/]+$/.exec(fileName)[1],
    };
  });
}

function functionSections() {
  const functions = publicFunctions().sort(byName);
  const families = [...new Set(functions.map(({ family }) => family))].sort();
  return families.map((name) => {
    const members = functions.filter(({ family }) => family === name);
    const rows = members.map(({ usage, summary }) => [code(usage), summary]);
    return `### ${name}\n\n${table(["Function", "Summary"], rows)}`;
  });
}

function formatDTypes(allowed) {
  let rest = allowed;
  const sets = [];
  for (const [name, set] of DTYPE_SETS) {
    if (!set.every((dtype) => rest.includes(dtype))) continue;
    sets.push(name);
    rest = rest.filter((dtype) => !set.includes(dtype));
  }
  return [...sets, ...rest].join(", ");
}

function formatArgument({ name, type, count, isMixedList }) {
  return `${name}: ${isMixedList ? `list(${type})` : count ? `${count} * ${type}` : type}`;
}

function formatAttribute([name, { kind, isList, defaultValue }]) {
  if (defaultValue === undefined) return code(`${name}: ${isList ? `list(${kind})` : kind}`);
  return code(`${name} = ${kind === "float" ? defaultValue : JSON.stringify(defaultValue)}`);
}

/** The transforms handle such an op themselves, by transforming its graphs. */
const callsGraphs = (attrs) => Object.values(attrs).some(({ kind }) => kind === "func");

function batchingOf({ batch, attrs, inputs, accessesVariable, effect }) {
  if (batch || callsGraphs(attrs)) return "rule";
  const isNeverBatched = inputs.every(({ type }) => type === "resource" || type === "string");
  return isNeverBatched || (accessesVariable && effect === "writes") ? "once" : "loop";
}

function opRow(op) {
  const [inputs, outputs] = [op.inputs, op.outputs].map((args) => args.map(formatArgument));
  const typeNames = new Set(op.inputs.map(({ type }) => type).filter((t) => !dtypes.isDType(t)));
  const ways = [op.lower && "kernel", op.run && "steps"].filter(Boolean);
  return [
    op.name,
    code(`(${inputs.join(", ")}) → (${outputs.join(", ")})`),
    [...typeNames]
      .map((name) => `${name}: ${formatDTypes(op.types?.[name] ?? dtypes.DENSE)}`)
      .join("; "),
    Object.entries(op.attrs).map(formatAttribute).join(", "),
    ways.join(" or ") || "plan",
    op.gradient || callsGraphs(op.attrs) ? "yes" : "no",
    batchingOf(op),
  ];
}

const ops = allOps().filter(({ name }) => !name.startsWith("_"));
const page = `# Functions and ops

\`npm run docs\` writes this page from the source. Each function's TSDoc says more.

## Functions

They are grouped by the folder that defines them, and all are imported from \`"tracefn"\`.

${functionSections().join("\n\n")}

## Ops

These ${ops.length} TensorFlow ops may occur in an imported function, and \`context.execute\` runs them by name.

${table(
  ["Runs as", "Meaning"],
  [
    ["kernel", "Kernel IR: a loop that fuses with its neighbours, a view, or a SIMD routine."],
    ["steps", "Other ops, one at a time: for effects, lists and shapes that depend on data."],
    ["plan", "Lowering handles it itself: constants, shapes, calls and control flow."],
  ],
)}

${table(
  ["vmap", "Meaning"],
  [
    ["rule", "A few ops serve all the examples. [vmap](vmap.md) lists the exceptions."],
    ["loop", "The op runs for one example after another."],
    ["once", "The op runs once, for all the examples alike."],
  ],
)}

${table(
  ["Set", "Dtypes"],
  DTYPE_SETS.map(([name, set]) => [name, set.join(", ")]),
)}

${table(["Op", "Signature", "Dtypes", "Attributes", "Runs as", "Gradient", "vmap"], ops.sort(byName).map(opRow))}
`;

if (!process.argv.includes("--check")) {
  writeFileSync(PAGE, page);
} else if (readFileSync(PAGE, "utf8") !== page) {
  console.error("docs/ops.md is out of date. Run `npm run docs`.");
  process.exitCode = 1;
}
