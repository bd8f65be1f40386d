/** Writes a graph as plain data and weights: the other half of `runtime/description.ts`. */
import { isDense } from "../abstract/dtype.js";
import { type EagerTensor, Strings } from "../abstract/eager-tensor.js";
import { unimplemented } from "../abstract/errors.js";
import { idOf } from "../abstract/identity.js";
import { type TensorType, typeKey, withoutValues } from "../abstract/tensor-type.js";
import { aligned } from "../kernel-ir/plan.js";
import { type AttrKind, attrsKey } from "../ops/core/attr.js";
import type { Edge, Graph, Node } from "../tracing/graph.js";
import type { Description, GraphEntry, NodeEntry, TensorEntry } from "./runtime/description.js";
import type { Source } from "./source.js";

/** A list without repeats. */
class Table<Item> {
  readonly items: Item[] = [];
  readonly #numbers = new Map<unknown, number>();

  numberOf(key: unknown, make: () => Item): number {
    if (!this.#numbers.has(key)) this.#numbers.set(key, this.items.push(make()) - 1);
    return this.#numbers.get(key)!;
  }
}

class Writer {
  readonly types = new Table<TensorType>();
  readonly tensors = new Table<TensorEntry>();
  readonly positions = new Table<string>();
  readonly graphs = new Table<GraphEntry>();
  readonly #weights = new Table<{ start: number; bytes: Uint8Array }>();
  #weightBytes = 0;

  constructor(private readonly shown: (position: string) => string | undefined) {}

  get weights(): Uint8Array {
    const weights = new Uint8Array(this.#weightBytes);
    for (const { start, bytes } of this.#weights.items) weights.set(bytes, start);
    return weights;
  }

  graph(graph: Graph): number {
    return this.graphs.numberOf(graph, () => {
      const edges = [...graph.parameters, ...graph.nodes.flatMap(({ outputs }) => outputs)];
      const numbers = new Map(edges.map((edge, i) => [edge, i]));
      const numberOf = (edge: Edge): number => numbers.get(edge)!;
      return {
        name: graph.name,
        parameters: graph.parameters.map(({ name, type }) => [name, this.#type(type)]),
        nodes: graph.nodes.map((node) => this.#node(node, node.inputs.map(numberOf))),
        results: graph.results.map(numberOf),
      };
    });
  }

  tensor(tensor: EagerTensor): number {
    const { type, payload } = tensor;
    return this.tensors.numberOf(`${idOf(payload)} ${typeKey(type)}`, () => {
      if (payload instanceof Strings) return [this.#type(type), [...payload.values]];
      if (!isDense(type.dtype)) throw unimplemented(`a module cannot hold a ${type.dtype} tensor.`);
      const index = this.#weights.numberOf(payload, () => {
        const [start, bytes] = [aligned(this.#weightBytes), tensor.storage.view().slice()];
        this.#weightBytes = start + bytes.length;
        return { start, bytes };
      });
      const { start, bytes } = this.#weights.items[index];
      return [this.#type(type), [start, start + bytes.length]];
    });
  }

  #type(type: TensorType): number {
    return this.types.numberOf(typeKey(type), () => withoutValues(type));
  }

  #node({ op, attrs, outputs, position }: Node, inputs: readonly number[]): NodeEntry {
    const given = Object.entries(op.attrs).flatMap(([name, { kind, isList, defaultValue }]) => {
      const value = attrs[name];
      if (attrsKey({ value }) === attrsKey({ value: defaultValue })) return [];
      const write = (item: unknown): unknown => this.#attr(kind, item);
      return [[name, isList ? (value as unknown[]).map(write) : write(value)]];
    });
    const outputTypes = outputs.map(({ type }) => this.#type(type));
    const entry = [op.name, inputs, outputTypes, Object.fromEntries(given)] as const;
    const shown = position && this.shown(position);
    return shown ? [...entry, this.positions.numberOf(shown, () => shown)] : entry;
  }

  #attr(kind: AttrKind, value: unknown): unknown {
    if (kind === "tensor") return this.tensor(value as EagerTensor);
    if (kind === "func") return this.graph(value as Graph);
    if (kind === "float") return Object.is(value, -0) ? "-0" : String(value);
    return value;
  }
}

/** `shown` gives the form in which the module holds a source position, if it does. */
export function describe(
  { graph, state, keys }: Source,
  shown: (position: string) => string | undefined,
): { description: Description; weights: Uint8Array } {
  const writer = new Writer(shown);
  writer.graph(graph);
  const entries = state.map(({ name, value, kind }) => {
    if (kind === "random") return kind;
    return kind === "unset" ? { name } : { name, value: writer.tensor(value) };
  });
  const { types, tensors, positions, graphs, weights } = writer;
  const description: Description = {
    types: types.items,
    tensors: tensors.items,
    positions: positions.items,
    graphs: graphs.items,
    state: entries,
    keys,
    weightBytes: weights.length,
  };
  return { description, weights };
}
