/** What a module is compiled from: one graph that captures nothing but its state. */
import { currentContext } from "../abstract/context.js";
import { isDense } from "../abstract/dtype.js";
import type { Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { unimplemented } from "../abstract/errors.js";
import { formatType } from "../abstract/tensor-type.js";
import { uniqueNames } from "../abstract/text.js";
import type { Evaluate } from "../lowering/fold-constants.js";
import { optimize } from "../lowering/optimize.js";
import { withoutUserPasses } from "../lowering/pass-runner.js";
import { randomState } from "../ops/random/state.js";
import { freeze, mutableCaptures } from "../proto/freeze.js";
import { quote } from "../proto/names.js";
import type { Closure } from "../tracing/concrete-function.js";
import { Graph, graphsOf, type Node, type Parameter } from "../tracing/graph.js";
import type { Description } from "./runtime/description.js";

/** A variable that the function assigns. */
export interface State {
  readonly name: string;
  readonly value: EagerTensor;
  /** The value of one that is "unset" only stands in for what the module's user will assign. */
  readonly kind: "set" | "unset" | "random";
}

export interface Source {
  /** Its parameters are the arguments, and then a handle for each of `state`. */
  readonly graph: Graph;
  readonly state: readonly State[];
  readonly keys: Description["keys"];
}

export function argumentsOf({ graph, state }: Source): readonly Parameter[] {
  return graph.parameters.slice(0, graph.parameters.length - state.length);
}

/** The nodes of the graph, and of all that it reaches. */
export function allNodes(graph: Graph): Node[] {
  const graphs = new Set([graph]);
  for (const { nodes } of graphs) nodes.flatMap(graphsOf).forEach((nested) => graphs.add(nested));
  return [...graphs].flatMap(({ nodes }) => nodes);
}

/** What remains of an inlined call checks an argument, for which the callee's parameters will do. */
function withoutCallee(node: Node): Node {
  if (node.op.name !== "_CheckArgument") return node;
  const f = new Graph({ ...(node.attrs.f as Graph), nodes: [], results: [] });
  return { ...node, attrs: { ...node.attrs, f } };
}

function checkSignature(source: Source): void {
  const { name, resultTypes } = source.graph;
  const border = [...argumentsOf(source).map(({ type }) => type), ...resultTypes];
  const opaque = border.find(({ dtype }) => !isDense(dtype));
  if (opaque === undefined) return;
  throw unimplemented(
    `${quote(name)} takes or gives ${formatType(opaque)}, but only numbers and bools can enter ` +
      "or leave a module. Stack a list into a tensor, and leave strings outside.",
  );
}

export const evaluate: Evaluate = ({ op, attrs }, inputs) =>
  currentContext().execute(op.name, inputs, attrs) as EagerTensor[];

export interface SourceOptions {
  readonly keys?: Source["keys"];
  /** Whether the variables' values mean nothing, as when an export is imported. */
  readonly isUnset?: boolean;
}

/** Folds now what the module would otherwise fold each time it loads. */
export function sourceOf(closure: Closure, { keys, isUnset }: SourceOptions = {}): Source {
  const optimized = optimize(withoutUserPasses(freeze(closure)), evaluate);
  const unique = uniqueNames();
  const state = mutableCaptures(closure).map(({ handle }): State => {
    const { name, settledValue: value } = handle.payload as Cell;
    const kind = handle === randomState().handle ? "random" : isUnset ? "unset" : "set";
    return { name: unique(name), value: value.alias(), kind };
  });
  const graph = new Graph({ ...optimized, nodes: optimized.nodes.map(withoutCallee) });
  checkSignature({ graph, state, keys });
  return { graph, state, keys };
}
