/**
 * A gradient rule of the user's travels as a call of a graph that only hands values on. So it
 * survives tracing, costs nothing once inlined, and is an ordinary function to TensorFlow.
 */
import { currentContext } from "../abstract/context.js";
import type { Tensor } from "../abstract/tensor.js";
import { zerosLike } from "../ops/array/creation.js";
import { callGraph } from "../tracing/call.js";
import { Graph } from "../tracing/graph.js";
import { Keeper, twinOf } from "./keeping.js";
import { type Refusal, refuse, runRule, type Site } from "./refusal.js";
import { type Gradients, modelsForZeros, type Step } from "./tape.js";

/** From a gradient for each output to one for each argument. */
export type Pullback = (
  upstream: readonly Tensor[],
  outputs: readonly Tensor[],
  residuals: readonly Tensor[],
) => Gradients;

export interface CustomRule {
  readonly site: Site;
  readonly argumentCount: number;
  /** For each other tensor that the values depend on, why it gets no gradient. */
  readonly refusals: readonly Refusal[];
  readonly pullback: Pullback;
}

/** It takes the values, the arguments, the refused tensors and the residuals, and gives the values. */
export class RuledGraph extends Graph {
  /** For each parameter, whether the results count as depending on it. */
  readonly sources: readonly boolean[];
  readonly firstResidual: number;

  constructor(
    readonly rule: CustomRule,
    inputs: readonly Tensor[],
    valueCount: number,
  ) {
    const parameters = inputs.map(({ type: { dtype, shape, contents } }, i) => ({
      name: `arg${i}`,
      type: { dtype, shape, contents },
    }));
    super({ name: rule.site.op, parameters, nodes: [], results: parameters.slice(0, valueCount) });
    this.firstResidual = valueCount + rule.argumentCount + rule.refusals.length;
    this.sources = inputs.map((_, i) => i >= valueCount && i < this.firstResidual);
  }

  /** Why parameter number `index` gets no gradient, if it is refused one. */
  refusalAt(index: number): Refusal | undefined {
    return this.rule.refusals[index - this.results.length - this.rule.argumentCount];
  }

  stepFor(inputs: readonly Tensor[], outputs: readonly Tensor[]): Step {
    const keeper = new Keeper();
    const results = outputs.map(keeper.keep);
    const residuals = inputs.slice(this.firstResidual).map(keeper.keep);
    const backward: Step["backward"] = (upstream, needed) => {
      needed.forEach((isNeeded, i) => isNeeded && this.refusalAt(i) && refuse(this.refusalAt(i)!));
      const { site, argumentCount, pullback } = this.rule;
      if (!needed.slice(results.length, results.length + argumentCount).includes(true)) return [];
      const seeds = upstream.map((dy, i) => dy ?? zerosLike(results[i]));
      const gradients = runRule(site, () => pullback(seeds, results, residuals));
      // A rule may give back a tensor that it was lent.
      return [...results.map(() => null), ...gradients.map((x) => x && twinOf(x))];
    };
    return { inputs, outputs, keeper, mayRead: modelsForZeros(results), backward };
  }
}

/** Tensors equal to `values`, which are differentiated by `rule`. */
export function withRule(
  rule: CustomRule,
  values: readonly Tensor[],
  others: readonly Tensor[],
): Tensor[] {
  const inputs = [...values, ...others];
  return callGraph(currentContext(), new RuledGraph(rule, inputs, values.length), inputs);
}
