import { type AbstractContext, currentContext, type LibraryFunction } from "../abstract/context.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { invalid } from "../abstract/errors.js";
import { TensorSpec, type TensorType } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { userCallWatcher } from "../abstract/user-calls.js";
import { type TensorLike, toTensor } from "../ops/core/call.js";
import { callGraph } from "./call.js";
import { type GraphView, viewOf } from "./graph-view.js";
import type { Graph, Parameter } from "./graph.js";
import { explainerOf, type ExplainOptions, type Subject, type TraceReport } from "./report.js";
import type { TensorKeys } from "./tensor-keys.js";

/** A graph, with the tensors and variable handles that its last parameters stand for. */
export class Closure {
  constructor(
    readonly graph: Graph,
    readonly captures: readonly Tensor[],
  ) {}

  /** The parameters that a caller passes. */
  get parameters(): readonly Parameter[] {
    return this.graph.parameters.slice(0, this.graph.parameters.length - this.captures.length);
  }

  /**
   * The inputs of a call. Captures are passed as the very tensors that the user holds, so that a
   * tape which watches one sees it; the graph's own copy stands in for one that was disposed of.
   */
  inputsFor(args: readonly Tensor[]): Tensor[] {
    const inputs = [...args];
    const { parameters } = this.graph;
    const expected = parameters.length - this.captures.length;
    if (args.length !== expected) {
      throw invalid(`${this.graph.name} takes ${expected} tensors, but was given ${args.length}.`);
    }
    for (const capture of this.captures) {
      const isGone = capture instanceof EagerTensor && capture.isDisposed;
      inputs.push(
        isGone
          ? (parameters[inputs.length].constant ?? parameters[inputs.length].spare ?? capture)
          : capture,
      );
    }
    return inputs;
  }

  invoke(context: AbstractContext, args: readonly Tensor[]): Tensor[] {
    const inputs = this.inputsFor(args);
    const watched = userCallWatcher()?.apply(callGraph, undefined, [context, this.graph, inputs]);
    return (watched as Tensor[] | undefined) ?? callGraph(context, this.graph, inputs);
  }
}

/** One finished trace: it can be called, registered in a context's library, and exported. */
export interface ConcreteFunction<
  Args extends unknown[] = TensorLike[],
  Result = Tensor | Tensor[],
> extends LibraryFunction {
  (...args: Args): Result;
  /** The tensors that it takes, flattened. */
  readonly inputs: readonly TensorSpec[];
  /** The tensors that it gives, flattened. */
  readonly outputs: readonly TensorSpec[];
  /** Its graph as it was traced, to be walked or printed. */
  readonly graph: GraphView;
  /** Tells its kernels, its placement and its memory, without running it. */
  explain(options?: ExplainOptions): TraceReport;
  /** @internal */
  readonly closure: Closure;
  /** @internal What a model calls its tensors, if not what the graph does. */
  readonly keys?: () => TensorKeys;
}

function specOf({ shape, dtype }: TensorType): TensorSpec {
  return new TensorSpec(shape, dtype);
}

/** Makes `call`, which runs `closure`, a concrete function. */
export function asConcreteFunction<Args extends unknown[], Result>(
  closure: Closure,
  call: (...args: Args) => Result,
  keys?: () => TensorKeys,
  origin?: Pick<Subject, "traces" | "argumentTypes">,
): ConcreteFunction<Args, Result> {
  const { graph, captures } = closure;
  const [{ name }, traces] = [graph, origin?.traces ?? []];
  const subject = { name, graph, captures, traces, traceCount: traces.length, ...origin };
  const described = Object.defineProperties(call, {
    name: { value: name },
    graph: { get: () => viewOf(graph) },
    explain: { value: explainerOf(() => subject) },
  }) as typeof call & Pick<ConcreteFunction, "graph" | "explain">;
  return Object.assign(described, {
    inputs: closure.parameters.map(({ type }) => specOf(type)),
    outputs: graph.resultTypes.map(specOf),
    closure,
    keys,
    invoke: closure.invoke.bind(closure),
  });
}

/** A concrete function that takes flat arguments, and gives one tensor or else an array of them. */
export function flatFunction(closure: Closure): ConcreteFunction {
  const dtypes = closure.parameters.map(({ type }) => type.dtype);
  return asConcreteFunction(closure, (...args: TensorLike[]) => {
    const inputs = args.map((arg, i) => toTensor(arg, dtypes[i]));
    const results = closure.invoke(currentContext(), inputs);
    return results.length === 1 ? results[0] : results;
  });
}
