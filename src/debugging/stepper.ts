/** Runs a call, a branch or a loop one op at a time, with no pass and no fusion. */
import { onDevice } from "../abstract/device-scope.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { blame } from "../abstract/errors.js";
import type { Task } from "../abstract/task.js";
import { onBehalfOf } from "../abstract/user-calls.js";
import { controlFlow } from "../runtime/async-executor.js";
import { type Engine, engineNamed } from "../runtime/engine.js";
import { within } from "../runtime/fiber.js";
import { calleeOf, checkArguments } from "../tracing/call.js";
import { constantOf, type Edge, type Graph, IDENTITIES, type Node } from "../tracing/graph.js";

export type Tensors = readonly EagerTensor[];

/** One op to execute. If it is a node of a graph, its line is pinned meanwhile. */
export interface Work extends Pick<Node, "op" | "attrs"> {
  readonly engine: Engine;
  readonly inputs: Tensors;
  readonly place?: { readonly graph: Graph; readonly node: Node };
}

/** Borrows the inputs, and gives new handles. */
export type Execute = (work: Work) => Task<EagerTensor[]>;

/** Gives `execute` each op of the graphs that `work` runs. Undefined if it runs none. */
export function stepInto(work: Work, execute: Execute): Task<EagerTensor[]> | undefined {
  const { engine, op, inputs, attrs } = work;
  const call = (graph: Graph, args: Tensors): Task<EagerTensor[]> =>
    stepThrough(graph, args, engine, execute);
  const callee = calleeOf(op.name, attrs);
  return callee ? call(callee, inputs) : controlFlow(op, inputs, attrs, call);
}

function* stepThrough(
  graph: Graph,
  args: Tensors,
  home: Engine,
  execute: Execute,
): Task<EagerTensor[]> {
  checkArguments(
    graph,
    args.map(({ type }) => type),
  );
  const values = new Map<Edge, EagerTensor>(graph.parameters.map((x, i) => [x, args[i].alias()]));
  const aliasOf = (edge: Edge): EagerTensor => values.get(edge)!.alias();
  const lastUse = new Map<Edge, Node | null>();
  for (const node of graph.nodes) {
    for (const edge of [...node.inputs, ...node.outputs]) lastUse.set(edge, node);
  }
  for (const edge of graph.results) lastUse.set(edge, null);

  function* run(node: Node): Task<EagerTensor[]> {
    const { op, attrs, device } = node;
    const constant = constantOf(node);
    if (constant) return [constant.alias()];
    if (IDENTITIES.has(op.name)) return node.inputs.map(aliasOf);
    const engine = device === undefined ? home : engineNamed(device);
    const inputs = node.inputs.map((edge) => values.get(edge)!);
    const task = execute({ engine, op, attrs, inputs, place: { graph, node } });
    try {
      return yield* within((step) => onBehalfOf(node, () => onDevice(device, step)), task);
    } catch (error) {
      throw blame(error, op.name);
    }
  }

  try {
    for (const node of graph.nodes) {
      yield;
      (yield* run(node)).forEach((output, i) => values.set(node.outputs[i], output));
      for (const edge of [...node.inputs, ...node.outputs]) {
        if (lastUse.get(edge) === node) values.get(edge)!.dispose();
      }
    }
    return graph.results.map(aliasOf);
  } finally {
    for (const value of values.values()) value.dispose();
  }
}
