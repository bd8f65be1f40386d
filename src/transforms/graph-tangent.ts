/**
 * In forward mode a call, a branch or a loop stays the one op that it is, over primals and tangents
 * together. So nothing runs twice, and nothing is kept. All run in the current context.
 */
import { currentContext } from "../abstract/context.js";
import { Tensor } from "../abstract/tensor.js";
import { call } from "../ops/core/call.js";
import { callGraph } from "../tracing/call.js";
import type { Closure } from "../tracing/concrete-function.js";
import type { Branching } from "../tracing/control/branch-ops.js";
import { emitBranches, emitLoop } from "../tracing/control/emit.js";
import { invariantsOf, type Loop } from "../tracing/control/while-op.js";
import type { Graph } from "../tracing/graph.js";
import { replay } from "../tracing/replay.js";
import { specialize } from "./call-gradient.js";
import { type Flow, inputsWhere, pick } from "./flow.js";
import { ForwardContext } from "./forward-context.js";
import { recomputedLike } from "./recomputation.js";
import { Refusal } from "./refusal.js";
import { subgraph, zeroGradient } from "./subgraph.js";
import { type Tangent, Tangents } from "./tangents.js";
import { type Gradients, gradientType } from "./tape.js";

/** Values, each with its tangent. */
export interface Duals {
  readonly values: Tensor[];
  readonly tangents: readonly Tangent[];
}

/** A graph that also takes some tangents, after the values, and gives those that follow. */
interface Pushforward {
  readonly closure: Closure;
  /** A tensor here only marks a result whose tangent the graph gives. */
  readonly tangents: readonly Tangent[];
}

function flatten(values: readonly Tensor[], tangents: readonly Tangent[]): Tensor[] {
  return [...values, ...tangents.filter((tangent) => tangent instanceof Tensor)];
}

/** Undoes `flatten`, for tangents that are tensors where those of `model` are. */
function unflatten(flat: readonly Tensor[], model: readonly Tangent[]): Duals {
  let next = model.length;
  const tangents = model.map((tangent) => (tangent instanceof Tensor ? flat[next++] : tangent));
  return { values: flat.slice(0, model.length), tangents };
}

const pushforwards = new WeakMap<Graph, Map<string, Pushforward>>();

function pushforwardOf(graph: Graph, inputs: readonly Tensor[], given: Gradients): Pushforward {
  if (!pushforwards.has(graph)) pushforwards.set(graph, new Map());
  const known = pushforwards.get(graph)!;
  const moves = given.map((tangent) => tangent !== null);
  const { types, key } = specialize(graph, inputs, moves);
  if (known.has(key)) return known.get(key)!;

  let tangents: Tangent[] = [];
  const body = (parameters: Tensor[]): Tensor[] => {
    const [args, all] = [unflatten(parameters, given), new Tangents()];
    args.values.forEach((value, i) => all.set(value, args.tangents[i]));
    const results = replay(graph, new ForwardContext(currentContext(), all), args.values);
    tangents = results.map((result) => all.of(result));
    return flatten(results, tangents);
  };
  const allTypes = [...types, ...types.filter((_, i) => moves[i]).map(gradientType)];
  const closure = currentContext().root.run(() => subgraph(`${graph.name}_jvp`, allTypes, body));
  known.set(key, { closure: recomputedLike(graph, closure), tangents });
  return known.get(key)!;
}

export function pushCall(graph: Graph, inputs: readonly Tensor[], given: Gradients): Duals {
  const { closure, tangents } = pushforwardOf(graph, inputs, given);
  return unflatten(closure.invoke(currentContext(), flatten(inputs, given)), tangents);
}

/** The tangent where there is one, and else zeros. */
function orZeros({ values, tangents }: Duals, i: number): Tensor {
  return tangents[i] instanceof Tensor ? tangents[i] : zeroGradient(values[i]);
}

export function pushBranches(
  { op, branches }: Branching,
  [selector, ...args]: readonly Tensor[],
  [, ...given]: Gradients,
): Duals {
  const each = branches.map((branch) => pushforwardOf(branch, args, given).tangents);
  const model = each[0].map((_, i) => {
    const found = each.flatMap((tangents) => tangents[i] ?? []);
    return found.find((tangent) => tangent instanceof Refusal) ?? found.at(0) ?? null;
  });
  const closures = branches.map((branch) =>
    subgraph(branch.name, [], () => {
      const results = pushCall(branch, args, given);
      const tangents = model.map((x, i) => (x instanceof Tensor ? orZeros(results, i) : null));
      return flatten(results.values, tangents);
    }),
  );
  return unflatten(emitBranches(op, selector, closures), model);
}

export function pushLoop(
  { cond, body }: Loop,
  inputs: readonly Tensor[],
  given: Gradients,
  flow: Flow,
): Duals {
  const sources = inputsWhere(given.map((tangent) => tangent !== null));
  // A value that changes is carried, with a tangent if it gains one on any turn.
  const carried = inputs.map((_, i) => i).filter((i) => !invariantsOf(body)[i]);
  const carriedOf = (duals: Duals): Duals => ({
    values: carried.map((i) => duals.values[i]),
    tangents: carried.map((i) => (flow.results[i] & sources ? orZeros(duals, i) : null)),
  });
  const first = carriedOf({ values: [...inputs], tangents: given });
  const allOf = (flat: readonly Tensor[]): Duals => {
    const { values, tangents } = unflatten(flat, first.tangents);
    return {
      values: inputs.map((x, i) => values[carried.indexOf(i)] ?? x),
      tangents: given.map((tangent, i) => tangents[carried.indexOf(i)] ?? tangent),
    };
  };

  const { types } = specialize(body, inputs, []);
  const own = carried.map((i) => types[i]);
  const carriedTypes = [...own, ...own.filter((_, i) => first.tangents[i]).map(gradientType)];
  let afterTurn: readonly Tangent[] = [];
  const test = subgraph(cond.name, carriedTypes, (flat) =>
    callGraph(currentContext(), cond, allOf(flat).values),
  );
  const turn = subgraph(body.name, carriedTypes, (flat) => {
    const before = allOf(flat);
    const after = pushCall(body, before.values, before.tangents as Gradients);
    afterTurn = after.tangents;
    const next = carriedOf(after);
    return flatten(next.values, next.tangents);
  });
  const last = allOf(emitLoop(test, turn, flatten(first.values, first.tangents)));
  return {
    values: last.values.map((x, i) => (carried.includes(i) ? x : call("Identity", [x]))),
    tangents: last.tangents.map(
      (tangent, i) => pick(afterTurn, flow.results[i]).find((x) => x instanceof Refusal) ?? tangent,
    ),
  };
}
