/**
 * TensorFlow runs any While, but differentiates only one that is laid out as its own are: the first
 * carried value counts the turns, the second is their limit, and a body hands on a parameter as it
 * is only to mean that it never changes.
 */
import { EagerTensor } from "../abstract/eager-tensor.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { findOp } from "../ops/core/op.js";
import { invariantsOf, type Loop, loopOf } from "../tracing/control/while-op.js";
import {
  constantNode,
  constantOf,
  type Edge,
  Graph,
  identityNode,
  type Node,
  originsOf,
  type Parameter,
} from "../tracing/graph.js";

const INTEGER: TensorType = { dtype: "int32", shape: [] };
const NO_LIMIT = -1;

function integer(value: number): Node {
  return constantNode(EagerTensor.of(Int32Array.of(value), "int32", []));
}

function countParameters(): Parameter[] {
  return ["loop_counter", "maximum_iterations"].map((name) => ({ name, type: INTEGER }));
}

type Producers = ReadonlyMap<Edge, Node>;

function producersOf({ nodes }: Graph): Producers {
  return new Map(nodes.flatMap((node) => node.outputs.map((edge) => [edge, node] as const)));
}

function isInteger(edge: Edge, value: number, producers: Producers): boolean {
  const constant = producers.has(edge) ? constantOf(producers.get(edge)!) : undefined;
  return constant?.dtype === "int32" && constant.rank === 0 && constant.item() === value;
}

/** As it is when the loop was imported. */
function isCounted({ inputs }: Node, { body }: Loop, outer: Producers): boolean {
  if (inputs.length < 2 || !isInteger(inputs[0], 0, outer) || !invariantsOf(body)[1]) return false;
  if (!isInteger(inputs[1], NO_LIMIT, outer)) return false;
  const inner = producersOf(body);
  const sum = inner.get(originsOf(body)[0]);
  const isStep = sum?.op.name === "AddV2" && sum.inputs[0] === body.parameters[0];
  return isStep && isInteger(sum.inputs[1], 1, inner);
}

/** Gives each result that changes a node of its own. */
function withOwnResults(body: Graph): Graph {
  const nodes = [...body.nodes];
  const taken = new Set<Edge>(body.parameters);
  const results = body.results.map((result, i) => {
    if (result === body.parameters[i]) return result;
    const own = taken.has(result) ? nodes[nodes.push(identityNode(result)) - 1].outputs[0] : result;
    taken.add(own);
    return own;
  });
  return nodes.length === body.nodes.length ? body : new Graph({ ...body, nodes, results });
}

function countedBody(body: Graph): Graph {
  const [counter, limit] = countParameters();
  const [one, next] = [integer(1), { type: INTEGER }];
  const inputs = [counter, one.outputs[0]];
  return new Graph({
    name: body.name,
    parameters: [counter, limit, ...body.parameters],
    nodes: [one, { op: findOp("AddV2"), inputs, attrs: {}, outputs: [next] }, ...body.nodes],
    results: [next, limit, ...body.results],
  });
}

function counted(node: Node, { cond, body }: Loop): Node[] {
  const starts = [integer(0), integer(NO_LIMIT)];
  const attrs = {
    cond: new Graph({ ...cond, parameters: [...countParameters(), ...cond.parameters] }),
    body: countedBody(body),
    output_shapes: [[], [], ...body.parameterTypes.map(({ shape }) => shape)],
  };
  const inputs = [...starts.map(({ outputs }) => outputs[0]), ...node.inputs];
  const outputs = [{ type: INTEGER }, { type: INTEGER }, ...node.outputs];
  return [...starts, { ...node, inputs, attrs, outputs }];
}

/** The graph with its own loops in that layout. Those of nested graphs stay as they are. */
export function withCountedLoops(graph: Graph): Graph {
  if (!graph.nodes.some(({ op, attrs }) => loopOf(op.name, attrs))) return graph;
  const producers = producersOf(graph);
  const nodes = graph.nodes.flatMap((node) => {
    const given = loopOf(node.op.name, node.attrs);
    if (given === undefined) return node;
    const loop = { cond: given.cond, body: withOwnResults(given.body) };
    if (!isCounted(node, loop, producers)) return counted(node, loop);
    return { ...node, attrs: { ...node.attrs, ...loop } };
  });
  return new Graph({ ...graph, nodes });
}
