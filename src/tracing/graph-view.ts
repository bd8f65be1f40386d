/** A graph as users see it. It is a frozen copy, so the compiler's own classes are free to change. */
import type { AttrValue } from "../abstract/attrs.js";
import type { DType } from "../abstract/dtype.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { INSPECT } from "../abstract/format.js";
import type { PartialShape } from "../abstract/shape.js";
import { TensorSpec } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { uniqueNames } from "../abstract/text.js";
import { formatGraph, formatNode, formatValue } from "./graph-text.js";
import {
  constantOf,
  type Edge,
  effectOf,
  Graph,
  type GraphParts,
  graphsOf,
  type Node,
} from "./graph.js";

/** A graph that can be read, and not changed. `String(graph)` is its listing. */
export interface GraphView {
  readonly name: string;
  /** The arguments, and then the variables and the tensors that the function captured. */
  readonly parameters: readonly GraphValue[];
  /** In program order: each comes after those that it reads, and effects happen in this order. */
  readonly nodes: readonly GraphNode[];
  readonly results: readonly GraphValue[];
  toString(): string;
}

type SingleAttribute = boolean | number | string | PartialShape | Tensor | GraphView;

/** The value of an op's attribute. A dtype is a string. */
export type GraphAttribute = SingleAttribute | readonly SingleAttribute[];

/** One op in a graph. */
export interface GraphNode {
  readonly graph: GraphView;
  /** Its place in `graph.nodes`. */
  readonly index: number;
  /** TensorFlow's name, such as `"AddV2"`. */
  readonly op: string;
  /** Under TensorFlow's names, without those that the inputs imply. */
  readonly attributes: Readonly<Record<string, GraphAttribute>>;
  readonly inputs: readonly GraphValue[];
  readonly outputs: readonly GraphValue[];
  /** The nodes that read any of its outputs, in order. */
  readonly consumers: readonly GraphNode[];
  /** The graphs among its attributes: a callee, the branches, or a loop's test and body. */
  readonly graphs: readonly GraphView[];
  /** Whether it reads state, or does something else than compute: assigns, prints or checks. */
  readonly effect: "none" | "reads" | "writes";
  /** The `file:line:column` of the user's code that made it. */
  readonly location: string | undefined;
  /** That of a `withDevice` inside the traced function. */
  readonly device: string | undefined;
  toString(): string;
}

/** One tensor in a graph: a parameter, or an output of a node. */
export interface GraphValue {
  /** What the listing calls it. It is unique in its graph. */
  readonly name: string;
  readonly dtype: DType;
  /** With null for each unknown size, or null for an unknown rank. */
  readonly shape: PartialShape;
  /** What a variable's handle holds, or the items of a list. */
  readonly contents: TensorSpec | undefined;
  /** Its elements, if it is a constant or a captured tensor that never changes. */
  readonly constant: Tensor | undefined;
  /** Undefined for a parameter. */
  readonly producer: GraphNode | undefined;
  /** The nodes that read it, in order. */
  readonly consumers: readonly GraphNode[];
  toString(): string;
}

const { freeze } = Object;

/** What points back is a getter, so that `JSON.stringify` and a deep comparison meet no cycle. */
class ValueView implements GraphValue {
  readonly dtype: DType;
  readonly shape: PartialShape;
  readonly contents: TensorSpec | undefined;
  readonly #constant: EagerTensor | undefined;
  readonly #producer: GraphNode | undefined;
  readonly #consumers: GraphNode[] = [];

  constructor(
    readonly name: string,
    { type: { dtype, shape, contents } }: Edge,
    constant: EagerTensor | undefined,
    producer?: GraphNode,
  ) {
    const held = contents?.[0];
    this.dtype = dtype;
    this.shape = shape && freeze([...shape]);
    this.contents = held && freeze(new TensorSpec(held.shape, held.dtype));
    this.#constant = constant;
    this.#producer = producer;
    freeze(this);
  }

  static link(value: ValueView, reader: GraphNode): void {
    if (value.#consumers.at(-1) !== reader) value.#consumers.push(reader);
  }

  /** A new handle each time, so that disposing of it harms nothing. */
  get constant(): Tensor | undefined {
    return this.#constant?.alias();
  }

  get producer(): GraphNode | undefined {
    return this.#producer;
  }

  get consumers(): readonly GraphNode[] {
    return freeze(this.#consumers);
  }

  toString(): string {
    return formatValue(this);
  }

  [INSPECT](): string {
    return this.toString();
  }
}

class NodeView implements GraphNode {
  readonly op: string;
  readonly attributes: GraphNode["attributes"];
  readonly outputs: readonly ValueView[];
  readonly effect: GraphNode["effect"];
  readonly location: string | undefined;
  readonly device: string | undefined;
  readonly #graph: GraphView;
  readonly #node: Node;

  constructor(
    graph: GraphView,
    node: Node,
    readonly index: number,
    readonly inputs: readonly ValueView[],
  ) {
    const nameOf = (i: number): string =>
      node.outputs.length > 1 ? `%${index}:${i}` : `%${index}`;
    this.op = node.op.name;
    this.attributes = attributesOf(node);
    this.outputs = freeze(
      node.outputs.map((edge, i) => new ValueView(nameOf(i), edge, constantOf(node), this)),
    );
    this.effect = effectOf(node);
    this.location = node.position;
    this.device = node.device;
    this.#graph = graph;
    this.#node = node;
    for (const input of inputs) ValueView.link(input, this);
    freeze(this);
  }

  get graph(): GraphView {
    return this.#graph;
  }

  get consumers(): readonly GraphNode[] {
    const readers = new Set(this.outputs.flatMap(({ consumers }) => consumers));
    return freeze([...readers].sort((a, b) => a.index - b.index));
  }

  get graphs(): readonly GraphView[] {
    return freeze(graphsOf(this.#node).map(viewOf));
  }

  toString(): string {
    return formatNode(this);
  }

  [INSPECT](): string {
    return this.toString();
  }
}

/** Each is a getter, so that a nested graph is copied only when it is asked for. */
function attributesOf({ attrs }: Node): GraphNode["attributes"] {
  const shown = (value: AttrValue | undefined): unknown => {
    if (Array.isArray(value)) return freeze(value.map(shown));
    if (value instanceof EagerTensor) return value.alias();
    return value instanceof Graph ? viewOf(value) : value;
  };
  const attributes = {};
  for (const [name, value] of Object.entries(attrs)) {
    const isLazy = [value].flat().some((x) => x instanceof Graph || x instanceof EagerTensor);
    const access = isLazy ? { get: () => shown(value) } : { value: shown(value) };
    // One with an underscore is tracefn's own: no listing has it, but a pass hands it on.
    Object.defineProperty(attributes, name, { ...access, enumerable: !name.startsWith("_") });
  }
  return freeze(attributes);
}

class FrozenGraph implements GraphView {
  readonly name: string;
  readonly parameters: readonly GraphValue[];
  readonly nodes: readonly GraphNode[];
  readonly results: readonly GraphValue[];

  constructor({ name, parameters, nodes, results }: GraphParts) {
    const values = new Map<Edge, ValueView>();
    const valuesOf = (edges: readonly Edge[]): readonly ValueView[] =>
      freeze(edges.map((edge) => values.get(edge)!));
    const unique = uniqueNames();
    for (const x of parameters) values.set(x, new ValueView(unique(x.name), x, x.constant));
    this.name = name;
    this.parameters = valuesOf(parameters);
    this.nodes = freeze(
      nodes.map((node, index) => {
        const view = new NodeView(this, node, index, valuesOf(node.inputs));
        node.outputs.forEach((edge, i) => values.set(edge, view.outputs[i]));
        return view;
      }),
    );
    this.results = valuesOf(results);
    freeze(this);
  }

  toString(): string {
    return formatGraph(this);
  }

  [INSPECT](): string {
    return this.toString();
  }
}

const views = new WeakMap<GraphParts, GraphView>();

export function viewOf(graph: GraphParts): GraphView {
  return views.get(graph) ?? views.set(graph, new FrozenGraph(graph)).get(graph)!;
}
