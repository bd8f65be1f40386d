/** Checks what a pass made of a graph, in one walk over each of the two. */
import { TraceFnError } from "../abstract/errors.js";
import type { SourcePosition } from "../abstract/source-position.js";
import { formatType, type TensorType, typesAgree } from "../abstract/tensor-type.js";
import { inferOutputs } from "../ops/core/inference.js";
import { calleeOf, checkArguments } from "../tracing/call.js";
import {
  constantOf,
  type Edge,
  effectOf,
  type GraphParts,
  IDENTITIES,
  type Node,
} from "../tracing/graph.js";

export interface Breach {
  readonly reason: string;
  readonly position?: SourcePosition;
}

/** A pass may copy a node, so an effect is known by its op, its variables and its line. */
interface SideEffect {
  readonly key: string;
  readonly node: Node;
  readonly writes: boolean;
  readonly hasVariable: boolean;
}

/** What must survive a pass, and what is wrong with the graph by itself. */
export interface Audit {
  readonly graph: GraphParts;
  readonly resultTypes: readonly TensorType[];
  /** In order, with those of a callee in the place of its call. */
  readonly effects: readonly SideEffect[];
  /** The first value that is used before it is defined, or defined twice. It ends the walk. */
  readonly disorder: Breach | undefined;
  /** The first node that does not fit its op's rules. */
  readonly misfit: Breach | undefined;
}

/** What the walk knows of an edge. `variable` numbers the parameter that a handle came from. */
interface Fact {
  readonly type: TensorType;
  readonly variable?: number;
}

/** A graph that is being walked. Calls may nest deeper than the call stack. */
interface Frame {
  readonly graph: GraphParts;
  readonly facts: Map<Edge, Fact>;
  next: number;
}

function enter(graph: GraphParts, args: readonly Fact[]): Frame {
  return { graph, facts: new Map(graph.parameters.map((edge, i) => [edge, args[i]])), next: 0 };
}

export function audit(graph: GraphParts): Audit {
  const effects: SideEffect[] = [];
  let misfit: Breach | undefined;
  const ending = (results: readonly Fact[], disorder?: Breach): Audit => {
    return { graph, resultTypes: results.map(({ type }) => type), effects, disorder, misfit };
  };
  const parameters = graph.parameters.map(({ type }, variable) => ({ type, variable }));
  const stack = [enter(graph, parameters)];
  for (;;) {
    let frame = stack.at(-1)!;
    let node = frame.graph.nodes.at(frame.next);
    const read = (node?.inputs ?? frame.graph.results).map((edge) => frame.facts.get(edge));
    if (!read.every((fact) => fact !== undefined)) {
      const reason = `${node?.op.name ?? "a result"} uses a value that nothing before it defines`;
      return ending([], { reason, position: node?.position });
    }
    let outputs: readonly Fact[] = read;
    if (node === undefined) {
      stack.pop();
      if (stack.length === 0) return ending(read);
      frame = stack.at(-1)!;
      node = frame.graph.nodes[frame.next];
    } else {
      const [types, problem] = applyRules(node, read);
      misfit ??= problem === undefined ? undefined : { reason: problem, position: node.position };
      const callee = calleeOf(node.op.name, node.attrs);
      if (callee) {
        stack.push(enter(callee, read));
        continue;
      }
      if (effectOf(node) !== "none") effects.push(sideEffectOf(node, read));
      if (!IDENTITIES.has(node.op.name)) outputs = types.map((type) => ({ type }));
    }
    for (const [i, edge] of node.outputs.entries()) {
      if (frame.facts.has(edge)) {
        const reason = `${node.op.name} defines a value that is defined already`;
        return ending([], { reason, position: node.position });
      }
      frame.facts.set(edge, outputs[i] ?? edge);
    }
    frame.next++;
  }
}

/** The types that the op's rules give. If something is wrong, the node's own, and what it is. */
function applyRules(node: Node, inputs: readonly Fact[]): [readonly TensorType[], string?] {
  const { op, attrs } = node;
  const [given, own] = [inputs, node.outputs].map((all) => all.map(({ type }) => type));
  const [callee, constant] = [calleeOf(op.name, attrs), constantOf(node)];
  let types: readonly TensorType[];
  try {
    if (callee) checkArguments(callee, given);
    types = callee?.resultTypes ?? (constant ? [constant.type] : inferOutputs(op, given, attrs));
  } catch (error) {
    if (!(error instanceof TraceFnError)) throw error;
    return [own, `${op.name} refuses its inputs (${error.reason.replace(/\.$/, "")})`];
  }
  if (!allAgree(types, own)) {
    return [own, `${op.name} gives ${formatTypes(types)}, but is used as ${formatTypes(own)}`];
  }
  // Elements that folding has only just found could show a fault that was the program's all along.
  return [constant ? own : types];
}

function allAgree(a: readonly TensorType[], b: readonly TensorType[]): boolean {
  return a.length === b.length && a.every((type, i) => typesAgree(type, b[i]));
}

function formatTypes(types: readonly TensorType[]): string {
  return types.map(formatType).join(", ") || "nothing";
}

function sideEffectOf(node: Node, inputs: readonly Fact[]): SideEffect {
  const variables = inputs.filter(({ type }) => type.dtype === "resource").map((x) => x.variable);
  const key = `${node.op.name} ${variables.join()} ${node.position}`;
  return { key, node, writes: effectOf(node) === "writes", hasVariable: variables.length > 0 };
}

/** The first way in which the graph of `after` is no valid rewrite of that of `before`. */
export function breachOf(before: Audit, after: Audit): Breach | undefined {
  if (after.disorder) return after.disorder;
  const [old, now] = [before.graph.parameters, after.graph.parameters];
  if (old.length !== now.length || old.some((parameter, i) => parameter !== now[i])) {
    return { reason: "its parameters have changed" };
  }
  // A program may hold an op that fails when its turn comes, and no pass is to blame for that.
  if (after.misfit && !before.misfit) return after.misfit;
  const [was, is] = [before, after].map(({ resultTypes }) =>
    before.misfit ? resultTypes.map(({ dtype }) => ({ dtype, shape: null })) : resultTypes,
  );
  if (!allAgree(was, is)) {
    return { reason: `its results went from ${formatTypes(was)} to ${formatTypes(is)}` };
  }
  return breachOfEffects(before.effects, after.effects);
}

/** Every write stays, in order, and no read passes one. A pass may add prints and checks. */
function breachOfEffects(
  before: readonly SideEffect[],
  after: readonly SideEffect[],
): Breach | undefined {
  const writes: SideEffect[] = [];
  /** For each read, the numbers of writes that it came after. */
  const reads = new Map<string, Set<number>>();
  for (const effect of before) {
    if (effect.writes) writes.push(effect);
    else reads.set(effect.key, (reads.get(effect.key) ?? new Set<number>()).add(writes.length));
  }
  const breach = ({ node }: SideEffect, problem: string): Breach => ({
    reason: `${node.op.name} ${problem}`,
    position: node.position,
  });
  let kept = 0;
  let lesser: Breach | undefined;
  for (const effect of after) {
    if (!effect.writes) {
      const isMoved = reads.get(effect.key)?.has(kept) === false;
      if (isMoved) lesser ??= breach(effect, "was moved past another effect");
    } else if (effect.key === writes.at(kept)?.key) {
      kept++;
    } else if (effect.hasVariable) {
      lesser ??= breach(effect, "was added, and may write to a variable");
    }
  }
  const missing = writes.at(kept);
  if (missing === undefined) return lesser;
  const [was, is] = [before, after].map((all) => all.filter((x) => x.key === missing.key).length);
  return breach(
    missing,
    is < was ? "was dropped, and has an effect" : "was moved past another effect",
  );
}
