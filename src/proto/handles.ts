/**
 * Follows variables' handles through graphs. One that is only read can be passed down as its value
 * instead, so that calls, branches and loops keep their arguments.
 */
import type { Attrs, AttrValue } from "../abstract/attrs.js";
import { idOf } from "../abstract/identity.js";
import { type TensorType, typeKey } from "../abstract/tensor-type.js";
import { findOp } from "../ops/core/op.js";
import { loopOf } from "../tracing/control/while-op.js";
import { type Edge, Graph, graphsOf, IDENTITIES, type Node } from "../tracing/graph.js";

/** For each op that only reads a variable, the op that does the same with its value. */
const READERS = new Map([
  ["ReadVariableOp", "Identity"],
  ["VariableShape", "Shape"],
]);

function isLoop({ op, attrs }: Node): boolean {
  return loopOf(op.name, attrs) !== undefined;
}

/** Whether each handle among the inputs comes out again at the same position. */
function passesHandlesOn(node: Node): boolean {
  return IDENTITIES.has(node.op.name) || isLoop(node);
}

/** A nested graph takes the last of its node's inputs: a branch does not get the condition. */
function argumentsOf(node: Node, callee: Graph): readonly Edge[] {
  return node.inputs.slice(node.inputs.length - callee.parameters.length);
}

/** What a graph does with the handles that it is given. All numbers are those of parameters. */
interface HandleUse {
  /** Those for which a value could not stand in. */
  readonly pinned: ReadonlySet<number>;
  /** For each result, the handle that it is, if it is one. */
  readonly returned: readonly (number | undefined)[];
}

const uses = new WeakMap<Graph, HandleUse>();

export function handleUseOf(graph: Graph): HandleUse {
  const known = uses.get(graph);
  if (known) return known;
  const origins = new Map<Edge, number>();
  graph.parameters.forEach((p, i) => p.type.dtype === "resource" && origins.set(p, i));
  const pinned = new Set<number>();
  for (const node of graph.nodes) {
    for (const edge of pinnedInputs(node)) if (origins.has(edge)) pinned.add(origins.get(edge)!);
    if (!passesHandlesOn(node)) continue;
    node.inputs.forEach((x, i) => origins.has(x) && origins.set(node.outputs[i], origins.get(x)!));
  }
  const use = { pinned, returned: graph.results.map((result) => origins.get(result)) };
  uses.set(graph, use);
  return use;
}

function pinnedInputs(node: Node): readonly Edge[] {
  if (READERS.has(node.op.name) || IDENTITIES.has(node.op.name)) return [];
  const callees = graphsOf(node);
  if (callees.length === 0) return node.inputs;
  return callees.flatMap((callee) => {
    const { pinned, returned } = handleUseOf(callee);
    const strays = (i: number): boolean =>
      callee === node.attrs.body
        ? returned[i] !== i || returned.indexOf(i) !== returned.lastIndexOf(i)
        : returned.includes(i);
    return argumentsOf(node, callee).filter(
      ({ type }, i) => type.dtype === "resource" && (pinned.has(i) || strays(i)),
    );
  });
}

/** For each parameter of a graph, the type of the value that replaces its handle, if one does. */
type Replacements = readonly (TensorType | undefined)[];

export class HandleReplacer {
  readonly #done = new Map<string, Graph>();

  rewrite(graph: Graph, replacements: Replacements): Graph {
    if (!replacements.some(Boolean)) return graph;
    const key = `${idOf(graph)}:${replacements.map((type) => type && typeKey(type)).join()}`;
    if (!this.#done.has(key)) this.#done.set(key, this.#rewrite(graph, replacements));
    return this.#done.get(key)!;
  }

  #rewrite(graph: Graph, replacements: Replacements): Graph {
    const values = new Map<Edge, Edge>();
    const replace = <E extends Edge>(edge: E, type: TensorType | undefined): E => {
      if (type === undefined) return edge;
      values.set(edge, { ...edge, type });
      return values.get(edge) as E;
    };
    const current = (edge: Edge): Edge => values.get(edge) ?? edge;
    const valueType = (edge: Edge): TensorType | undefined => values.get(edge)?.type;

    const parameters = graph.parameters.map((parameter, i) => replace(parameter, replacements[i]));
    const nodes = graph.nodes.map((node): Node => {
      if (!node.inputs.some((input) => values.has(input))) return node;
      const inputs = node.inputs.map(current);
      if (READERS.has(node.op.name)) return { ...node, ...readerOfValue(node), inputs };
      const outputs = passesHandlesOn(node)
        ? node.outputs.map((output, i) => replace(output, valueType(node.inputs[i])))
        : node.outputs;
      const attrs = mapGraphs(node.attrs, (callee) =>
        this.rewrite(callee, argumentsOf(node, callee).map(valueType)),
      );
      if (!attrs.output_shapes) return { ...node, inputs, outputs, attrs };
      const output_shapes = outputs.map(({ type }) => type.shape);
      return { ...node, inputs, outputs, attrs: { ...attrs, output_shapes } };
    });
    return new Graph({ name: graph.name, parameters, nodes, results: graph.results.map(current) });
  }
}

function readerOfValue(node: Node): Pick<Node, "op" | "attrs"> {
  const op = findOp(READERS.get(node.op.name)!);
  const attrs = Object.fromEntries(Object.keys(op.attrs).map((name) => [name, node.attrs[name]]));
  return { op, attrs };
}

function mapGraphs(attrs: Attrs, replace: (graph: Graph) => Graph): Attrs {
  const visit = (value: AttrValue | undefined): AttrValue | undefined => {
    if (Array.isArray(value)) return value.map(visit) as AttrValue;
    return value instanceof Graph ? replace(value) : value;
  };
  return Object.fromEntries(Object.entries(attrs).map(([name, value]) => [name, visit(value)]));
}
