/** Runs a graph node by node, with pauses, for an engine that makes no plans. */
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { blame } from "../abstract/errors.js";
import { atPosition } from "../abstract/source-position.js";
import type { Task } from "../abstract/task.js";
import { constantOf, type Edge, type GraphParts, type Node } from "../tracing/graph.js";
import { within } from "./fiber.js";

/** Borrows `args`, and disposes of all that `run` gives on the way. */
export function* walk(
  { parameters, nodes, results }: GraphParts,
  args: readonly EagerTensor[],
  run: (node: Node, inputs: readonly EagerTensor[]) => Task<EagerTensor[]>,
): Task<EagerTensor[]> {
  const values = new Map<Edge, EagerTensor>(parameters.map((edge, i) => [edge, args[i]]));
  const valueOf = (edge: Edge): EagerTensor => values.get(edge)!;
  const made: EagerTensor[] = [];
  function* outputsOf(node: Node): Task<EagerTensor[]> {
    const constant = constantOf(node);
    if (constant) return [constant.alias()];
    yield;
    try {
      const task = run(node, node.inputs.map(valueOf));
      return yield* within((step) => atPosition(node.position, step), task);
    } catch (error) {
      throw blame(error, node.op.name);
    }
  }
  try {
    for (const node of nodes) {
      const outputs = yield* outputsOf(node);
      made.push(...outputs);
      node.outputs.forEach((edge, i) => values.set(edge, outputs[i]));
    }
    return results.map((edge) => valueOf(edge).alias());
  } finally {
    for (const tensor of made) tensor.dispose();
  }
}
