import type { Attrs } from "../abstract/attrs.js";
import { AbstractContext } from "../abstract/context.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import type { Tensor } from "../abstract/tensor.js";

/** A context that gives the very results that its parent does, and takes notes on the side. */
export abstract class ObservingContext extends AbstractContext {
  declare readonly parent: AbstractContext;
  /** While this is set, ops are only passed on. */
  isPaused = false;

  protected abstract observe(op: string, inputs: readonly Tensor[], attrs: Attrs): Tensor[];

  dispatch(op: string, inputs: readonly Tensor[], attrs: Attrs): Tensor[] {
    return this.isPaused
      ? this.parent.dispatch(op, inputs, attrs)
      : this.observe(op, inputs, attrs);
  }

  lift(tensor: Tensor): EagerTensor {
    return this.parent.lift(tensor);
  }
}
