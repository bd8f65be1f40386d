import type { Attrs } from "../abstract/attrs.js";
import { AbstractContext } from "../abstract/context.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { mergeShapes, sameShape } from "../abstract/shape.js";
import { type TensorType, withoutValues } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { ensureShape } from "../ops/array/identity.js";
import { completeAttrs } from "../ops/core/attr.js";
import { callMany, type Size } from "../ops/core/call.js";
import { inferOutputs, staticMask } from "../ops/core/inference.js";
import { type Batching, type BatchResults, findOp } from "../ops/core/op.js";
import { isStackable, knownSize, Operand } from "../ops/core/operand.js";
import { calleeOf } from "../tracing/call.js";
import { branchingOf } from "../tracing/control/branch-ops.js";
import { loopOf } from "../tracing/control/while-op.js";
import { batchBranches, batchLoop } from "./batch-control.js";
import { assigns, RESERVE_RANDOM, writersIn } from "./batch-effects.js";
import { batchRule } from "./batch-rule.js";
import { callBatched } from "./batched-graph.js";
import { BatchedTensor } from "./batched-tensor.js";
import { RuledGraph } from "./custom-rule.js";
import { loopOverExamples } from "./example-loop.js";

/** The ops that cut a key and a counter out of a random state. */
const KEEP_FRESH = ["Cast", "Slice"];
const MAKE_LISTS = ["EmptyTensorList", "TensorListReserve"];

/** Runs each op for `size` examples at once, by its batching rule, in the parent context. */
export class BatchContext extends AbstractContext {
  declare readonly parent: AbstractContext;
  /** False once the mapped function has returned. */
  isOpen = true;
  readonly #freshLists = new WeakSet<Tensor>();

  constructor(
    parent: AbstractContext,
    readonly size: Size,
  ) {
    super(parent);
  }

  dispatch(name: string, tensors: readonly Tensor[], given: Attrs): Tensor[] {
    const { parent, size } = this;
    const draws = name === RESERVE_RANDOM || writersIn(given).has(findOp(RESERVE_RANDOM));
    if (!draws && !tensors.some((x) => this.#owns(x))) {
      const results = parent.dispatch(name, tensors, given);
      if (MAKE_LISTS.includes(name)) this.#freshLists.add(results[0]);
      return results;
    }

    const op = findOp(name);
    if (assigns(op)) throw unassignable();
    const attrs = completeAttrs(op.attrs, given);
    const inputs = tensors.map((x) => this.operandOf(x));
    // Checked as one example, so that errors show the shapes which the user's function sees.
    const types = inputs.map(({ type }) => type);
    const outputs = inferOutputs(op, types, attrs);
    const run: Batching["run"] = (all, changed) => callMany(name, all, { ...attrs, ...changed });
    const batching = { op, attrs, size, outputs, run };
    const isFresh = name === RESERVE_RANDOM || (KEEP_FRESH.includes(name) && inputs[0].isFresh);
    return parent.run(() => {
      const results = applyRule(inputs, batching) ?? loopOverExamples(inputs, batching);
      return results.map((result, i) => {
        if (!(result instanceof Operand)) return this.wrap(result, outputs[i], isFresh);
        const isDense = result.isBatched && result.type.dtype !== "variant";
        return isDense ? this.wrap(result.tensor, outputs[i]) : this.tensorFor(result);
      });
    });
  }

  lift(tensor: Tensor): EagerTensor {
    if (this.#owns(tensor)) throw unassignable();
    return this.parent.lift(tensor);
  }

  operandOf(tensor: Tensor): Operand {
    return this.#owns(tensor)
      ? tensor.operand
      : Operand.shared(tensor, this.#freshLists.has(tensor));
  }

  tensorFor(operand: Operand): Tensor {
    return operand.isBatched ? new BatchedTensor(this, operand) : operand.tensor;
  }

  /**
   * What stands for each example of `batch`, which has this type. Whatever is known of the shape on
   * one side becomes known on the other. The parent must be the current context.
   */
  wrap(batch: Tensor, type: TensorType, isFresh = false): Tensor {
    if (type.dtype === "variant") return this.tensorFor(new Operand(batch, type, "stacked"));
    const own = batch.type.shape;
    const whole = mergeShapes(own, type.shape && [knownSize(this.size), ...type.shape]);
    const refined = sameShape(whole, own) ? batch : ensureShape(batch, whole);
    const example = { ...withoutValues(type), shape: whole && whole.slice(1) };
    return this.tensorFor(new Operand(refined, example, "stacked", isFresh));
  }

  #owns(tensor: Tensor): tensor is BatchedTensor {
    return tensor instanceof BatchedTensor && tensor.context === this;
  }
}

function applyRule(inputs: readonly Operand[], batching: Batching): BatchResults {
  const { op, attrs, size } = batching;
  const callee = calleeOf(op.name, attrs);
  if (callee instanceof RuledGraph) return batchRule(callee, inputs, size);
  if (callee) return callBatched(callee, inputs, size);
  const branching = branchingOf(op.name, attrs);
  if (branching) return batchBranches(branching, inputs, batching);
  const loop = loopOf(op.name, attrs);
  if (loop) return batchLoop(loop, inputs, batching);
  return suitsRule(inputs, batching) ? op.batch?.(inputs, batching) : undefined;
}

function suitsRule(inputs: readonly Operand[], { op, outputs }: Batching): boolean {
  const isStatic = staticMask(op, inputs.length);
  const suits = ({ type, layout }: Operand, i: number): boolean =>
    isStackable(type) && (layout === "shared" || (layout === "stacked" && !isStatic[i]));
  return inputs.every(suits) && outputs.every(isStackable);
}

function unassignable(): TraceFnError {
  const reason =
    "a variable holds one value, but under vmap() this one differs between the examples. " +
    "Return it, and assign its sum or mean outside.";
  return new TraceFnError("FAILED_PRECONDITION", reason);
}
