/** With one device, every node stays where it is. */
import type { GraphParts } from "../../tracing/graph.js";

export function place(graph: GraphParts): GraphParts {
  return graph;
}
