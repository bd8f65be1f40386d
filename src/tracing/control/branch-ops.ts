/** If and Case: ops that call one of several graphs. */
import type { AbstractFunction, Attrs } from "../../abstract/attrs.js";
import { currentContext } from "../../abstract/context.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { attr } from "../../ops/core/attr.js";
import { defineOp } from "../../ops/core/op.js";
import { withRank } from "../../ops/core/shape-rules.js";
import { callGraph, checkArguments, inferResults } from "../call.js";
import type { Graph } from "../graph.js";
import { joinTypes } from "./join.js";

const IF_OPS = ["If", "StatelessIf"];
const CASE_OPS = ["Case", "StatelessCase"];

export interface Branching {
  readonly op: "If" | "Case";
  /** For If, the first is the one for true. */
  readonly branches: readonly Graph[];
}

/** The graphs that an op chooses among, if it is an If or a Case. */
export function branchingOf(op: string, attrs: Attrs): Branching | undefined {
  if (CASE_OPS.includes(op)) return { op: "Case", branches: attrs.branches as Graph[] };
  if (!IF_OPS.includes(op)) return undefined;
  return { op: "If", branches: [attrs.then_branch, attrs.else_branch] as Graph[] };
}

/** Only TensorFlow's shape rules read it. Ours follow the graphs. */
export const output_shapes = attr.shapes([]);

/** TensorFlow's rule for a condition: a scalar is true unless it is 0, any other unless empty. */
export function isTrue(condition: EagerTensor): boolean {
  return condition.rank === 0 ? Boolean(condition.item()) : condition.size !== 0;
}

/** An index that is out of range takes the last branch. */
export function chooseBranch<T>(branches: readonly T[], index: number): T {
  return branches[index] ?? branches[branches.length - 1];
}

function inferBranches(
  branches: readonly AbstractFunction[],
  inputs: readonly TensorType[],
): TensorType[] {
  if (branches.length === 0) throw invalid("there must be at least one branch.");
  const results = (branches as readonly Graph[]).map((branch) => {
    checkArguments(branch, inputs);
    return inferResults(branch, inputs);
  });
  return results.reduce((a, b) => joinTypes(a, b, "the results of the branches"));
}

for (const name of IF_OPS) {
  defineOp({
    name,
    inputs: { cond: "Tcond", input: "list(Tin)" },
    outputs: { output: "list(Tout)" },
    attrs: { then_branch: attr.func(), else_branch: attr.func(), output_shapes },
    infer: ([, ...inputs], { then_branch, else_branch }) =>
      inferBranches([then_branch, else_branch], inputs),
    run: ([condition, ...inputs], { then_branch, else_branch }) =>
      callGraph(currentContext(), (isTrue(condition) ? then_branch : else_branch) as Graph, inputs),
  });
}

for (const name of CASE_OPS) {
  defineOp({
    name,
    inputs: { branch_index: "int32", input: "list(Tin)" },
    outputs: { output: "list(Tout)" },
    attrs: { branches: attr.funcs(), output_shapes },
    infer([index, ...inputs], { branches }) {
      withRank(index, 0, "the branch index");
      return inferBranches(branches, inputs);
    },
    run: ([index, ...inputs], { branches }) =>
      callGraph(currentContext(), chooseBranch(branches, index.item()) as Graph, inputs),
  });
}
