import { type Edge, type GraphParts, interpret, type Node } from "../tracing/graph.js";

/** A pass over a graph. It keeps the values, the effects and their order. */
export type Pass = (graph: GraphParts) => GraphParts;

/**
 * Copies a graph node by node. `visit` gets each node with its inputs already rewritten, adds
 * whatever replaces it to `nodes`, and returns the edges that stand for its outputs.
 */
export function rewriteNodes(
  graph: GraphParts,
  visit: (node: Node, nodes: Node[]) => readonly Edge[],
): GraphParts {
  const nodes: Node[] = [];
  const results = interpret<Edge>(graph, graph.parameters, (node, inputs) =>
    visit({ ...node, inputs }, nodes),
  );
  return { name: graph.name, parameters: graph.parameters, nodes, results };
}

/** What `visit` returns for a node that stays. */
export function keep(node: Node, nodes: Node[]): readonly Edge[] {
  nodes.push(node);
  return node.outputs;
}
