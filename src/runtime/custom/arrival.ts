import type { Attrs } from "../../abstract/attrs.js";
import { Graph, graphsOf } from "../../tracing/graph.js";

/**
 * Takes the requests for `device` out of the graphs among an op's attributes, once it has arrived
 * there. Otherwise each device that this one passes the op to would send it straight back.
 */
export function arrivalAt(device: string): (attrs: Attrs) => Attrs {
  const arrived = new WeakMap<Graph, Graph>();

  function inGraph(graph: Graph): Graph {
    if (!asksFor(graph)) return graph;
    const nodes = graph.nodes.map((node) => ({
      ...node,
      attrs: inAttrs(node.attrs),
      device: node.device === device ? undefined : node.device,
    }));
    return new Graph({ ...graph, nodes });
  }

  function asksFor({ nodes }: Graph): boolean {
    return nodes.some((node) => node.device === device || graphsOf(node).some(asksFor));
  }

  function inValue(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(inValue);
    if (!(value instanceof Graph)) return value;
    return arrived.get(value) ?? arrived.set(value, inGraph(value)).get(value);
  }

  function inAttrs(attrs: Attrs): Attrs {
    if (graphsOf({ attrs }).length === 0) return attrs;
    const entries = Object.entries(attrs).map(([name, value]) => [name, inValue(value)]);
    return Object.fromEntries(entries) as Attrs;
  }
  return inAttrs;
}
