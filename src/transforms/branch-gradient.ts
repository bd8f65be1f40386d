/**
 * The gradient of If and Case is the same choice among the branches' backward graphs. The branch
 * that ran hands over what those need in optionals, so nothing runs twice, effects least of all.
 */
import { currentContext } from "../abstract/context.js";
import { typesAgree } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { call } from "../ops/core/call.js";
import type { Branching } from "../tracing/control/branch-ops.js";
import { emitBranches } from "../tracing/control/emit.js";
import { splitOf } from "./call-gradient.js";
import { inTurn } from "./in-turn.js";
import { type Residual, residualsOf, subgraph, zeroGradient } from "./subgraph.js";
import { gradientType, modelsForZeros, type Step } from "./tape.js";

/** Runs the op in the current context, and gives the step that differentiates it. */
export function recordBranches(
  { op, branches }: Branching,
  inputs: readonly Tensor[],
  tracked: readonly boolean[],
): Step {
  const [selector, ...args] = inputs;
  const splits = branches.map((branch) => splitOf(branch, args, tracked.slice(1)));
  const residuals = splits.map(residualsOf);
  const count = branches[0].results.length;
  const isInner = ({ place, constant }: Residual): boolean =>
    place >= args.length + count && !constant;
  const handed = residuals.flat().filter(isInner);
  const numbers = new Map(handed.map((residual, i) => [residual, i]));

  const forwards = splits.map(({ forward }, i) =>
    subgraph(branches[i].name, [], () => {
      const results = forward.invoke(currentContext(), args);
      const none = call("OptionalNone", []);
      const own = new Set(residuals[i]);
      const optionals = handed.map((residual) =>
        own.has(residual)
          ? call("OptionalFromValue", [results[residual.place - args.length]])
          : none,
      );
      return [...results.slice(0, count), ...optionals];
    }),
  );
  const results = emitBranches(op, selector, forwards);
  const [outputs, optionals] = [results.slice(0, count), results.slice(count)];

  const valueOf = (residual: Residual): Tensor => {
    if (!isInner(residual)) return residual.constant ?? [...args, ...outputs][residual.place];
    const { dtype, shape } = residual.edge.type;
    const attrs = { output_types: [dtype], output_shapes: [shape] };
    return call("OptionalGetValue", [optionals[numbers.get(residual)!]], attrs);
  };

  const backward: Step["backward"] = (upstream, [, ...needed]) => {
    const arriving = upstream.map((dy) => dy !== null);
    const isReached = args.map((_, i) =>
      splits.some((split) => split.backward(arriving, needed).reaches[i]),
    );
    const backwards = splits.map((split, i) =>
      subgraph(`${branches[i].name}_gradient`, [], () => {
        const values = new Map(residuals[i].map((residual) => [residual.place, valueOf(residual)]));
        // Gradients of another shape than this branch's results show that it did not run.
        const fits = upstream.every(
          (dy, j) => !dy || typesAgree(dy.type, gradientType(branches[i].resultTypes[j])),
        );
        const gradients = fits
          ? split.gradients((place) => values.get(place)!, upstream, needed)
          : [];
        return args.flatMap((x, j) => (isReached[j] ? (gradients[j] ?? zeroGradient(x)) : []));
      }),
    );
    const nextGradient = inTurn(emitBranches(op, selector, backwards));
    return [null, ...isReached.map((reached) => (reached ? nextGradient() : null))];
  };
  const outer = residuals.flat().filter((residual) => !isInner(residual));
  const mayRead = [
    ...outer.map(valueOf),
    ...optionals,
    ...modelsForZeros(args.filter((_, i) => tracked[i + 1])),
  ];
  return { inputs, outputs, mayRead, backward };
}
