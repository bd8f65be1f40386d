import type { Attrs } from "../abstract/attrs.js";
import { AbstractContext, type MutableTensor } from "../abstract/context.js";
import type { TypedArray } from "../abstract/dtype.js";
import { type Cell, EagerTensor } from "../abstract/eager-tensor.js";
import type { StandIn } from "../abstract/stand-in.js";
import type { Storage } from "../abstract/storage.js";
import type { Tensor } from "../abstract/tensor.js";
import type { Device } from "../kernel-ir/plan.js";
import { completeAttrs } from "../ops/core/attr.js";
import { findOp } from "../ops/core/op.js";
import { Executor } from "./executor.js";
import { collectGarbage, noteCreated } from "./scratch-scope.js";

let executor: Executor;

/** Wires in the device that eager contexts compute on. */
export function setDevice(device: Device): void {
  const host = new EagerContext();
  executor = new Executor(device, (action) => collectGarbage(() => host.run(action)));
}

function asEager(tensor: Tensor): EagerTensor {
  if (tensor instanceof EagerTensor) return tensor;
  throw (tensor as StandIn).misplaced();
}

/** Computes each op at once. One is current whenever nothing is being traced. */
export class EagerContext extends AbstractContext {
  constructor() {
    super(null);
  }

  /** @internal */
  dispatch(name: string, inputs: readonly Tensor[], attrs: Attrs): Tensor[] {
    const op = findOp(name);
    return noteCreated(executor.execute(op, inputs.map(asEager), completeAttrs(op.attrs, attrs)));
  }

  /** @internal */
  lift(tensor: Tensor): EagerTensor {
    return asEager(tensor).alias();
  }

  /** @internal */
  override store(array: TypedArray): Storage {
    return executor.device.store(array);
  }

  /** @internal Lends the variable's own handle, so that reading leaves no reference behind. */
  override readVariable({ handle }: MutableTensor): Tensor {
    return (handle.payload as Cell).value;
  }
}
