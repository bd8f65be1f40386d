/** The bytes of a `FunctionDefLibrary` as a concrete function. */
import { describeValue, invalid, unimplemented } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { findForeignOp } from "../ops/core/op.js";
import { Closure, type ConcreteFunction, flatFunction } from "../tracing/concrete-function.js";
import { Graph, type Parameter } from "../tracing/graph.js";
import { attachPositions } from "./debug-info.js";
import { harmless, legalFunctionName, listOf, quote, quoteAll, within } from "./names.js";
import { dependencyOrder } from "./order.js";
import { byName, inNode, readFunction } from "./read-function.js";
import { readLibrary } from "./read-library.js";
import { type Callees, functionsNamedBy, isKnownOp } from "./read-node.js";
import { recordedTypes, shapelessTypes } from "./read-parameters.js";
import { bindResources, type Resources } from "./resources.js";
import type { FunctionDef, NodeDef } from "./schema.js";
import { MAX_BYTES, repeatedBytes } from "./tensor-proto.js";
import { type Bytes, toBytes } from "./wire.js";

/** What runs a function recurses into those that it calls. */
const MAX_NESTING = 200;
const MAX_OPS_NAMED = 200;

export interface ImportOptions {
  /** The function to import. The default is the library's first. */
  name?: string;
  /** The variables that its resource arguments stand for, in order or by name. */
  resources?: Resources;
  /** A `GraphDebugInfo` with the source positions of its nodes, where the library holds none. */
  debugInfo?: Bytes;
}

type Library = ReadonlyMap<string, FunctionDef>;

function nameOf({ signature }: FunctionDef): string {
  return signature.name;
}

function inFunction<T>(def: FunctionDef, action: () => T): T {
  return within(() => `the function ${quote(nameOf(def))}`, action);
}

function findEntry(library: Library, name: string | undefined): FunctionDef {
  const [first] = library.values();
  if (name === undefined) return first;
  if (typeof name !== "string") throw invalid(`name must be a string, not ${describeValue(name)}.`);
  const entry = library.get(name) ?? library.get(legalFunctionName(name));
  if (entry) return entry;
  throw invalid(
    `the library has no function ${quote(name)}, but ${quoteAll([...library.keys()])}.`,
  );
}

/** The functions that `entry` reaches, each after those that it calls. Refuses unknown ops. */
function calleesFirst(entry: FunctionDef, library: Library): FunctionDef[] {
  const unknownOps = new Set<string>();
  const find = (name: string): FunctionDef => {
    if (library.has(name)) return library.get(name)!;
    throw invalid(`the function ${quote(name)} is not in the library.`);
  };
  const calledBy = (node: NodeDef): FunctionDef[] => {
    if (isKnownOp(node.op)) return functionsNamedBy(node).map(find);
    if (library.has(node.op)) return [find(node.op)];
    if (findForeignOp(node.op)) return functionsNamedBy(node).map(find);
    if (node.op === "") throw invalid("it has no op.");
    unknownOps.add(node.op);
    return node.attr.flatMap(({ value }) => library.get(value?.func?.name ?? "") ?? []);
  };

  const callees = new Map<FunctionDef, FunctionDef[]>();
  const order = dependencyOrder(
    [entry],
    (def) => {
      const visit = (node: NodeDef): FunctionDef[] => inNode(node, () => calledBy(node));
      callees.set(
        def,
        inFunction(def, () => def.node_def.flatMap(visit)),
      );
      return callees.get(def)!;
    },
    (cycle) => invalid(`recursion through ${quoteAll(cycle.map(nameOf))} is not supported.`),
  );
  if (unknownOps.size > 0) {
    const ops = listOf([...unknownOps].sort(), harmless, MAX_OPS_NAMED);
    throw unimplemented(
      `tracefn has no op ${ops}. docs/ops.md lists those that it has. ` +
        'For those of libtensorflow, import the function under withDevice("tensorflow").',
    );
  }
  checkNesting(order, callees);
  return order;
}

function checkNesting(
  order: readonly FunctionDef[],
  callees: ReadonlyMap<FunctionDef, readonly FunctionDef[]>,
): void {
  const depths = new Map<FunctionDef, number>();
  for (const def of order) {
    const depth = callees.get(def)!.reduce((most, f) => Math.max(most, depths.get(f)! + 1), 0);
    if (depth > MAX_NESTING) throw invalid(`functions nest more than ${MAX_NESTING} deep.`);
    depths.set(def, depth);
  }
}

/** A small file must not stand for more than the largest could hold. */
function checkConstants(functions: readonly FunctionDef[]): void {
  let bytes = 0;
  const count = ({ attr }: NodeDef): void => {
    for (const { value } of attr) bytes += value?.tensor ? repeatedBytes(value.tensor) : 0;
    if (bytes <= MAX_BYTES) return;
    throw invalid("the library's constants claim 2 GiB or more, and it lacks their values.");
  };
  for (const def of functions) {
    inFunction(def, () => def.node_def.forEach((node) => inNode(node, () => count(node))));
  }
}

/** The entry, with its resource arguments moved to the end and bound. */
function readEntry(def: FunctionDef, callees: Callees, resources: Resources): Closure {
  const types = recordedTypes(def);
  const positions = [...types.keys()].filter((i) => types[i].dtype === "resource");
  const handles = bindResources(
    positions.map((i) => ({ name: def.signature.input_arg[i].name, held: types[i].contents?.[0] })),
    resources,
  ).map(({ handle }) => handle);
  positions.forEach((position, i) => (types[position] = handles[i].type));

  const graph = readFunction(def, types, callees);
  const isBound = ({ type }: Parameter): number => Number(type.dtype === "resource");
  const parameters = graph.parameters.toSorted((a, b) => isBound(a) - isBound(b));
  return new Closure(new Graph({ ...graph, parameters }), handles);
}

/**
 * A function of a `FunctionDefLibrary` that tracefn or TensorFlow wrote. It takes flat arguments,
 * and gives one tensor, or an array where there are several.
 */
export const importFunction = api(
  "importFunction",
  "bytes, { name, resources, debugInfo }",
  (bytes: Bytes, options: ImportOptions = {}): ConcreteFunction => {
    const library = byName(readLibrary(toBytes(bytes)), nameOf, "functions");
    if (options.debugInfo !== undefined) {
      attachPositions([...library.values()], toBytes(options.debugInfo));
    }
    const entry = findEntry(library, options.name);
    const callees = new Map<string, { def: FunctionDef; graph: Graph }>();
    const needed = calleesFirst(entry, library);
    checkConstants(needed);
    for (const def of needed.slice(0, -1)) {
      const graph = inFunction(def, () => readFunction(def, shapelessTypes(def), callees));
      callees.set(nameOf(def), { def, graph });
    }
    return flatFunction(
      inFunction(entry, () => readEntry(entry, callees, options.resources ?? [])),
    );
  },
);
