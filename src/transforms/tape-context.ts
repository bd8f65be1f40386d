import type { Attrs } from "../abstract/attrs.js";
import { AbstractContext } from "../abstract/context.js";
import { type Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { here, type SourcePosition } from "../abstract/source-position.js";
import type { Tensor } from "../abstract/tensor.js";
import { completeAttrs } from "../ops/core/attr.js";
import { call } from "../ops/core/call.js";
import { findOp, type Op } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import { recordCall } from "./call-gradient.js";
import { isDifferentiable, type Step, type Tape } from "./tape.js";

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

    const callee = calleeOf(name, attrs);
    const step = callee
      ? recordCall(parent, callee, inputs, tracked)
      : opStep(findOp(name), inputs, parent.dispatch(name, inputs, attrs), attrs);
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
    backward(upstream, needed) {
      const dy = upstream[0] ?? call("ZerosLike", [outputs[0]]);
      const partials = gradient(dy, { inputs, outputs, attrs, upstream });
      return needed.map((isNeeded, i) => (isNeeded ? (partials[i]?.() ?? null) : null));
    },
  };
}

function refuse(op: Op, position: SourcePosition | undefined): never {
  const reason = "this op has no gradient. If none is meant to flow here, use stopGradient().";
  throw new TraceFnError("UNIMPLEMENTED", reason, { op: op.name, location: position?.text });
}
