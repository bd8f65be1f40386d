/** One graph as a `FunctionDef`. */
import type { AttrValue } from "../abstract/attrs.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { bind, spread } from "../ops/core/signature.js";
import { RANDOM_STATE_NAME } from "../ops/random/state.js";
import { type Edge, effectOf, Graph, type Node } from "../tracing/graph.js";
import { type AttrForm, writeAttr } from "./attr-proto.js";
import { KEEP } from "./keep.js";
import { Namespace } from "./names.js";
import type { ArgDef, AttrEntries, Draft, Entry, FunctionDef, NodeDef } from "./schema.js";
import { writeDType, writeShape } from "./type-proto.js";

/** Gives the name that a nested graph has in the library. */
type NameOf = (graph: Graph) => string;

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
    return value instanceof Graph ? nameOf(value) : value;
  };
  for (const [name, form] of Object.entries<AttrForm>(op.attrs)) {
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

export function writeFunction(graph: Graph, name: string, nameOf: NameOf): Draft<FunctionDef> {
  const names = new Namespace();
  const references = new Map<Edge, string>();
  // An import knows the random state by its name, so no other parameter may take that first.
  const randomState = graph.parameters.findLast(({ name }) => name === RANDOM_STATE_NAME) ?? [];
  for (const parameter of new Set([randomState, graph.parameters].flat())) {
    references.set(parameter, names.claim(parameter.name));
  }
  const referenceTo = (edge: Edge): string => references.get(edge)!;
  const outputNames = graph.results.map((_, i) => names.claim(`output_${i}`));
  const effects = new EffectOrder();

  const writeNode = (node: Node): Draft<NodeDef> => {
    const isKeep = node.op.name === KEEP;
    const op = isKeep ? "NoOp" : node.op.name;
    const name = names.claim(node.name ?? op);
    const owners = spread(node.op.outputs, node.outputs.length);
    owners.forEach((owner, i) => {
      references.set(node.outputs[i], `${name}:${owner.name}:${i - owners.indexOf(owner)}`);
    });
    const inputs = node.inputs.map(referenceTo);
    const sources = isKeep ? inputs.map((input) => input.split(":")[0]) : [];
    const controls = [...new Set([...sources, ...effects.add(node, name)])].map((n) => `^${n}`);
    if (isKeep) return { name, op, input: controls };
    const { position } = node;
    return { name, op, input: [...inputs, ...controls], attr: writeAttrs(node, nameOf), position };
  };
  const nodes = graph.nodes.map(writeNode);

  return {
    signature: {
      name,
      input_arg: graph.parameters.map((p) => writeArgument(referenceTo(p), p.type)),
      output_arg: graph.resultTypes.map((type, i) => writeArgument(outputNames[i], type)),
      is_stateful: graph.effect !== "none",
      control_output: effects.all,
    },
    node_def: nodes,
    ret: sortedEntries(graph.results.map((edge, i) => [outputNames[i], referenceTo(edge)])),
    control_ret: sortedEntries(effects.all.map((node) => [node, node])),
    arg_attr: graph.parameterTypes.map((type, key) => ({
      key,
      value: { attr: writeArgumentAttrs(type) },
    })),
  };
}
