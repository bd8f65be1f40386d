import type { Attrs } from "../abstract/attrs.js";
import { AbstractContext } from "../abstract/context.js";
import { type Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { here, type SourcePosition } from "../abstract/source-position.js";
import type { Tensor } from "../abstract/tensor.js";
import { zerosLike } from "../ops/array/creation.js";
import { completeAttrs } from "../ops/core/attr.js";
import { findOp, type Op } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import { branchingOf } from "../tracing/control/branch-ops.js";
import { loopOf } from "../tracing/control/while-op.js";
import { recordBranches } from "./branch-gradient.js";
import { recordCall } from "./call-gradient.js";
import { recordLoop } from "./loop-gradient.js";
import { isDifferentiable, modelsForZeros, type Step, type Tape } from "./tape.js";

/** Passes each op on to its parent, and notes on a tape those that a gradient may flow through. */
export class TapeContext extends AbstractContext {
  declare readonly parent: AbstractContext;

  constructor(
    parent: AbstractContext,
    private readonly tape: Tape,
    /** Whether each trainable variable that an op touches is watched. */
    private readonly watchesVariables: boolean,
  ) {
    super(parent);
  }

  /** While this is set, ops are only passed on. */
  isPaused = false;

  dispatch(name: string, inputs: readonly Tensor[], attrs: Attrs): Tensor[] {
    const { parent, tape } = this;
    if (this.isPaused) return parent.dispatch(name, inputs, attrs);
    if (this.watchesVariables)
      for (const input of inputs) if (isTrainable(input)) tape.watch(input);
    const tracked = inputs.map((input) => tape.tracks(input));
    if (!tracked.includes(true)) return parent.dispatch(name, inputs, attrs);

    const step =
      graphStep(parent, name, inputs, attrs, tracked) ??
      opStep(findOp(name), inputs, parent.dispatch(name, inputs, attrs), attrs);
    tape.add(step);
    return [...step.outputs];
  }

  lift(tensor: Tensor): EagerTensor {
    return this.parent.lift(tensor);
  }
}

function isTrainable(tensor: Tensor): boolean {
  if (tensor.dtype !== "resource" || !(tensor instanceof EagerTensor)) return false;
  return (tensor.payload as Cell).trainable;
}

/** An op that calls graphs is replaced by one that also gives what their gradients need. */
function graphStep(
  context: AbstractContext,
  name: string,
  inputs: readonly Tensor[],
  attrs: Attrs,
  tracked: readonly boolean[],
): Step | undefined {
  const callee = calleeOf(name, attrs);
  if (callee) return recordCall(context, callee, inputs, tracked);
  const branching = branchingOf(name, attrs);
  if (branching) return context.run(() => recordBranches(branching, inputs, tracked));
  const loop = loopOf(name, attrs);
  return loop && context.run(() => recordLoop(loop, inputs, tracked));
}

function opStep(op: Op, inputs: readonly Tensor[], outputs: readonly Tensor[], given: Attrs): Step {
  const { gradient } = op;
  if (gradient === undefined) {
    // A comparison has no gradient either, but nothing will ask for it: so this costs a stack rarely.
    const position = outputs.some(({ type }) => isDifferentiable(type)) ? here() : undefined;
    return { inputs, outputs, lacksGradient: true, backward: () => refuse(op, position) };
  }
  const attrs = completeAttrs(op.attrs, given);
  return {
    inputs,
    outputs,
    isIdentity: op.name === "ReadVariableOp" || op.name === "Identity",
    mayRead: outputs.length > 1 ? modelsForZeros(outputs) : undefined,
    backward(upstream, needed) {
      const dy = upstream[0] ?? zerosLike(outputs[0]);
      const partials = gradient(dy, { inputs, outputs, attrs, upstream });
      return needed.map((isNeeded, i) => (isNeeded ? (partials[i]?.() ?? null) : null));
    },
  };
}

function refuse(op: Op, position: SourcePosition | undefined): never {
  const reason = "this op has no gradient. If none is meant to flow here, use stopGradient().";
  throw new TraceFnError("UNIMPLEMENTED", reason, { op: op.name, location: position });
}
