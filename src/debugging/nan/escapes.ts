/** Which values of a graph are more than a step within one call of the user's. */
import type { Edge, Graph, Node } from "../../tracing/graph.js";

const inner = new WeakMap<Graph, ReadonlySet<Edge>>();

/** The edges that a further op of their own line reads, and no op of another line. */
function innerEdgesOf({ nodes }: Graph): Set<Edge> {
  const makers = new Map<Edge, Node>(nodes.flatMap((node) => node.outputs.map((x) => [x, node])));
  const [kept, handedOut] = [new Set<Edge>(), new Set<Edge>()];
  for (const { inputs, position, gradientOf } of nodes) {
    for (const edge of inputs) {
      const maker = makers.get(edge);
      // An op's gradient has its line, and reads its result.
      if (maker?.position !== position) handedOut.add(edge);
      else if (!maker?.gradientOf === !gradientOf) kept.add(edge);
    }
  }
  for (const edge of handedOut) kept.delete(edge);
  return kept;
}

/** Knowing this ahead stops a graph where eager code stops: before the ops and effects that follow. */
export function leavesItsCall(graph: Graph, edge: Edge): boolean {
  if (!inner.has(graph)) inner.set(graph, innerEdgesOf(graph));
  return !inner.get(graph)!.has(edge);
}
