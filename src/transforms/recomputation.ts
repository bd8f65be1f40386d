/**
 * Gradient checkpointing. The forward pass keeps the arguments and what effects gave, such as the
 * values of variables and the random state. The backward pass computes the rest again from those.
 */
import { type AbstractContext, currentContext } from "../abstract/context.js";
import { isDense } from "../abstract/dtype.js";
import { leavesOf } from "../abstract/nest.js";
import { api } from "../abstract/public.js";
import type { Tensor } from "../abstract/tensor.js";
import { call } from "../ops/core/call.js";
import { isSlot } from "../tracing/arguments.js";
import { calleeOf, callGraph } from "../tracing/call.js";
import { Closure } from "../tracing/concrete-function.js";
import {
  ancestorsOf,
  type Edge,
  effectOf,
  Graph,
  interpret,
  liveNodes,
  type Node,
} from "../tracing/graph.js";
import { record } from "../tracing/record.js";
import { splitOf } from "./call-gradient.js";
import { Keeper } from "./keeping.js";
import { checkFunction } from "./structures.js";
import type { Step } from "./tape.js";

/** A graph of whose call a tape keeps no intermediate value. */
export class RecomputedGraph extends Graph {}

/** The graph without plain calls, inside which effects and pure ops could not be told apart. */
function flatten(graph: Graph): RecomputedGraph {
  const nodes: Node[] = [];
  const expand = (body: Graph, args: readonly Edge[]): Edge[] =>
    interpret(body, args, (node, inputs) => {
      const callee = calleeOf(node.op.name, node.attrs);
      if (callee?.constructor === Graph) return expand(callee, inputs);
      const outputs = node.outputs.map(({ type }) => ({ type }));
      nodes.push({ ...node, inputs, outputs });
      return outputs;
    });
  const results = expand(graph, graph.parameters);
  return new RecomputedGraph({ ...graph, nodes, results });
}

/** A transformed graph is recomputed if the one that it came from is. */
export function recomputedLike(origin: Graph, closure: Closure): Closure {
  if (!(origin instanceof RecomputedGraph)) return closure;
  return new Closure(flatten(closure.graph), closure.captures);
}

/** Cuts a graph in two. `first` gives `count` results and then what `again` needs for `wanted`. */
function cut(graph: Graph, count: number, wanted: readonly Edge[]): { first: Graph; again: Graph } {
  const pure = ancestorsOf(
    graph.nodes.filter((node) => effectOf(node) === "none"),
    wanted,
  );
  const made = new Set(pure.flatMap((node) => node.outputs));
  const read = new Set([...pure.flatMap((node) => node.inputs), ...wanted]);
  const saved = [...read].filter((edge) => !made.has(edge));
  const results = [...graph.results.slice(0, count), ...saved];

  const parameters = saved.map(({ type }, i) => ({ name: `saved${i}`, type }));
  const renamed = new Map<Edge, Edge>(saved.map((edge, i) => [edge, parameters[i]]));
  const rename = (edge: Edge): Edge => renamed.get(edge) ?? edge;
  return {
    first: new Graph({ ...graph, nodes: liveNodes(graph.nodes, results), results }),
    again: new Graph({
      name: `${graph.name}_again`,
      parameters,
      nodes: pure.map((node) => ({ ...node, inputs: node.inputs.map(rename) })),
      results: wanted.map(rename),
    }),
  };
}

/** Calls `graph` in `context`, and gives the step that differentiates the call. */
export function recordRecomputation(
  context: AbstractContext,
  graph: Graph,
  inputs: readonly Tensor[],
  tracked: readonly boolean[],
): Step {
  const split = splitOf(graph, inputs, tracked);
  const { forward } = split;
  const places = [...split.places.values()];
  const edges = [...forward.parameters, ...forward.graph.results];
  const count = graph.results.length;
  const { first, again } = cut(
    forward.graph,
    count,
    places.map((place) => edges[place]),
  );
  const results = callGraph(context, first, forward.inputsFor(inputs));
  const keeper = new Keeper();
  const saved = results.slice(count).map(keeper.adopt);
  const backward: Step["backward"] = (upstream, needed) => {
    // Without this, a trace of both passes would merge them, and keep everything after all.
    const copies = saved.map((x) => (isDense(x.dtype) ? call("Snapshot", [x]) : x));
    const values = callGraph(currentContext(), again, copies);
    const byPlace = new Map(places.map((place, i) => [place, values[i]]));
    const gradients = split.gradients((place) => byPlace.get(place)!, upstream, needed);
    for (const value of values) value.dispose();
    return gradients;
  };
  return { inputs, outputs: results.slice(0, count), keeper, mayRead: saved, backward };
}

/**
 * A function equal to `f` that trades time for memory: a tape keeps none of its intermediate
 * values, and the backward pass computes them again. Effects and random draws happen once.
 */
export const recompute = api(
  "recompute",
  "f",
  <Args extends unknown[], Result>(f: (...args: Args) => Result): ((...args: Args) => Result) => {
    checkFunction(f);
    return function (this: unknown, ...args) {
      const body = (...values: unknown[]): Result => f.apply(this, values as Args);
      const context = currentContext();
      if (context.parent === null) return body(...args);
      // It is traced anew on each call, so that nothing which it closes over can be stale.
      const slots = leavesOf(args).filter(isSlot) as Tensor[];
      const recording = record(f.name || "recompute", body, args, slots);
      const { closure } = recording;
      const results = callGraph(context, flatten(closure.graph), closure.inputsFor(slots));
      return recording.pack(results) as Result;
    };
  },
);
