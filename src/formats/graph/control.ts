/** Traces the branches and loops of a model, for the shapes that they are really given. */
import { currentContext } from "../../abstract/context.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid, TraceFnError } from "../../abstract/errors.js";
import { sameType, type TensorType, withoutValues } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { Closure } from "../../tracing/concrete-function.js";
import { type Branching, chooseBranch, isTrue } from "../../tracing/control/branch-ops.js";
import { emitBranches, emitLoop } from "../../tracing/control/emit.js";
import { joinTypes } from "../../tracing/control/join.js";
import { TracingContext } from "../../tracing/tracing-context.js";

export type Routine = (inputs: readonly Tensor[]) => Tensor[];

export function traceRoutine(
  name: string,
  parameters: readonly (readonly [name: string, type: TensorType])[],
  routine: Routine,
): Closure {
  const context = new TracingContext(name);
  try {
    const inputs = parameters.map(([name, type]) => context.addParameter(type, name));
    return context.close(context.run(() => routine(inputs)));
  } finally {
    context.abandon();
  }
}

/** Runs the branch that `selector` chooses on `inputs`. For If, the first is the one for true. */
export function runBranches(
  op: Branching["op"],
  selector: Tensor,
  branches: readonly Routine[],
  inputs: readonly Tensor[],
): Tensor[] {
  if (branches.length === 0) throw invalid("there must be at least one branch.");
  if (selector instanceof EagerTensor) {
    return chooseBranch(
      branches,
      op === "If" ? Number(!isTrue(selector)) : selector.item(),
    )(inputs);
  }
  return emitBranches(
    op,
    selector,
    branches.map((branch) => traceBranch(branch, inputs)),
  );
}

/** A branch may be there for other shapes than these, and then must fail only if it is taken. */
function traceBranch(branch: Routine, inputs: readonly Tensor[]): Closure {
  try {
    return traceRoutine("branch", [], () => branch(inputs));
  } catch (error) {
    const isAboutShapes = error instanceof TraceFnError && error.code === "INVALID_ARGUMENT";
    if (!isAboutShapes || inputs.every(({ rank }) => rank === null)) throw error;
    const shapeless = inputs.map(({ type }) => ["input", { ...type, shape: null }] as const);
    const general = traceRoutine("branch", shapeless, branch);
    return traceRoutine("branch", [], () => general.invoke(currentContext(), inputs));
  }
}

/**
 * The last values of a loop. What the body hands on unchanged is captured rather than carried, and
 * the rest keep as much of their shapes as every turn does: each new trace forgets something.
 */
export function runLoop(test: Routine, turn: Routine, initial: readonly Tensor[]): Tensor[] {
  let carried = [...initial.keys()];
  const pick = <T>(all: readonly T[]): T[] => carried.map((i) => all[i]);
  const withOthers = (values: readonly Tensor[]): Tensor[] => {
    const all = [...initial];
    carried.forEach((position, i) => (all[position] = values[i]));
    return all;
  };
  const firstTypes = (): TensorType[] => pick(initial).map(({ type }) => withoutValues(type));
  const trace = (name: string, types: readonly TensorType[], routine: Routine): Closure =>
    traceRoutine(
      name,
      types.map((type) => ["carried", type]),
      (values) => routine(withOthers(values)),
    );
  const advance: Routine = (values) => {
    const next = turn(values);
    if (next.length === values.length) return pick(next);
    throw invalid(`the loop carries ${values.length} tensors, but its body gives ${next.length}.`);
  };

  for (let types = firstTypes(); ;) {
    const body = trace("loopBody", types, advance);
    const { parameters, results, resultTypes } = body.graph;
    const changing = carried.filter((_, i) => results[i] !== parameters[i]);
    if (changing.length < carried.length) {
      carried = changing;
      types = firstTypes();
      continue;
    }
    const joined = joinTypes(types, resultTypes, "the body's inputs and results");
    if (joined.every((type, i) => sameType(type, types[i]))) {
      return withOthers(emitLoop(trace("loopTest", types, test), body, pick(initial)));
    }
    types = joined;
  }
}
