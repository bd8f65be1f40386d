/** The graph: a typed, immutable list of nodes in program order. */
import { AbstractFunction, type Attrs, type AttrValue, type Effect } from "../abstract/attrs.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import type { SourcePosition } from "../abstract/source-position.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { findOp, type Op } from "../ops/core/op.js";
import { typeOfConstant } from "../ops/core/inference.js";

/** One tensor in a graph: a parameter or an output of a node. Its identity is its name. */
export interface Edge {
  readonly type: TensorType;
}

export interface Parameter extends Edge {
  readonly name: string;
  /** Set when every call passes this very tensor, so that lowering may fold it. */
  readonly constant?: EagerTensor;
  /** For a capture that must not be folded: what a call passes once that has been disposed of. */
  readonly spare?: EagerTensor;
}

export interface Node {
  readonly op: Op;
  readonly inputs: readonly Edge[];
  /** Complete: every attribute of the op's record is there. */
  readonly attrs: Attrs;
  readonly outputs: readonly Edge[];
  /** What an export calls it, if not after its op. */
  readonly name?: string;
  /** The user's line that made it. */
  readonly position?: SourcePosition;
  /** Set if it is part of the gradient of that op, whose line it has. */
  readonly gradientOf?: string;
  /** Set by a `withDevice` inside the traced function. Other nodes run where the call does. */
  readonly device?: string;
}

export interface GraphParts {
  readonly name: string;
  readonly parameters: readonly Parameter[];
  /** Each after the nodes that it reads from, and after the effects that it must follow. */
  readonly nodes: readonly Node[];
  readonly results: readonly Edge[];
}

/** A function that captures nothing: the in-memory form of a `FunctionDef`. */
export class Graph extends AbstractFunction implements GraphParts {
  readonly name: string;
  readonly parameters: readonly Parameter[];
  readonly nodes: readonly Node[];
  readonly results: readonly Edge[];
  readonly effect: Effect;
  readonly parameterTypes: readonly TensorType[];
  readonly resultTypes: readonly TensorType[];
  /** Where it was last called, for explaining it. */
  latestDevice: string | undefined;

  constructor({ name, parameters, nodes, results }: GraphParts) {
    super();
    this.name = name;
    this.parameters = parameters;
    this.nodes = nodes;
    this.results = results;
    this.effect = nodes.map(effectOf).reduce(stronger, "none");
    this.parameterTypes = parameters.map(({ type }) => type);
    this.resultTypes = results.map(({ type }) => type);
  }
}

function stronger(a: Effect, b: Effect): Effect {
  return a === "writes" || b === "none" ? a : b;
}

/** The graphs among a node's attributes. */
export function graphsOf({ attrs }: Pick<Node, "attrs">): Graph[] {
  const graphs: Graph[] = [];
  for (const name in attrs) {
    const value = attrs[name];
    if (value instanceof Graph) graphs.push(value);
    else if (Array.isArray(value) && value[0] instanceof Graph) graphs.push(...value);
  }
  return graphs;
}

/** The attributes, with each graph among them replaced. */
export function mapGraphs(attrs: Attrs, replace: (graph: Graph) => Graph): Attrs {
  const copy = (value: AttrValue | undefined): AttrValue | undefined => {
    if (Array.isArray(value)) return value.map(copy) as AttrValue;
    return value instanceof Graph ? replace(value) : value;
  };
  return Object.fromEntries(Object.entries(attrs).map(([name, value]) => [name, copy(value)]));
}

export function effectOf(node: Pick<Node, "op" | "attrs">): Effect {
  return graphsOf(node).reduce(
    (all, { effect }) => stronger(all, effect),
    node.op.effect ?? "none",
  );
}

/** The ops that give their inputs back, position by position. */
export const IDENTITIES: ReadonlySet<string> = new Set(["Identity", "IdentityN", "StopGradient"]);

/** A `Const` node. It owns `value`, which must never be disposed of. */
export function constantNode(value: EagerTensor, output?: Edge): Node {
  const outputs = [output ?? { type: typeOfConstant(value) }];
  return { op: findOp("Const"), inputs: [], attrs: { value }, outputs };
}

export function identityNode(input: Edge, output: Edge = { type: input.type }): Node {
  return { op: findOp("Identity"), inputs: [input], attrs: {}, outputs: [output] };
}

/** The value of a `Const` node, and undefined for any other. */
export function constantOf({ op, attrs }: Node): EagerTensor | undefined {
  return op.name === "Const" ? (attrs.value as EagerTensor) : undefined;
}

/** The nodes that `results` depend on, with those that `isRoot` chooses and what they depend on. */
export function ancestorsOf(
  nodes: readonly Node[],
  results: readonly Edge[],
  isRoot: (node: Node) => boolean = () => false,
): Node[] {
  const needed = new Set(results);
  const kept: Node[] = [];
  for (const node of nodes.toReversed()) {
    if (!isRoot(node) && !node.outputs.some((output) => needed.has(output))) continue;
    for (const input of node.inputs) needed.add(input);
    kept.push(node);
  }
  return kept.reverse();
}

/** The nodes without those whose removal nobody could notice. */
export function liveNodes(nodes: readonly Node[], results: readonly Edge[]): Node[] {
  return ancestorsOf(nodes, results, (node) => effectOf(node) === "writes");
}

/** Passes one value for each edge through the graph in order, and gives those of its results. */
export function interpret<T>(
  graph: Omit<GraphParts, "name">,
  inputs: readonly T[],
  step: (node: Node, inputs: T[]) => readonly T[],
): T[] {
  const values = new Map<Edge, T>(graph.parameters.map((parameter, i) => [parameter, inputs[i]]));
  const valueOf = (edge: Edge): T => values.get(edge)!;
  for (const node of graph.nodes) {
    const outputs = step(node, node.inputs.map(valueOf));
    node.outputs.forEach((edge, i) => values.set(edge, outputs[i]));
  }
  return graph.results.map(valueOf);
}

/** For each result, the edge that it is, or that Identity ops hand on to it. */
export function originsOf(graph: Graph): Edge[] {
  return interpret<Edge>(graph, graph.parameters, ({ op, outputs }, inputs) =>
    op.name === "Identity" ? inputs : outputs,
  );
}

/** The graphs that were traced with `jitCompile`. */
export const xlaGraphs = new WeakSet<Graph>();
