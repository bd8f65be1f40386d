/**
 * A traced call under a tape stays one op. Its graph is split into a forward graph, which also gives
 * the values that the gradient needs, and backward graphs. Both are ordinary calls, so they fuse,
 * and an outer tape differentiates them in the same way.
 */
import { type AbstractContext, currentContext } from "../abstract/context.js";
import type { Tensor } from "../abstract/tensor.js";
import { callGraph } from "../tracing/call.js";
import type { Closure } from "../tracing/concrete-function.js";
import type { Graph } from "../tracing/graph.js";
import { replay } from "../tracing/replay.js";
import { SymbolicTensor } from "../tracing/symbolic-tensor.js";
import { TracingContext } from "../tracing/tracing-context.js";
import { TapeContext } from "./tape-context.js";
import { type Step, Tape } from "./tape.js";

/** From the gradients that arrive to those that are needed. It captures forward values. */
interface BackwardGraph {
  readonly closure: Closure;
  /** For each input of the call, whether the graph gives a gradient for it. */
  readonly reaches: readonly boolean[];
}

function maskKey(mask: readonly boolean[]): string {
  return mask.map(Number).join("");
}

/** One graph, split for one choice of inputs to differentiate by. */
class Split {
  readonly forward: Closure;
  /** Where each forward value stands among the call's inputs and then the forward graph's results. */
  readonly places: ReadonlyMap<Tensor, number>;
  readonly #tape = new Tape();
  /** It is never closed, so that each backward graph can capture from it. */
  readonly #context: TracingContext;
  readonly #parameters: readonly Tensor[];
  readonly #results: readonly Tensor[];
  readonly #backwardGraphs = new Map<string, BackwardGraph>();

  constructor(graph: Graph, tracked: readonly boolean[], eager: AbstractContext) {
    const tape = this.#tape;
    const context = (this.#context = eager.run(() => new TracingContext(graph.name)));
    const parameters = graph.parameters.map(({ type, name }) => context.addParameter(type, name));
    parameters.forEach((parameter, i) => tracked[i] && tape.watch(parameter));
    const results = replay(graph, new TapeContext(context, tape, false), parameters);
    this.#parameters = parameters;
    this.#results = results;

    // Any later backward graph reads a subset of what the one for every result does. An op without
    // a gradient is passed over here: it is an error only if a gradient really arrives at it.
    const everything = results.map((result) => tape.tracks(result));
    const { captures } = this.#traceBackward(everything, tracked, true).closure;
    const given = new Set<Tensor>([...parameters, ...results]);
    const residuals = captures.filter((x) => x instanceof SymbolicTensor && !given.has(x));
    const values = [...parameters, ...results, ...residuals];
    this.places = new Map(values.map((value, place) => [value, place]));
    this.forward = context.snapshot([...results, ...residuals]);
  }

  backward(arriving: readonly boolean[], needed: readonly boolean[]): BackwardGraph {
    const key = `${maskKey(arriving)} ${maskKey(needed)}`;
    if (!this.#backwardGraphs.has(key)) {
      this.#backwardGraphs.set(key, this.#traceBackward(arriving, needed, false));
    }
    return this.#backwardGraphs.get(key)!;
  }

  #traceBackward(
    arriving: readonly boolean[],
    needed: readonly boolean[],
    isSurvey: boolean,
  ): BackwardGraph {
    const context = this.#context.run(() => new TracingContext(`${this.#context.name}_backward`));
    const seeds = this.#results.map(({ type }, i) =>
      arriving[i] ? context.addParameter(type) : null,
    );
    const sources = this.#parameters.filter((_, i) => needed[i]);
    const found = context.run(() => this.#tape.gradients(this.#results, seeds, sources, isSurvey));
    let next = 0;
    return {
      closure: context.close(found.filter((gradient) => gradient !== null)),
      reaches: needed.map((isNeeded) => isNeeded && found[next++] !== null),
    };
  }
}

const splits = new WeakMap<Graph, Map<string, Split>>();

function splitOf(graph: Graph, tracked: readonly boolean[], context: AbstractContext): Split {
  if (!splits.has(graph)) splits.set(graph, new Map());
  const byMask = splits.get(graph)!;
  const key = maskKey(tracked);
  if (!byMask.has(key)) byMask.set(key, new Split(graph, tracked, context.root));
  return byMask.get(key)!;
}

/** Calls `graph` in `context`, and gives the step that differentiates the call. */
export function recordCall(
  context: AbstractContext,
  graph: Graph,
  inputs: readonly Tensor[],
  tracked: readonly boolean[],
): Step {
  const split = splitOf(graph, tracked, context);
  const results = split.forward.invoke(context, inputs);
  const values = [...inputs, ...results];
  const valueOf = (capture: Tensor): Tensor => values[split.places.get(capture) ?? -1] ?? capture;
  return {
    inputs,
    outputs: results.slice(0, graph.results.length),
    backward(upstream, needed) {
      const { closure, reaches } = split.backward(
        upstream.map((dy) => dy !== null),
        needed,
      );
      const args = [...upstream.filter((dy) => dy !== null), ...closure.captures.map(valueOf)];
      const gradients = callGraph(currentContext(), closure.graph, args);
      let next = 0;
      return reaches.map((isReached) => (isReached ? gradients[next++] : null));
    },
  };
}
