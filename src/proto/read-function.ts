/** One `FunctionDef` as a graph. */
import { invalid } from "../abstract/errors.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { type Edge, effectOf, Graph, type Node, type Parameter } from "../tracing/graph.js";
import { keepRunning } from "./keep.js";
import { harmless, quote, quoteAll, within } from "./names.js";
import { dependencyOrder } from "./order.js";
import { type Callees, outputNames, readNode } from "./read-node.js";
import { dtypeOfArgument } from "./read-parameters.js";
import type { ArgDef, FunctionDef, NodeDef } from "./schema.js";

export function byName<T>(
  items: readonly T[],
  nameOf: (item: T) => string,
  what: string,
): Map<string, T> {
  const found = new Map<string, T>();
  for (const item of items) {
    const name = nameOf(item);
    if (found.has(name)) throw invalid(`two ${what} are named ${quote(name)}.`);
    found.set(name, item);
  }
  return found;
}

export function inNode<T>(def: NodeDef, action: () => T): T {
  return within(() => `the node ${quote(def.name)} (${harmless(def.op)})`, action);
}

function isControl(reference: string): boolean {
  return reference.startsWith("^");
}

/** Resolves references: `argument`, `node:output`, `node:output:index`, and `^` before a name. */
class Scope {
  readonly #defs: ReadonlyMap<string, NodeDef>;
  readonly #parameters = new Map<string, Parameter>();
  /** The outputs of each node that has been read, by the name of the op's output argument. */
  readonly #outputs = new Map<string, Map<string, Edge[]>>();

  constructor({ node_def, signature }: FunctionDef, parameters: readonly Parameter[]) {
    this.#defs = byName(node_def, ({ name }) => name, "nodes");
    const names = byName(signature.input_arg, ({ name }) => name, "arguments").keys();
    [...names].forEach((name, i) => this.#parameters.set(name, parameters[i]));
  }

  /** The node that a reference names, in a list that is empty if it names an argument. */
  sourceOf(reference: string): NodeDef[] {
    const [name] = reference.replace(/^\^/, "").split(":", 1);
    if (this.#parameters.has(reference)) return [];
    if (this.#defs.has(name)) return [this.#defs.get(name)!];
    if (this.#parameters.has(name)) return [];
    throw invalid(`${quote(reference)} names no node and no argument.`);
  }

  edgesOf(reference: string): Edge[] {
    const whole = this.#parameters.get(reference.replace(/:0$/, ""));
    if (whole) return [whole];
    const [, name, output, index] = /^([^:]*):([^:]*)(?::(\d+))?$/.exec(reference) ?? [];
    const list = this.#outputs.get(name)?.get(output);
    if (list && index === undefined) return list;
    if (list?.[Number(index)]) return [list[Number(index)]];
    throw invalid(`${quote(reference)} names no argument, and no output as "node:output:index".`);
  }

  define(name: string, outputs: readonly Edge[], outputNames: readonly string[]): void {
    const lists = new Map<string, Edge[]>(outputNames.map((output) => [output, []]));
    outputNames.forEach((output, i) => lists.get(output)!.push(outputs[i]));
    this.#outputs.set(name, lists);
  }
}

function readResult(arg: ArgDef, reference: string | undefined, scope: Scope): Edge {
  const name = quote(arg.name);
  if (reference === undefined) throw invalid(`nothing is returned for the output ${name}.`);
  const edges = scope.edgesOf(reference);
  if (edges.length !== 1) throw invalid(`the output ${name} is given ${edges.length} tensors.`);
  const [declared, actual] = [dtypeOfArgument(arg), edges[0].type.dtype];
  if (declared === actual) return edges[0];
  throw invalid(`the output ${name} is declared as ${declared}, but is ${actual}.`);
}

/** `callees` must hold every function that this one names. */
export function readFunction(
  def: FunctionDef,
  types: readonly TensorType[],
  callees: Callees,
): Graph {
  const { name, input_arg, output_arg, control_output } = def.signature;
  const parameters = input_arg.map((arg, i) => ({ name: harmless(arg.name), type: types[i] }));
  const scope = new Scope(def, parameters);
  const ancestry = (roots: readonly NodeDef[]): NodeDef[] =>
    dependencyOrder(
      roots,
      (node) => inNode(node, () => node.input.flatMap((input) => scope.sourceOf(input))),
      (cycle) => invalid(`the nodes ${quoteAll(cycle.map((node) => node.name))} form a cycle.`),
    );

  const nodes = new Map<NodeDef, Node>();
  for (const nodeDef of ancestry(def.node_def)) {
    inNode(nodeDef, () => {
      const inputs = nodeDef.input.flatMap((x) => (isControl(x) ? [] : scope.edgesOf(x)));
      const node = readNode(nodeDef, inputs, callees);
      nodes.set(nodeDef, node);
      scope.define(nodeDef.name, node.outputs, outputNames(nodeDef, node, callees));
    });
  }

  const returned = new Map(def.ret.map(({ key, value }) => [key, value]));
  const results = output_arg.map((arg) => readResult(arg, returned.get(arg.name), scope));
  const controls = new Map(def.control_ret.map(({ key, value }) => [key, value]));
  const missing = control_output.filter((output) => !controls.has(output));
  if (missing.length > 0)
    throw invalid(`no node is given for the control output ${quoteAll(missing)}.`);

  const wanted = [...output_arg.map((arg) => returned.get(arg.name)!), ...controls.values()];
  const required = ancestry([
    ...wanted.flatMap((reference) => scope.sourceOf(reference)),
    ...def.node_def.filter((node) => effectOf(nodes.get(node)!) === "writes"),
  ]).map((node) => nodes.get(node)!);
  const kept = keepRunning([...nodes.values()], results, new Set(required));
  return new Graph({ name: harmless(name), parameters, nodes: kept, results });
}
