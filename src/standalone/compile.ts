/** Turns a function into the files of a module that needs nothing of tracefn. */
import { isAbsolute, relative } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { invalid } from "../abstract/errors.js";
import { formatShape, type Shape, shapesAgree, sizeOf } from "../abstract/shape.js";
import { quoteAll } from "../proto/names.js";
import { writeDeclarations } from "./declarations.js";
import { describe } from "./describe.js";
import { planOpenings } from "./openings.js";
import { type Findings, probe } from "./probe/index.js";
import { nameOf } from "./runtime/variants.js";
import { writeScript } from "./script.js";
import { allNodes, argumentsOf, type Source } from "./source.js";
import { buildWasm } from "./wasm.js";

export interface CompileOptions {
  /** That of the files, without an extension. */
  readonly name: string;
  /** Calls that must be fast, each as the shapes of the arguments. */
  readonly shapes?: readonly (readonly Shape[])[];
  /** Whether multiply-add may be fused, which needs an engine with relaxed SIMD. */
  readonly relaxedSimd?: boolean;
  /** Whether errors name the lines that made the ops. The default is true. */
  readonly debugInfo?: boolean;
}

export interface Compiled {
  /** By name. */
  readonly files: ReadonlyMap<string, string | Uint8Array>;
  readonly warnings: readonly string[];
}

/** A module may be published, so it says no more of this machine's folders than it must. */
function fromWorkingFolder(position: string): string {
  const path = position.startsWith("file:///") ? fileURLToPath(position) : position;
  const short = isAbsolute(path) ? relative(process.cwd(), path) : path;
  return short.startsWith("..") ? path : short;
}

function formatShapes(shapes: readonly (readonly (number | null)[] | null)[]): string {
  return `[${shapes.map(formatShape).join(", ")}]`;
}

function checkShapes(source: Source, shapes: readonly Shape[]): void {
  const wanted = argumentsOf(source).map(({ type }) => type.shape);
  if (shapes.length === wanted.length && shapes.every((x, i) => shapesAgree(x, wanted[i]))) return;
  throw invalid(`the shapes ${formatShapes(shapes)} do not fit ${formatShapes(wanted)}.`);
}

function warningsOf({ accepted }: Findings, wanted: readonly (readonly Shape[])[]): string[] {
  const refused = wanted.filter((shapes) => !accepted.includes(shapes));
  const warnings = refused.map((x) => `the function failed on made-up data of ${formatShapes(x)}.`);
  if (accepted.some((shapes) => shapes.every((shape) => sizeOf(shape) > 0))) return warnings;
  const remedy = "Give the shapes of a call's arguments with --shapes.";
  return [...warnings, `no trial call succeeded, so the module will be right but slow. ${remedy}`];
}

function unsetWarnings({ state }: Source): string[] {
  const names = state.filter(({ kind }) => kind === "unset").map(({ name }) => name);
  if (names.length === 0) return [];
  const remedy = "Before the first call, give them some with variables[name].assign().";
  return [`an export holds no values for the variables ${quoteAll(names)}. ${remedy}`];
}

export function compile(source: Source, options: CompileOptions): Compiled {
  const { name, shapes = [], relaxedSimd = false, debugInfo = true } = options;
  for (const call of shapes) checkShapes(source, call);
  const { description, weights } = describe(source, (position) =>
    debugInfo ? fromWorkingFolder(position) : undefined,
  );
  const findings = probe(source, shapes);
  const wasm = buildWasm(findings.kernels, allNodes(source.graph), { relaxedSimd });
  const openings = planOpenings(source, shapes, [...wasm.entries, ...findings.kernels.map(nameOf)]);
  const declarations = writeDeclarations(source);
  const files = new Map<string, string | Uint8Array>([
    [`${name}.mjs`, writeScript(name, { description, openings }, wasm)],
    [`${name}.wasm`, wasm.bytes],
    [`${name}.weights`, weights],
    [`${name}.d.ts`, declarations],
    // TypeScript looks for the types of an .mjs file under this name alone.
    [`${name}.d.mts`, declarations],
  ]);
  return { files, warnings: [...unsetWarnings(source), ...warningsOf(findings, shapes)] };
}
