import type { Attrs } from "../abstract/attrs.js";
import { AbstractContext, type MutableTensor } from "../abstract/context.js";
import type { TypedArray } from "../abstract/dtype.js";
import { type Cell, currentSettler, EagerTensor } from "../abstract/eager-tensor.js";
import type { StandIn } from "../abstract/stand-in.js";
import type { Storage } from "../abstract/storage.js";
import type { Tensor } from "../abstract/tensor.js";
import type { Device } from "../kernel-ir/plan.js";
import { callTimer } from "../metrics/probes.js";
import { completeAttrs } from "../ops/core/attr.js";
import { findOp, type Op } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import { type Engine, engineFor, setCpuEngine } from "./engine.js";
import { Executor } from "./executor.js";
import { checkInputsAreOn, MOVE } from "./placement.js";
import { collectGarbage, noteCreated } from "./scratch-scope.js";
import { opWatcher } from "./watchers.js";

let Kind = Executor;

/** Wires in an executor that can do more, for the engines made from now on. */
export function setExecutor(executor: typeof Executor): void {
  Kind = executor;
}

/** An engine that runs plans on `device`. */
export function engineOf(device: Device): Engine {
  const engine = new Kind(device, (action) => collectGarbage(() => host.run(action)));
  const host: EagerContext = new HostContext(engine);
  return engine;
}

/** Wires in the device that computes unless another is asked for. */
export function setDevice(device: Device): void {
  setCpuEngine(engineOf(device));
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
  dispatch(name: string, tensors: readonly Tensor[], attrs: Attrs): Tensor[] {
    const op = findOp(name);
    const inputs = tensors.map(asEager);
    currentSettler()?.beforeOp(name, inputs, attrs);
    const engine = this.chooseEngine(inputs, op, attrs);
    return noteCreated(this.perform(engine, op, inputs, completeAttrs(op.attrs, attrs)));
  }

  /** @internal */
  protected perform(
    engine: Engine,
    op: Op,
    inputs: readonly EagerTensor[],
    attrs: Attrs,
  ): EagerTensor[] {
    const callee = calleeOf(op.name, attrs);
    if (callee) callee.latestDevice = engine.name;
    const timer = callee && callTimer(callee.name, "sync");
    try {
      const results =
        opWatcher()?.execute(engine, op, inputs, attrs) ?? engine.execute(op, inputs, attrs);
      timer?.end(engine.name);
      return results;
    } catch (error) {
      timer?.end(engine.name, { error });
      throw error;
    }
  }

  /** @internal */
  protected chooseEngine(inputs: readonly EagerTensor[], op?: Op, attrs?: Attrs): Engine {
    const engine = engineFor(inputs);
    if (op) checkInputsAreOn(engine.name, op, inputs, attrs);
    return engine;
  }

  /** @internal */
  lift(tensor: Tensor): EagerTensor {
    const value = asEager(tensor);
    // On other devices a variable moves when it is assigned. On a custom one it stays where it began.
    const isBound = !value.isOpaque && this.chooseEngine([]).isCustom;
    return isBound ? (this.dispatch(MOVE, [value], {})[0] as EagerTensor) : value.alias();
  }

  /** @internal */
  override store(array: TypedArray, isSpare = false): Storage {
    return this.chooseEngine([]).store(array, isSpare);
  }

  /** @internal Lends the variable's own handle, so that reading leaves no reference behind. */
  override readVariable({ handle }: MutableTensor): Tensor {
    return (handle.payload as Cell).settledValue;
  }
}

/** Current while an op's `run` executes other ops, which stay on that op's device. */
class HostContext extends EagerContext {
  constructor(private readonly engine: Engine) {
    super();
  }

  protected override chooseEngine(): Engine {
    return this.engine;
  }

  /** The turn of a loop is no call of the user's. */
  protected override perform(
    engine: Engine,
    op: Op,
    inputs: readonly EagerTensor[],
    attrs: Attrs,
  ): EagerTensor[] {
    return engine.execute(op, inputs, attrs);
  }
}

/** Runs the `run` rules of ops for an engine that makes no plans. */
export function hostOf(engine: Engine): (action: () => EagerTensor[]) => EagerTensor[] {
  const host = new HostContext(engine);
  return (action) => collectGarbage(() => host.run(action));
}
