/** Which inputs of an op a derivative can flow from, to its outputs and into variables. */
import type { Attrs } from "../abstract/attrs.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Op } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import { branchingOf } from "../tracing/control/branch-ops.js";
import { type Loop, loopOf } from "../tracing/control/while-op.js";
import { type Graph, interpret } from "../tracing/graph.js";
import { RuledGraph } from "./custom-rule.js";
import { isDifferentiable } from "./tape.js";

/** A set of inputs, with a bit for each. */
export type Inputs = bigint;

export interface Flow {
  /** What each output depends on. */
  readonly results: readonly Inputs[];
  /** For each input that is a variable's handle, what the values assigned to it depend on. */
  readonly stored: readonly Inputs[];
}

export function inputsWhere(mask: readonly boolean[]): Inputs {
  return mask.reduceRight((set, isIn) => (set << 1n) | BigInt(isIn), 0n);
}

/** The items that belong to the inputs in `set`. */
export function pick<T>(items: readonly T[], set: Inputs): T[] {
  return set === 0n ? [] : items.filter((_, i) => (set >> BigInt(i)) & 1n);
}

function unionOf(sets: readonly Inputs[]): Inputs {
  return sets.reduce((all, set) => all | set, 0n);
}

const CONSTANT_RESULTS = new Set(["StopGradient", "ZerosLike", "OnesLike"]);

/** Whether the op's outputs count as constants. */
export function endsFlow(op: Op): boolean {
  return CONSTANT_RESULTS.has(op.name);
}

/** Whether the op writes its other inputs to the variable that is its first. */
export function isAssignment(op: Op): boolean {
  return op.accessesVariable === true && op.effect === "writes";
}

/** Whether nothing of the variable's earlier value is left after the op. */
export function isOverwrite(op: string): boolean {
  return op === "AssignVariableOp";
}

/** The flow through an op that calls graphs or assigns. Any other mixes all its inputs. */
export function flowOf(op: Op, attrs: Attrs, inputCount: number): Flow | undefined {
  if (isAssignment(op)) return { results: [], stored: [(1n << BigInt(inputCount)) - 2n] };
  const callee = calleeOf(op.name, attrs);
  if (callee) return flowOfGraph(callee);
  const branching = branchingOf(op.name, attrs);
  if (branching) return flowOfBranches(branching.branches);
  const loop = loopOf(op.name, attrs);
  return loop && flowOfLoop(loop);
}

function flowOfBranches(branches: readonly Graph[]): Flow {
  const flows = branches.map(flowOfGraph);
  // The selector comes before the branches' inputs.
  const merged = (part: keyof Flow): Inputs[] =>
    flows[0][part].map((_, i) => unionOf(flows.map((flow) => flow[part][i])) << 1n);
  return { results: merged("results"), stored: [0n, ...merged("stored")] };
}

function flowOfLoop({ cond, body }: Loop): Flow {
  const [test, turn] = [flowOfGraph(cond), flowOfGraph(body)];
  let results = body.parameters.map((_, i) => 1n << BigInt(i));
  let stored = results.map(() => 0n);
  for (let before: string | undefined; before !== (before = `${results} ${stored}`);) {
    const values = results.map((set, i) => set | stored[i]);
    const from = (set: Inputs): Inputs => unionOf(pick(values, set));
    results = results.map((set, i) => set | from(turn.results[i]));
    stored = stored.map((set, i) => set | from(test.stored[i] | turn.stored[i]));
  }
  return { results, stored };
}

const flows = new WeakMap<Graph, Flow>();

function flowOfGraph(graph: Graph): Flow {
  if (!flows.has(graph)) flows.set(graph, followGraph(graph));
  return flows.get(graph)!;
}

function followGraph(graph: Graph): Flow {
  const stored = graph.parameters.map(() => 0n);
  if (graph instanceof RuledGraph) {
    return { results: graph.results.map(() => inputsWhere(graph.sources)), stored };
  }
  const numbers = graph.parameters.map((_, i) => i);
  const isHandle = ({ dtype }: TensorType): boolean => dtype === "resource";
  const own = numbers.map((i) => 1n << BigInt(i));
  const results = interpret(graph, own, (node, sets) => {
    const values = sets.map((set, i) =>
      isHandle(node.inputs[i].type) ? set | unionOf(pick(stored, set)) : set,
    );
    const flow = flowOf(node.op, node.attrs, sets.length);
    flow?.stored.forEach((from, i) => {
      if (from === 0n) return;
      for (const handle of pick(numbers, sets[i])) stored[handle] |= unionOf(pick(values, from));
    });
    return node.outputs.map(({ type }, i) => {
      if (endsFlow(node.op) || !isDifferentiable(type)) return 0n;
      const origins = isHandle(type) ? sets : values;
      return unionOf(flow ? pick(origins, flow.results[i]) : origins);
    });
  });
  return { results, stored };
}
