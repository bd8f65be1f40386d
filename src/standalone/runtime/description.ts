/** A module's function as plain data, and the graph that is built from it when the module loads. */
import type { AttrValue } from "../../abstract/attrs.js";
import { type ConcreteType, EagerTensor, Strings } from "../../abstract/eager-tensor.js";
import { Storage } from "../../abstract/storage.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { type AttrKind, completeAttrs } from "../../ops/core/attr.js";
import { findOp } from "../../ops/core/op.js";
import { type Edge, Graph, type Node } from "../../tracing/graph.js";

/** A tensor's type, and then its strings or the range of its bytes in the weights. */
export type TensorEntry = readonly [type: number, content: string[] | [start: number, end: number]];

/** Edges are numbered in the order of the parameters, and then of the nodes' outputs. */
export type NodeEntry = readonly [
  op: string,
  inputs: readonly number[],
  outputTypes: readonly number[],
  /** Without the defaults. Tensors and graphs are numbers, and floats text, which holds NaN too. */
  attrs: Readonly<Record<string, unknown>>,
  position?: number,
];

export interface GraphEntry {
  readonly name: string;
  readonly parameters: readonly (readonly [name: string, type: number])[];
  readonly nodes: readonly NodeEntry[];
  readonly results: readonly number[];
}

/** What the entry takes after its arguments. A variable without a `value` must be given one. */
export type StateEntry = { readonly name: string; readonly value?: number } | "random";

export interface Description {
  readonly types: readonly TensorType[];
  readonly tensors: readonly TensorEntry[];
  readonly positions: readonly string[];
  /** Each after those that it calls. The last is the entry. */
  readonly graphs: readonly GraphEntry[];
  readonly state: readonly StateEntry[];
  /** Set if the function takes one object and gives one, with these keys. */
  readonly keys?: { readonly inputs: readonly string[]; readonly outputs: readonly string[] };
  readonly weightBytes: number;
}

/** Each has a copy of its bytes, so that those which move into the heap free their room here. */
export function buildTensors({ types, tensors }: Description, weights: Uint8Array): EagerTensor[] {
  return tensors.map(([index, content]) => {
    const type = types[index] as ConcreteType;
    const payload =
      type.dtype === "string"
        ? new Strings(content as string[])
        : Storage.of(weights.slice(...(content as number[])));
    return new EagerTensor(type, payload);
  });
}

/** Gives the entry. */
export function buildGraph(description: Description, tensors: readonly EagerTensor[]): Graph {
  const { types, positions } = description;
  const graphs: Graph[] = [];
  const attrOf = (kind: AttrKind, value: unknown): unknown => {
    if (kind === "tensor") return tensors[value as number];
    if (kind === "func") return graphs[value as number];
    return kind === "float" ? Number(value) : value;
  };
  for (const entry of description.graphs) {
    const parameters = entry.parameters.map(([name, type]) => ({ name, type: types[type] }));
    const edges: Edge[] = [...parameters];
    const edgeOf = (index: number): Edge => edges[index];
    const nodes = entry.nodes.map(([name, inputs, outputTypes, given, position = -1]): Node => {
      const op = findOp(name);
      const attrs: Record<string, AttrValue> = {};
      for (const [key, value] of Object.entries(given)) {
        const { kind, isList } = op.attrs[key];
        const read = (item: unknown): unknown => attrOf(kind, item);
        attrs[key] = (isList ? (value as unknown[]).map(read) : read(value)) as AttrValue;
      }
      return {
        op,
        inputs: inputs.map(edgeOf),
        attrs: completeAttrs(op.attrs, attrs),
        outputs: outputTypes.map((type) => edgeOf(edges.push({ type: types[type] }) - 1)),
        position: positions[position],
      };
    });
    graphs.push(new Graph({ ...entry, parameters, nodes, results: entry.results.map(edgeOf) }));
  }
  return graphs[graphs.length - 1];
}
