import { currentContext } from "../../abstract/context.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { StandIn } from "../../abstract/stand-in.js";
import type { Tensor } from "../../abstract/tensor.js";
import { type Size, toIndices } from "../../ops/core/call.js";
import { record } from "../record.js";
import { asScalar, checkCallback, type Condition, toCondition } from "./arguments.js";
import { type Branching, chooseBranch } from "./branch-ops.js";
import { emitBranches } from "./emit.js";
import { agreeWith, type Tensors, type TensorsLike, withTensors } from "./structure.js";

export interface BranchOptions {
  /** Lets the branches give tensors of different shapes. A trace then knows what they share. */
  shapesMayDiffer?: boolean;
}

/** The branches by the names that messages and graphs give them. */
type Branches = Readonly<Record<string, () => unknown>>;

const REMEDY = "Reshape or broadcast one side, or pass { shapesMayDiffer: true }.";

/** Under `vmap`, each example may choose differently. */
function isDecided(selector: Tensor): boolean {
  return !currentContext().isTracing && !(selector instanceof StandIn);
}

/** Traces each branch, and runs the op that chooses among them. */
function traceBranches(
  op: Branching["op"],
  selector: Tensor,
  branches: Branches,
  { shapesMayDiffer }: BranchOptions,
): unknown {
  const traced: { name: string; result: unknown }[] = [];
  const recordings = Object.entries(branches).map(([name, branch]) => {
    const body = (): unknown => {
      let result = withTensors(branch());
      // An unknown size agrees with any, so agreeing with the first branch alone is not enough.
      for (const other of traced) {
        const sides = [`${other.name} gave`, `${name} gave`] as const;
        result = agreeWith(other.result, result, { sides, shapesMayDiffer, remedy: REMEDY });
      }
      traced.push({ name, result });
      return result;
    };
    return record(name, body, []);
  });
  const closures = recordings.map(({ closure }) => closure);
  return recordings[0].pack(emitBranches(op, selector, closures));
}

/**
 * The result of `ifTrue` if `pred` holds, and else that of `ifFalse`. A trace records both and
 * runs one on each call, so they must agree in structure, dtypes and shapes.
 */
export const cond = api(
  "cond",
  "pred, ifTrue, ifFalse, { shapesMayDiffer }",
  <T>(
    pred: Condition,
    ifTrue: () => T,
    ifFalse: () => NoInfer<TensorsLike<T>>,
    options: BranchOptions = {},
  ): Tensors<T> => {
    const condition = toCondition(pred, "the condition");
    const branches = { ifTrue, ifFalse };
    for (const [name, branch] of Object.entries(branches)) checkCallback(branch, name);
    if (typeof pred === "boolean" || isDecided(condition)) {
      return withTensors(condition.item<boolean>() ? ifTrue() : ifFalse()) as Tensors<T>;
    }
    return traceBranches("If", condition, branches, options) as Tensors<T>;
  },
);

/** The result of branch number `index`, or of the last if there is no such branch. See `cond`. */
export const switchCase = api(
  "switchCase",
  "index, branches, { shapesMayDiffer }",
  <T>(index: Size, branches: readonly (() => T)[], options: BranchOptions = {}): Tensors<T> => {
    if (!Array.isArray(branches) || branches.length === 0) {
      throw invalid(`the branches must be an array of functions, not ${describeValue(branches)}.`);
    }
    const named = Object.fromEntries(Array.from(branches, (branch, i) => [`branch${i}`, branch]));
    for (const [name, branch] of Object.entries(named)) checkCallback(branch, name);
    const selector = toBranchIndex(index, branches.length);
    if (typeof index === "number" || isDecided(selector)) {
      return withTensors(chooseBranch<() => T>(branches, selector.item())()) as Tensors<T>;
    }
    return traceBranches("Case", selector, named, options) as Tensors<T>;
  },
);

function toBranchIndex(given: Size, count: number): Tensor {
  const index = asScalar(toIndices(given), "the index", "Use mapFn() for several.");
  if (index.dtype === "int32") return index;
  // Clamped first, so that a large index does not wrap round into the range.
  return index.cast("float64").minimum(count).maximum(-1).cast("int32");
}
