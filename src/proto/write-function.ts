/** One graph as a `FunctionDef`. */
import type { AttrValue } from "../abstract/attrs.js";
import { TraceFnError } from "../abstract/errors.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { COLLECTIVES } from "../ops/collective/collectives.js";
import { bind, spread } from "../ops/core/signature.js";
import { RANDOM_STATE_NAME } from "../ops/random/state.js";
import { calleeOf } from "../tracing/call.js";
import { type Edge, effectOf, Graph, type Node } from "../tracing/graph.js";
import { type AttrForm, writeAttr } from "./attr-proto.js";
import { withCountedLoops } from "./counted-loops.js";
import { KEEP } from "./keep.js";
import { Namespace } from "./names.js";
import type { ArgDef, AttrEntries, Draft, Entry, FunctionDef, NodeDef } from "./schema.js";
import { writeDType, writeShape } from "./type-proto.js";

/** Gives the name that a nested graph has in the library. A branch or a loop has its own copy. */
type NameOf = (graph: Graph, options?: { isOwn: boolean }) => string;

function sortedEntries<Value>(entries: Iterable<readonly [string, Value]>): Entry<Value>[] {
  const list = Array.from(entries, ([key, value]) => ({ key, value }));
  return list.sort((a, b) => (a.key < b.key ? -1 : 1));
}

function typesOf(edges: readonly Edge[]): TensorType[] {
  return edges.map(({ type }) => type);
}

/** The attributes that the record declares, and those that the node's tensors imply. */
function writeAttrs({ op, inputs, outputs, attrs }: Node, nameOf: NameOf): Draft<AttrEntries> {
  const written = new Map<string, ReturnType<typeof writeAttr>>();
  const implied = { ...bind(op.outputs, typesOf(outputs)), ...bind(op.inputs, typesOf(inputs)) };
  for (const [name, value] of Object.entries(implied)) {
    const kind = typeof value === "number" ? "int" : "type";
    written.set(name, writeAttr({ kind, isList: Array.isArray(value) }, value));
  }
  const named = (value: AttrValue): AttrValue => {
    if (Array.isArray(value)) return value.map(named) as AttrValue;
    return value instanceof Graph ? nameOf(value, { isOwn: !calleeOf(op.name, attrs) }) : value;
  };
  for (const [name, form] of Object.entries<AttrForm>(op.attrs)) {
    // TensorFlow's ops have no such attribute, so it is written only where it is set.
    if (name.startsWith("_") && !attrs[name]) continue;
    written.set(name, writeAttr(form, named(attrs[name] as AttrValue)));
  }
  return sortedEntries(written);
}

function writeArgument(name: string, { dtype, contents = [] }: TensorType): Draft<ArgDef> {
  const held = dtype === "resource" ? contents : [];
  return {
    name,
    type: writeDType(dtype),
    handle_data: held.map((type) => ({
      dtype: writeDType(type.dtype),
      shape: writeShape(type.shape),
    })),
  };
}

function writeArgumentAttrs({ shape }: TensorType): Draft<AttrEntries> {
  return [{ key: "_output_shapes", value: writeAttr({ kind: "shape", isList: true }, [shape]) }];
}

function refuseCollective({ op, position: location }: Node): void {
  if (!COLLECTIVES.includes(op.name)) return;
  const reason =
    `${op.name[1].toLowerCase()}${op.name.slice(2)}() has a meaning only among replicas, which a file ` +
    "does not have. Export the parts of the function before and after it.";
  throw new TraceFnError("UNIMPLEMENTED", reason, { location });
}

/** Turns program order into control edges. Reads between two writes need none among themselves. */
class EffectOrder {
  readonly all: string[] = [];
  #lastWrite: string[] = [];
  #readsSince: string[] = [];

  /** Notes the next node, and gives the nodes that it must wait for. */
  add(node: Node, name: string): string[] {
    const effect = effectOf(node);
    if (effect === "none") return [];
    this.all.push(name);
    if (effect === "reads") {
      this.#readsSince.push(name);
      return this.#lastWrite;
    }
    const before = [...this.#lastWrite, ...this.#readsSince];
    [this.#lastWrite, this.#readsSince] = [[name], []];
    return before;
  }
}

/** Writes the nodes of one graph, in order. */
export class NodeWriter {
  /** How nodes refer to each tensor. The caller sets those of the parameters. */
  readonly references = new Map<Edge, string>();
  readonly #order = new EffectOrder();

  constructor(
    private readonly names: Namespace,
    private readonly nameOf: NameOf,
    /** A function names a node's outputs, and a `GraphDef` numbers them. */
    private readonly container: "function" | "graph",
  ) {}

  /** The names of the nodes so far that have an effect. */
  get effects(): string[] {
    return this.#order.all;
  }

  readonly referenceTo = (edge: Edge): string => this.references.get(edge)!;

  write(node: Node, claimedName?: string): Draft<NodeDef> {
    refuseCollective(node);
    const isKeep = node.op.name === KEEP;
    const op = isKeep ? "NoOp" : node.op.name;
    const name = claimedName ?? this.names.claim(node.name ?? op);
    const owners = spread(node.op.outputs, node.outputs.length);
    owners.forEach((owner, i) => {
      const inFunction = `${name}:${owner.name}:${i - owners.indexOf(owner)}`;
      const inGraph = i === 0 ? name : `${name}:${i}`;
      this.references.set(node.outputs[i], this.container === "graph" ? inGraph : inFunction);
    });
    const inputs = node.inputs.map(this.referenceTo);
    const sources = isKeep ? inputs.map((input) => input.split(":")[0]) : [];
    const controls = [...new Set([...sources, ...this.#order.add(node, name)])].map((n) => `^${n}`);
    if (isKeep) return { name, op, input: controls };
    const attr = writeAttrs(node, this.nameOf);
    return { name, op, input: [...inputs, ...controls], attr, position: node.position };
  }
}

export function writeFunction(given: Graph, name: string, nameOf: NameOf): Draft<FunctionDef> {
  const graph = withCountedLoops(given);
  const names = new Namespace();
  const writer = new NodeWriter(names, nameOf, "function");
  // An import knows the random state by its name, so no other parameter may take that first.
  const randomState = graph.parameters.findLast(({ name }) => name === RANDOM_STATE_NAME) ?? [];
  for (const parameter of new Set([randomState, graph.parameters].flat())) {
    writer.references.set(parameter, names.claim(parameter.name));
  }
  const outputNames = graph.results.map((_, i) => names.claim(`output_${i}`));
  const nodes = graph.nodes.map((node) => writer.write(node));
  const { referenceTo, effects } = writer;

  return {
    signature: {
      name,
      input_arg: graph.parameters.map((p) => writeArgument(referenceTo(p), p.type)),
      output_arg: graph.resultTypes.map((type, i) => writeArgument(outputNames[i], type)),
      is_stateful: graph.effect !== "none",
      control_output: effects,
    },
    node_def: nodes,
    ret: sortedEntries(graph.results.map((edge, i) => [outputNames[i], referenceTo(edge)])),
    control_ret: sortedEntries(effects.map((node) => [node, node])),
    arg_attr: graph.parameterTypes.map((type, key) => ({
      key,
      value: { attr: writeArgumentAttrs(type) },
    })),
  };
}
