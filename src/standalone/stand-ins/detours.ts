/** With one device, no node leaves it. */
export * from "../../runtime/detours.js";

export function detoursOf(): undefined {}

export { detoursOf as detourForDTypes, detoursOf as detour };

export function withResultsOn<Graph>(_device: unknown, graph: Graph): Graph {
  return graph;
}
