import type { Attrs } from "../abstract/attrs.js";
import type { AbstractContext } from "../abstract/context.js";
import { mergeShapes, sameShape } from "../abstract/shape.js";
import { here } from "../abstract/source-position.js";
import { Tensor } from "../abstract/tensor.js";
import { ensureShape } from "../ops/array/identity.js";
import { completeAttrs } from "../ops/core/attr.js";
import { findOp, type Op } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import { branchingOf } from "../tracing/control/branch-ops.js";
import { loopOf } from "../tracing/control/while-op.js";
import { RuledGraph } from "./custom-rule.js";
import { endsFlow, type Flow, flowOf, inputsWhere, isOverwrite, pick } from "./flow.js";
import { type Duals, pushBranches, pushCall, pushLoop } from "./graph-tangent.js";
import { ObservingContext } from "./observing-context.js";
import { tangentsOfOp, tangentsOfRule } from "./op-tangent.js";
import { Refusal } from "./refusal.js";
import type { Tangent, Tangents } from "./tangents.js";
import { type Gradients, gradientType, isDifferentiable } from "./tape.js";

/** Passes each op on to its parent, and there computes the tangents of its outputs as well. */
export class ForwardContext extends ObservingContext {
  constructor(
    parent: AbstractContext,
    private readonly tangents: Tangents,
  ) {
    super(parent);
  }

  protected observe(name: string, inputs: readonly Tensor[], attrs: Attrs): Tensor[] {
    const { parent, tangents } = this;
    if (isOverwrite(name)) tangents.forgetAssignments(inputs[0]);
    if (!inputs.some((input) => tangents.of(input))) return parent.dispatch(name, inputs, attrs);
    const op = findOp(name);
    const flow = flowOf(op, attrs, inputs.length);
    return parent.run(() => {
      const results = flow ? this.#follow(op, inputs, attrs, flow) : this.#push(op, inputs, attrs);
      results.values.forEach((value, i) => {
        if (isDifferentiable(value.type)) tangents.set(value, fitted(results.tangents[i], value));
      });
      return results.values;
    });
  }

  #push(op: Op, inputs: readonly Tensor[], given: Attrs): Duals {
    const values = this.parent.dispatch(op.name, inputs, given);
    if (endsFlow(op) || !values.some(({ type }) => isDifferentiable(type))) {
      return { values, tangents: [] };
    }
    const known = inputs.map((input) => this.tangents.of(input));
    const refusal = known.find(isRefusal);
    if (refusal) return { values, tangents: values.map(() => refusal) };
    const run = { inputs, outputs: values, attrs: completeAttrs(op.attrs, given) };
    return { values, tangents: tangentsOfOp(op, run, known as Gradients) };
  }

  /** Runs an op that calls graphs or assigns. */
  #follow(op: Op, inputs: readonly Tensor[], attrs: Attrs, flow: Flow): Duals {
    const tangentsNow = (): Tangent[] => inputs.map((input) => this.tangents.of(input));
    const before = tangentsNow();
    flow.stored.forEach((from, i) => {
      if (!pick(before, from).some(Boolean)) return;
      this.tangents.noteAssignment(
        inputs[i],
        Refusal.assignment({ op: op.name, position: here() }),
      );
    });
    // One turn of a loop reads what the turn before it assigned.
    const known = loopOf(op.name, attrs) ? tangentsNow() : before;
    const given = known.map((tangent) => (tangent instanceof Tensor ? tangent : null));
    const sources = inputsWhere(given.map((tangent) => tangent !== null));
    const { values, tangents } = flow.results.some((from) => from & sources)
      ? pushGraphs(this.parent, op.name, inputs, attrs, given, flow)
      : { values: this.parent.dispatch(op.name, inputs, attrs), tangents: [] };
    if (!known.some(isRefusal)) return { values, tangents };
    return {
      values,
      tangents: flow.results.map((from, i) => pick(known, from).find(isRefusal) ?? tangents[i]),
    };
  }
}

function isRefusal(tangent: Tangent): tangent is Refusal {
  return tangent instanceof Refusal;
}

function pushGraphs(
  context: AbstractContext,
  name: string,
  inputs: readonly Tensor[],
  attrs: Attrs,
  given: Gradients,
  flow: Flow,
): Duals {
  const callee = calleeOf(name, attrs);
  if (callee instanceof RuledGraph) {
    const values = context.dispatch(name, inputs, attrs);
    return { values, tangents: tangentsOfRule(callee, inputs, values, given) };
  }
  if (callee) return pushCall(callee, inputs, given);
  const branching = branchingOf(name, attrs);
  if (branching) return pushBranches(branching, inputs, given);
  return pushLoop(loopOf(name, attrs)!, inputs, given, flow);
}

/** A trace knows as much of a tangent's shape as of its value's. */
function fitted(tangent: Tangent | undefined, value: Tensor): Tangent {
  if (!(tangent instanceof Tensor)) return tangent ?? null;
  const shape = mergeShapes(tangent.type.shape, gradientType(value.type).shape);
  return sameShape(shape, tangent.type.shape) ? tangent : ensureShape(tangent, shape);
}
