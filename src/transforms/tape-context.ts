import type { Attrs } from "../abstract/attrs.js";
import type { AbstractContext } from "../abstract/context.js";
import { CPU, currentScope } from "../abstract/device-scope.js";
import { type Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { here } from "../abstract/source-position.js";
import type { Tensor } from "../abstract/tensor.js";
import { findOp, type Op } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import { branchingOf } from "../tracing/control/branch-ops.js";
import { loopOf } from "../tracing/control/while-op.js";
import { TracingContext } from "../tracing/tracing-context.js";
import { recordBranches } from "./branch-gradient.js";
import { recordCall } from "./call-gradient.js";
import { RuledGraph } from "./custom-rule.js";
import { endsFlow, type Flow, flowOf, inputsWhere, isOverwrite, pick } from "./flow.js";
import { recordLoop } from "./loop-gradient.js";
import { ObservingContext } from "./observing-context.js";
import { recordOp } from "./op-gradient.js";
import { RecomputedGraph, recordRecomputation } from "./recomputation.js";
import { Refusal } from "./refusal.js";
import { isDifferentiable, type Step, type Tape } from "./tape.js";

/** Passes each op on to its parent, and notes on a tape those that a gradient may flow through. */
export class TapeContext extends ObservingContext {
  constructor(
    parent: AbstractContext,
    private readonly tape: Tape,
    /** Whether each trainable variable that an op touches is watched. */
    private readonly watchesVariables: boolean,
  ) {
    super(parent);
  }

  protected observe(name: string, inputs: readonly Tensor[], attrs: Attrs): Tensor[] {
    const { parent, tape } = this;
    if (this.watchesVariables)
      for (const input of inputs) if (isTrainable(input)) tape.watch(input);
    if (isOverwrite(name)) tape.forgetAssignments(inputs[0]);
    if (!inputs.some((input) => tape.tracks(input))) return parent.dispatch(name, inputs, attrs);

    const op = findOp(name);
    const flow = flowOf(op, attrs, inputs.length);
    if (flow) return this.#follow(op, inputs, attrs, flow);
    const outputs = parent.dispatch(name, inputs, attrs);
    if (!endsFlow(op) && outputs.some(({ type }) => isDifferentiable(type))) {
      const step = recordOp(op, inputs, outputs, attrs, this.#tracked(inputs));
      tape.add(step, deviceFor(parent, inputs));
    }
    return outputs;
  }

  #tracked(inputs: readonly Tensor[]): boolean[] {
    return inputs.map((input) => this.tape.tracks(input));
  }

  /** Runs an op that calls graphs or assigns. */
  #follow(op: Op, inputs: readonly Tensor[], attrs: Attrs, flow: Flow): Tensor[] {
    const { parent, tape } = this;
    const noteAssignments = (): void =>
      flow.stored.forEach((from, i) => {
        const values = pick(inputs, from).filter((value) => tape.tracks(value));
        if (values.length === 0) return;
        tape.noteAssignment(
          inputs[i],
          values,
          Refusal.assignment({ op: op.name, position: here() }),
        );
      });
    // One turn of a loop reads what the turn before it assigned.
    const isLoop = loopOf(op.name, attrs) !== undefined;
    if (isLoop) noteAssignments();
    const tracked = this.#tracked(inputs);
    const sources = inputsWhere(tracked);
    const flows = flow.results.map((from) => (from & sources) !== 0n);
    const step = flows.includes(true) && graphStep(parent, op.name, inputs, attrs, tracked);
    const outputs = step ? [...step.outputs] : parent.dispatch(op.name, inputs, attrs);
    if (step) tape.add(step, deviceFor(parent, inputs), flows);
    if (!isLoop) noteAssignments();
    return outputs;
  }
}

/** The device that an op on `inputs` is sent to, unless that is left to the default. */
export function deviceFor(context: AbstractContext, inputs: readonly Tensor[]): string | undefined {
  if (context instanceof TracingContext) return context.device;
  if (context.parent) return deviceFor(context.parent, inputs);
  return (
    currentScope()?.device ??
    inputs.find(({ device }) => device && device !== CPU)?.device ??
    undefined
  );
}

export function isTrainable(tensor: Tensor): boolean {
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
  if (callee instanceof RuledGraph) {
    return callee.stepFor(inputs, context.dispatch(name, inputs, attrs));
  }
  if (callee instanceof RecomputedGraph) {
    return recordRecomputation(context, callee, inputs, tracked);
  }
  if (callee) return recordCall(context, callee, inputs, tracked);
  const branching = branchingOf(name, attrs);
  if (branching) return context.run(() => recordBranches(branching, inputs, tracked));
  const loop = loopOf(name, attrs);
  return loop && context.run(() => recordLoop(loop, inputs, tracked));
}
