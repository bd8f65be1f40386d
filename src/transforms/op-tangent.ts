/** The tangents of an op's outputs, from its one gradient rule. All run in the current context. */
import { currentContext } from "../abstract/context.js";
import { Lru } from "../abstract/lru.js";
import { atPosition, here } from "../abstract/source-position.js";
import { type TensorType, typeKey } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { callMany } from "../ops/core/call.js";
import { staticType } from "../ops/core/inference.js";
import type { Op } from "../ops/core/op.js";
import type { Closure } from "../tracing/concrete-function.js";
import { interpret } from "../tracing/graph.js";
import type { RuledGraph } from "./custom-rule.js";
import { toDense } from "./gradient-sum.js";
import { inTurn } from "./in-turn.js";
import { backwardOf, keyOfRun, type Run } from "./op-gradient.js";
import { Refusal, runRule } from "./refusal.js";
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
    backward(upstream, needed).map(toDense),
  );
  const targets = gradients.filter((gradient) => gradient !== null);
  const seeds = tangents.filter((_, i) => gradients[i]);
  const nextFound = inTurn(tape.gradients(targets, seeds, sources));
  return upstream.map((dy) => dy && nextFound());
}

/** The ops that give an op's tangents, without those of its backward pass that they do not need. */
interface TangentGraph {
  readonly closure: Closure;
  /** For each output, whether the graph gives a tangent for it. */
  readonly moves: readonly boolean[];
}

const MAX_TANGENT_GRAPHS = 2048;
const tangentGraphs = new Lru<string, TangentGraph>(MAX_TANGENT_GRAPHS);

/** The known elements of a tensor of axes or sizes, which a rule may look at. */
function sizesIn(x: Tensor): TensorType["values"] {
  return isDifferentiable(x.type) ? undefined : staticType(x).values;
}

function transposeRule(op: Op, run: Run, tangents: Gradients): Gradients {
  const args = [...run.inputs, ...run.outputs, ...tangents].filter(
    (x): x is Tensor => x !== null && !sizesIn(x),
  );
  const known = [...run.inputs, ...run.outputs].map((x) => sizesIn(x)?.map(String) ?? "");
  const key = `${keyOfRun(op, run, tangents)} ${known.join(";")} ${args.map(({ type }) => typeKey(type))}`;
  const { closure, moves } = tangentGraphs.get(key) ?? traceTangents(op, run, tangents, args);
  if (closure.captures.length === 0) tangentGraphs.set(key, { closure, moves });
  const values = interpret(closure.graph, closure.inputsFor(args), ({ op, attrs }, inputs) =>
    callMany(op.name, inputs, attrs),
  );
  const nextValue = inTurn(values);
  return moves.map((isMoving) => (isMoving ? nextValue() : null));
}

function traceTangents(op: Op, run: Run, tangents: Gradients, args: Tensor[]): TangentGraph {
  const site = { op: op.name, position: here() };
  let results: Gradients = [];
  const body = (parameters: Tensor[]): Tensor[] => {
    const nextParameter = inTurn(parameters);
    const own = (x: Tensor): Tensor => (sizesIn(x) ? x : nextParameter());
    const [inputs, outputs] = [run.inputs.map(own), run.outputs.map(own)];
    const given = tangents.map((tangent) => tangent && own(tangent));
    results = transpose(backwardOf(op, { ...run, inputs, outputs }, site), outputs, given);
    return results.filter((tangent) => tangent !== null);
  };
  const types = args.map(({ type }) => type);
  const closure = atPosition(site.position, () => subgraph(op.name, types, body));
  return { closure, moves: results.map((tangent) => tangent !== null) };
}

export function tangentsOfOp(op: Op, run: Run, tangents: Gradients): readonly Tangent[] {
  if (op.gradient === undefined) {
    const refusal = Refusal.noGradient({ op: op.name, position: here() });
    return run.outputs.map(() => refusal);
  }
  return runRule({ op: op.name }, () => {
    if (op.tangent) return [op.tangent(tangents, run)];
    if (!op.isLinear) return transposeRule(op, run, tangents);
    const inputs = run.inputs.map(
      (x, i) => tangents[i] ?? (isDifferentiable(x.type) ? zeroGradient(x) : x),
    );
    return callMany(op.name, inputs, run.attrs);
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
