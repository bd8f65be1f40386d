/** What `vmap` must know about the effects of the graphs that an op calls. */
import type { Attrs } from "../abstract/attrs.js";
import type { Op } from "../ops/core/op.js";
import { type Graph, graphsOf } from "../tracing/graph.js";

/** The one op whose result differs between the examples even if its inputs do not. */
export const RESERVE_RANDOM = "RngReadAndSkip";

export function assigns({ name, effect, accessesVariable = false }: Op): boolean {
  return accessesVariable && effect === "writes" && name !== RESERVE_RANDOM;
}

const writers = new WeakMap<Graph, readonly Op[]>();

function writersOf(graph: Graph): readonly Op[] {
  if (!writers.has(graph)) {
    const all = graph.nodes.flatMap(({ op, attrs }) => [op, ...writersIn(attrs)]);
    writers.set(graph, [...new Set(all.filter(({ effect }) => effect === "writes"))]);
  }
  return writers.get(graph)!;
}

/** The ops with an effect in the graphs among `attrs`, however deep. */
export function writersIn(attrs: Attrs): Set<Op> {
  return new Set(graphsOf({ attrs }).flatMap(writersOf));
}
