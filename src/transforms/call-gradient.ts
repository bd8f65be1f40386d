/**
 * A traced call under a tape stays one op. Its graph is split into a forward graph, which also gives
 * the values that the gradient needs, and backward graphs. Both are ordinary calls, so they fuse,
 * and an outer tape differentiates them in the same way.
 */
import { type AbstractContext, currentContext } from "../abstract/context.js";
import { type TensorType, typeKey } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { callGraph } from "../tracing/call.js";
import type { Closure } from "../tracing/concrete-function.js";
import { type Edge, type Graph, originsOf } from "../tracing/graph.js";
import { replay } from "../tracing/replay.js";
import { SymbolicTensor } from "../tracing/symbolic-tensor.js";
import { TracingContext } from "../tracing/tracing-context.js";
import { toDense } from "./gradient-sum.js";
import { inTurn } from "./in-turn.js";
import { Keeper, Outline } from "./keeping.js";
import { isSurveying, withSurveying } from "./refusal.js";
import { TapeContext } from "./tape-context.js";
import {
  type Gradients,
  gradientType,
  hasFixedZeros,
  modelsForZeros,
  type Step,
  Tape,
  type Terms,
} from "./tape.js";

/** From the gradients that arrive to those that are needed. It captures forward values. */
interface BackwardGraph {
  readonly closure: Closure;
  /** For each input of the call, whether the graph gives a gradient for it. */
  readonly reaches: readonly boolean[];
  /** The inputs for which it gives indices and rows in place of a tensor, with the types of those. */
  readonly lookups: ReadonlyMap<number, readonly TensorType[]>;
}

/** Gives the forward value at a place. */
type ValueAt = (place: number) => Tensor;

function maskKey(mask: readonly boolean[]): string {
  return mask.map(Number).join("");
}

/** One graph, split for one choice of inputs to differentiate by. */
export class Split {
  readonly forward: Closure;
  /** Where each value that a backward graph may read stands among the inputs and then `forward`'s results. */
  readonly places: ReadonlyMap<Tensor, number>;
  readonly #tape = new Tape();
  /** It is never closed, so that each backward graph can capture from it. */
  readonly #context: TracingContext;
  readonly #parameters: readonly Tensor[];
  readonly #results: readonly Tensor[];
  /** Which inputs may get their gradients as rows, for the caller to scatter with its own. */
  readonly #isTable: readonly boolean[];
  readonly #backwardGraphs = new Map<string, BackwardGraph>();

  constructor(
    graph: Graph,
    types: readonly TensorType[],
    tracked: readonly boolean[],
    eager: AbstractContext,
  ) {
    const tape = this.#tape;
    const context = (this.#context = eager.run(() => new TracingContext(graph.name)));
    const parameters = graph.parameters.map(({ name }, i) => context.addParameter(types[i], name));
    parameters.forEach((parameter, i) => tracked[i] && tape.watch(parameter));
    const results = replay(graph, new TapeContext(context, tape, false), parameters);
    this.#parameters = parameters;
    this.#results = results;

    // Any later backward graph reads what the one for every result does, or makes zeros. An op without
    // a gradient is passed over here: it is an error only if a gradient really arrives at it.
    // So is an input that is handed on, as a loop does with its tables: that gradient reads nothing.
    const own = new Set<Edge>(graph.parameters);
    const everything = originsOf(graph).map((edge, i) => !own.has(edge) && tape.tracks(results[i]));
    // The caller scatters into the input's shape, which a handle tells only by its type.
    this.#isTable = types.map((type) => type.dtype !== "resource" || hasFixedZeros(type));
    const { closure, lookups } = this.#traceBackward(everything, tracked, true);
    this.#isTable = types.map((_, i) => lookups.has(i));
    const tables = modelsForZeros(parameters.filter((_, i) => lookups.has(i)));
    const read = new Set(
      [...closure.captures, ...tape.mayRead, ...tables].filter((x) => x instanceof SymbolicTensor),
    );
    const given = new Set<Tensor>([...parameters, ...results]);
    const residuals = [...read].filter((x) => !given.has(x));
    const placeOf = new Map(
      [...parameters, ...results, ...residuals].map((x, place) => [x, place]),
    );
    this.places = new Map(Array.from(read, (x) => [x, placeOf.get(x)!]));
    this.forward = context.snapshot([...results, ...residuals]);
  }

  backward(arriving: readonly boolean[], needed: readonly boolean[]): BackwardGraph {
    const key = `${maskKey(arriving)} ${maskKey(needed)} ${isSurveying()}`;
    if (!this.#backwardGraphs.has(key)) {
      this.#backwardGraphs.set(key, this.#traceBackward(arriving, needed, isSurveying()));
    }
    return this.#backwardGraphs.get(key)!;
  }

  /** Whether a gradient that arrives at result number `index` reaches the input of that number. */
  flowsThrough(index: number): boolean {
    const only = (tensors: readonly Tensor[]): boolean[] => tensors.map((_, i) => i === index);
    return this.#traceBackward(only(this.#results), only(this.#parameters), true).reaches[index];
  }

  /** `terms`, each as a tensor. */
  gradients(valueAt: ValueAt, upstream: Gradients, needed: readonly boolean[]): Gradients {
    return this.terms(valueAt, upstream, needed).map(toDense);
  }

  /** Calls a backward graph in the current context. */
  terms(valueAt: ValueAt, upstream: Gradients, needed: readonly boolean[]): Terms {
    const arriving = upstream.map((dy) => dy !== null);
    const { closure, reaches, lookups } = this.backward(arriving, needed);
    const kept = closure.captures.map((x) =>
      this.places.has(x) ? valueAt(this.places.get(x)!) : x,
    );
    const seeds = upstream.filter((dy) => dy !== null);
    const nextResult = inTurn(callGraph(currentContext(), closure.graph, [...seeds, ...kept]));
    return reaches.map((isReached, i) => {
      if (!lookups.has(i)) return isReached ? nextResult() : null;
      const [indices, rows] = [nextResult(), nextResult()];
      return { table: this.tableAt(valueAt, i), indices, rows };
    });
  }

  /** What tells the shape of an input that is looked up in, even after the tape has let go of it. */
  tableAt(valueAt: ValueAt, index: number): Tensor {
    const parameter = this.#parameters[index];
    const table = hasFixedZeros(parameter.type) ? parameter : valueAt(this.places.get(parameter)!);
    return hasFixedZeros(table.type) ? new Outline(gradientType(table.type)) : table;
  }

  #traceBackward(
    arriving: readonly boolean[],
    needed: readonly boolean[],
    isSurvey: boolean,
  ): BackwardGraph {
    const context = this.#context.run(() => new TracingContext(`${this.#context.name}_backward`));
    const seeds = this.#results.map(({ type }, i) =>
      arriving[i] ? context.addParameter(gradientType(type)) : null,
    );
    const sources = this.#parameters.filter((_, i) => needed[i]);
    const findTerms = (): Terms => {
      const nextSum = inTurn(this.#tape.sums(this.#results, seeds, sources));
      return needed.map((isNeeded, i) => {
        const sum = isNeeded ? nextSum() : undefined;
        return (this.#isTable[i] ? sum?.asLookup() : null) ?? sum?.total() ?? null;
      });
    };
    const terms = withSurveying(isSurvey, () => context.run(findTerms));
    const lookups = new Map<number, TensorType[]>();
    const results = terms.flatMap((term, i) => {
      if (term === null || term instanceof Tensor) return term ?? [];
      lookups.set(i, [term.indices.type, term.rows.type]);
      return [term.indices, term.rows];
    });
    const reaches = terms.map((term) => term !== null);
    return { closure: context.close(results), reaches, lookups };
  }
}

/** The types of a graph's parameters for a call, and a key for them and the `tracked` ones. */
export function specialize(
  graph: Graph,
  inputs: readonly Tensor[],
  tracked: readonly boolean[],
): { types: TensorType[]; key: string } {
  // An imported graph does not say what its handles hold, and their gradients have that type.
  const types = graph.parameterTypes.map((type, i) =>
    type.dtype === "resource" && !type.contents ? inputs[i].type : type,
  );
  let key = maskKey(tracked);
  types.forEach((type, i) => (key += type === graph.parameterTypes[i] ? "" : typeKey(type)));
  return { types, key };
}

const splits = new WeakMap<Graph, Map<string, Split>>();

export function splitOf(
  graph: Graph,
  inputs: readonly Tensor[],
  tracked: readonly boolean[],
): Split {
  if (!splits.has(graph)) splits.set(graph, new Map());
  const known = splits.get(graph)!;
  const { types, key } = specialize(graph, inputs, tracked);
  if (!known.has(key)) known.set(key, new Split(graph, types, tracked, currentContext().root));
  return known.get(key)!;
}

/** Calls `graph` in `context`, and gives the step that differentiates the call. */
export function recordCall(
  context: AbstractContext,
  graph: Graph,
  inputs: readonly Tensor[],
  tracked: readonly boolean[],
): Step {
  const split = splitOf(graph, inputs, tracked);
  const results = split.forward.invoke(context, inputs);
  const values = [...inputs, ...results];
  const keeper = new Keeper();
  const kept = new Map<number, Tensor>();
  const outputs = results.slice(0, graph.results.length);
  for (const place of split.places.values()) {
    const isResidual = place >= inputs.length + outputs.length;
    kept.set(place, (isResidual ? keeper.adopt : keeper.keep)(values[place]));
  }
  return {
    inputs,
    outputs,
    keeper,
    mayRead: [...kept.values()],
    backward: (upstream, needed) => split.terms((place) => kept.get(place)!, upstream, needed),
  };
}
