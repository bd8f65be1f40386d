/** docs/ops.md, from the built op records. */
import * as dtypes from "../../dist/abstract/dtype.js";
import "../../dist/index.js";
import { allOps } from "../../dist/ops/core/op.js";
import { byName, code, table } from "./markdown.js";

/** The names by which the page abbreviates sets of dtypes, largest first. */
const DTYPE_SETS = Object.entries({
  dense: dtypes.DENSE,
  numbers: dtypes.NUMBERS,
  "signed numbers": dtypes.SIGNED_NUMBERS,
  integers: dtypes.INTEGERS,
  floats: dtypes.FLOATS,
});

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
    Object.entries(op.attrs)
      .filter(([name]) => !name.startsWith("_"))
      .map(formatAttribute)
      .join(", "),
    ways.join(" or ") || "plan",
    op.gradient || callsGraphs(op.attrs) ? "yes" : "no",
    batchingOf(op),
  ];
}

const ops = allOps().filter(({ name }) => !name.startsWith("_"));

export const opsPage = `# Ops

\`npm run docs\` writes this page from the source. [The API](api.md) has the functions that you call.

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
