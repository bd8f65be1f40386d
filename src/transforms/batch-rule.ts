/** Under `vmap`, a custom gradient rule is mapped over the examples like the function is. */
import { currentContext } from "../abstract/context.js";
import type { Tensor } from "../abstract/tensor.js";
import { type Size, toSizes } from "../ops/core/call.js";
import type { Operand } from "../ops/core/operand.js";
import { BatchContext } from "./batch-context.js";
import { type Pullback, type RuledGraph, withRule } from "./custom-rule.js";

export function batchRule(graph: RuledGraph, inputs: readonly Operand[], size: Size): Tensor[] {
  const { rule, results, firstResidual } = graph;
  const residualTypes = inputs.slice(firstResidual).map(({ type, isBatched }) => isBatched && type);
  const pullback: Pullback = (upstream, outputs, residuals) => {
    const count = typeof size === "number" ? size : toSizes(outputs[0].dim(0));
    const batch = new BatchContext(currentContext(), count);
    const [seeds, values] = [upstream, outputs].map((tensors) =>
      tensors.map((x, i) => batch.wrap(x, results[i].type)),
    );
    const kept = residuals.map((x, i) => (residualTypes[i] ? batch.wrap(x, residualTypes[i]) : x));
    const gradients = batch.run(() => rule.pullback(seeds, values, kept));
    return gradients.map((gradient) => gradient && batch.operandOf(gradient).stacked(count));
  };
  // A shared argument is repeated, so that it gets the sum of what the rule gives for each example.
  const stackedCount = results.length + rule.argumentCount;
  const all = inputs.map((x, i) => (i < stackedCount ? x.stacked(size) : x.tensor));
  return withRule({ ...rule, pullback }, all.slice(0, results.length), all.slice(results.length));
}
