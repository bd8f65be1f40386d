/** The tangents of an op's outputs, from its one gradient rule. All run in the current context. */
import { currentContext } from "../abstract/context.js";
import { atPosition } from "../abstract/source-position.js";
import type { Tensor } from "../abstract/tensor.js";
import { callMany } from "../ops/core/call.js";
import type { Op } from "../ops/core/op.js";
import { replay } from "../tracing/replay.js";
import type { RuledGraph } from "./custom-rule.js";
import { GradientSum } from "./gradient-sum.js";
import { backwardOf, type Run } from "./op-gradient.js";
import { Refusal, runRule, type Site } from "./refusal.js";
import { subgraph, zeroGradient } from "./subgraph.js";
import type { Tangent } from "./tangents.js";
import { TapeContext } from "./tape-context.js";
import { type Gradients, isDifferentiable, type Step, Tape } from "./tape.js";

/**
 * A backward pass is linear in the gradients that it is given: it multiplies them by the transposed
 * Jacobian. So its own gradient by those, taken anywhere, multiplies by the Jacobian.
 */
function transpose(
  backward: Step["backward"],
  outputs: readonly Tensor[],
  tangents: Gradients,
): Gradients {
  const tape = new Tape();
  const upstream = outputs.map((y) => (isDifferentiable(y.type) ? zeroGradient(y) : null));
  const sources = upstream.filter((dy) => dy !== null);
  for (const dy of sources) tape.watch(dy);
  const needed = tangents.map((tangent) => tangent !== null);
  const gradients = new TapeContext(currentContext(), tape, false).run(() =>
    backward(upstream, needed).map((term) => term && new GradientSum().add(term).total()),
  );
  const targets = gradients.filter((gradient) => gradient !== null);
  const seeds = tangents.filter((_, i) => gradients[i]);
  const found = [...tape.gradients(targets, seeds, sources)];
  return upstream.map((dy) => dy && found.shift()!);
}

/** Runs only those ops of `action` that its results need. */
function withoutDeadCode(name: string, action: () => Gradients): Gradients {
  let results: Gradients = [];
  const closure = subgraph(name, [], () => (results = action()).filter((x) => x !== null));
  const values = replay(closure.graph, currentContext(), closure.inputsFor([]));
  return results.map((result) => result && values.shift()!);
}

export function tangentsOfOp(
  op: Op,
  run: Run,
  tangents: Gradients,
  site: Site,
): readonly Tangent[] {
  if (op.gradient === undefined) return run.outputs.map(() => Refusal.noGradient(site));
  return runRule(site, () => {
    if (op.tangent) return [op.tangent(tangents, run)];
    if (op.isLinear) {
      const inputs = run.inputs.map(
        (x, i) => tangents[i] ?? (isDifferentiable(x.type) ? zeroGradient(x) : x),
      );
      return callMany(op.name, inputs, run.attrs);
    }
    const backward = backwardOf(op, run, site);
    return withoutDeadCode(op.name, () => transpose(backward, run.outputs, tangents));
  });
}

/** A user's rule may look at values, so it runs as it is. */
export function tangentsOfRule(
  graph: RuledGraph,
  inputs: readonly Tensor[],
  outputs: readonly Tensor[],
  tangents: Gradients,
): readonly Tangent[] {
  const own = tangents.map((tangent, i) => (graph.sources[i] ? tangent : null));
  const [refusal] = own.flatMap((tangent, i) => (tangent && graph.refusalAt(i)) ?? []);
  if (refusal) return outputs.map(() => refusal);
  const { backward } = graph.stepFor(inputs, outputs);
  const onlyNeeded: Step["backward"] = (upstream, needed) =>
    backward(upstream, needed).map((gradient, i) => (needed[i] ? gradient : null));
  return atPosition(graph.rule.site.position, () => transpose(onlyNeeded, outputs, own));
}
