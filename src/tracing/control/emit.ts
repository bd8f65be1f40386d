/** Runs If, Case and While in the current context, for closures that may each capture anything. */
import { joinShapes } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { callMany } from "../../ops/core/call.js";
import type { Closure } from "../concrete-function.js";
import { Graph, type Parameter } from "../graph.js";
import type { Branching } from "./branch-ops.js";

/** Calls the branch that `selector` chooses. */
export function emitBranches(
  op: Branching["op"],
  selector: Tensor,
  branches: readonly Closure[],
): Tensor[] {
  const { graphs, inputs } = shareCaptures(branches, []);
  // The op refuses branches with unequal numbers of results.
  const output_shapes = graphs[0].resultTypes.map((_, i) =>
    graphs.map(({ resultTypes }) => resultTypes[i]?.shape ?? null).reduce(joinShapes),
  );
  const attrs =
    op === "If" ? { then_branch: graphs[0], else_branch: graphs[1] } : { branches: graphs };
  return callMany(opNameFor(op, graphs), [selector, ...inputs], { ...attrs, output_shapes });
}

/** The last values of a loop that starts from `initial`. */
export function emitLoop(test: Closure, turn: Closure, initial: readonly Tensor[]): Tensor[] {
  const { graphs, inputs } = shareCaptures([test, turn], initial);
  const [cond, step] = graphs;
  // While has no captures: they go round the loop unchanged.
  const results = [...step.results, ...step.parameters.slice(initial.length)];
  const body = new Graph({ ...step, results });
  const output_shapes = body.parameterTypes.map(({ shape }) => shape);
  const outputs = callMany(opNameFor("While", graphs), inputs, { cond, body, output_shapes });
  return outputs.slice(0, initial.length);
}

/** TensorFlow names an op differently when none of its graphs has an effect. */
function opNameFor(op: string, graphs: readonly Graph[]): string {
  return graphs.every(({ effect }) => effect === "none") ? `Stateless${op}` : op;
}

/**
 * The graphs of closures that take the same `args`, each with a parameter for everything that any
 * of them captured, and the inputs that go with those parameters.
 */
function shareCaptures(
  closures: readonly Closure[],
  args: readonly Tensor[],
): { graphs: Graph[]; inputs: Tensor[] } {
  const captured = closures.map((closure) => {
    const { parameters } = closure.graph;
    const pairs = closure.inputsFor(args).map((tensor, i) => [tensor, parameters[i]] as const);
    return new Map<Tensor, Parameter>(pairs.slice(args.length));
  });
  const all = new Map(captured.flatMap((own) => [...own]));
  const graphs = closures.map(({ graph, parameters }, i) => {
    const shared = [...all].map(([tensor, other]) => captured[i].get(tensor) ?? { ...other });
    return new Graph({ ...graph, parameters: [...parameters, ...shared] });
  });
  return { graphs, inputs: [...args, ...all.keys()] };
}
