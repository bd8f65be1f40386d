/** Cuts a function at its collectives. What lies between them stays whole, and so is still fused. */
import { CPU } from "../../abstract/device-scope.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { blame } from "../../abstract/errors.js";
import { atPosition } from "../../abstract/source-position.js";
import type { Task } from "../../abstract/task.js";
import { place } from "../../lowering/place.js";
import { COLLECTIVES } from "../../ops/collective/collectives.js";
import {
  constantOf,
  type Edge,
  type Graph,
  type GraphParts,
  graphsOf,
  type Node,
} from "../../tracing/graph.js";
import { detour } from "../detours.js";
import { within } from "../fiber.js";

/** Null for a graph without a collective. */
const pieces = new WeakMap<Graph, GraphParts | null>();

function meets(node: Node): boolean {
  return COLLECTIVES.includes(node.op.name) || graphsOf(node).some(hasCollective);
}

function piecesOf(graph: Graph): GraphParts | null {
  if (!pieces.has(graph)) {
    // Placing them elsewhere is what gathers the other nodes into calls.
    const apart = detour(CPU, "it lies between collectives", false);
    const isCut = graph.nodes.some(meets);
    pieces.set(graph, isCut ? place(graph, (node) => (meets(node) ? undefined : apart)) : null);
  }
  return pieces.get(graph)!;
}

export function hasCollective(graph: Graph): boolean {
  return piecesOf(graph) !== null;
}

/** `run` gets each collective, each node that has one inside, and a call for each stretch between. */
export function* runInPieces(
  graph: Graph,
  args: readonly EagerTensor[],
  run: (node: Node, inputs: readonly EagerTensor[]) => Task<EagerTensor[]>,
): Task<EagerTensor[]> {
  const { parameters, nodes, results } = piecesOf(graph)!;
  const values = new Map<Edge, EagerTensor>(parameters.map((edge, i) => [edge, args[i]]));
  const valueOf = (edge: Edge): EagerTensor => values.get(edge)!;
  for (const node of nodes) {
    const constant = constantOf(node);
    try {
      const outputs = constant
        ? [constant]
        : yield* within(
            (step) => atPosition(node.position, step),
            run(node, node.inputs.map(valueOf)),
          );
      node.outputs.forEach((edge, i) => values.set(edge, outputs[i]));
    } catch (error) {
      throw blame(error, node.op.name);
    }
  }
  return results.map((edge) => valueOf(edge).alias());
}
