/** Cuts a function at its collectives. What lies between them stays whole, and so is still fused. */
import { CPU } from "../../abstract/device-scope.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import type { Task } from "../../abstract/task.js";
import { place } from "../../lowering/place.js";
import { COLLECTIVES } from "../../ops/collective/collectives.js";
import { type Graph, type GraphParts, graphsOf, type Node } from "../../tracing/graph.js";
import { detour } from "../detours.js";
import { walk } from "../walk.js";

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
export function runInPieces(
  graph: Graph,
  args: readonly EagerTensor[],
  run: (node: Node, inputs: readonly EagerTensor[]) => Task<EagerTensor[]>,
): Task<EagerTensor[]> {
  return walk(piecesOf(graph)!, args, run);
}
