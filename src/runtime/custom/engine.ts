/** The engine of a custom device, and the home of its tensors. */
import type { Attrs } from "../../abstract/attrs.js";
import { cloneBytes } from "../../abstract/bytes.js";
import { currentContext } from "../../abstract/context.js";
import { CPU, currentScope, onDevice } from "../../abstract/device-scope.js";
import { byteWidth, isDense, type TypedArray } from "../../abstract/dtype.js";
import { type ConcreteType, EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid, unimplemented } from "../../abstract/errors.js";
import { sizeOf } from "../../abstract/shape.js";
import { type Home, Storage } from "../../abstract/storage.js";
import type { Task } from "../../abstract/task.js";
import { Tensor } from "../../abstract/tensor.js";
import type { Op } from "../../ops/core/op.js";
import { calleeOf, callNode, checkArguments } from "../../tracing/call.js";
import { type Graph, graphsOf } from "../../tracing/graph.js";
import { controlFlow, executeOn } from "../async-executor.js";
import { type Engine, engineNamed } from "../engine.js";
import { Executor } from "../executor.js";
import { complete, within } from "../fiber.js";
import { MOVE } from "../placement.js";
import { withoutScratch } from "../scratch-scope.js";
import { arrivalAt } from "./arrival.js";
import type { CustomDevice } from "./device.js";
import { InterceptedOp } from "./intercepted-op.js";
import { hasCollective, runInPieces } from "./pieces.js";

/** Stands for a tensor of any dtype. Its bytes are those of `copyOut`, asked for by a reader. */
class Held<Value> extends Storage {
  constructor(
    readonly value: Value,
    byteLength: number,
    engine: CustomEngine<Value>,
  ) {
    super(byteLength, null);
    this.home = engine;
    this.residence = { view: () => cloneBytes(engine.copyOut(value).storage.view()), free() {} };
  }
}

/** Runs the user's code: eagerly, off the device itself, and free to keep the tensors that it makes. */
function asUser<T>(action: () => T): T {
  return withoutScratch(() => onDevice(CPU, () => currentContext().root.run(action)));
}

export class CustomEngine<Value = unknown> implements Engine, Home {
  readonly isCustom = true;
  readonly #arrive: (attrs: Attrs) => Attrs;

  constructor(
    readonly name: string,
    private readonly device: CustomDevice<Value>,
  ) {
    this.#arrive = arrivalAt(name);
  }

  /** Elements have no dtype or shape yet, so they are copied in when an op takes them. */
  store(array: TypedArray, isSpare: boolean): Storage {
    return engineNamed(CPU).store(array, isSpare);
  }

  execute(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[] {
    return complete(this.run(op, inputs, attrs, false));
  }

  executeAsync(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): Task<EagerTensor[]> {
    return this.run(op, inputs, attrs, true);
  }

  *run(
    op: Op,
    inputs: readonly EagerTensor[],
    requested: Attrs,
    isAsync: boolean,
  ): Task<EagerTensor[]> {
    const attrs = this.#arrive(requested);
    if (op.name === MOVE && isDense(inputs[0].dtype)) return [this.#move(op, inputs[0], attrs)];
    const callee = calleeOf(op.name, attrs);
    const types = inputs.map(({ type }) => type);
    if (callee) checkArguments(callee, types);
    if (graphsOf({ attrs }).some(hasCollective))
      return yield* this.#split(op, inputs, attrs, isAsync);

    const intercepted = new InterceptedOp(op, inputs, attrs, (engine, values) => {
      if (engine instanceof CustomEngine) return engine.run(op, values, attrs, isAsync);
      // The CPU's threads are all busy with one run, and a GPU queues its work without a pause.
      return executeOn(engine, op, values, attrs, isAsync || !(engine instanceof Executor));
    });
    const values = intercepted.values.map((input) => this.unwrap(input));
    const given = asUser(() => this.device.execute(intercepted, values));
    const results = isTask(given) ? yield* within(asUser, given) : given;
    if (!Array.isArray(results)) {
      throw invalid(
        `"${this.name}" must give an array from execute(), not ${describeValue(results)}.`,
      );
    }
    const tensors = results.map((value) => this.wrap(value));
    return asUser(() => intercepted.finish(this.name, tensors));
  }

  /** Replicas meet at each collective, so the device gets a function that has one in pieces. */
  #split(
    op: Op,
    inputs: readonly EagerTensor[],
    attrs: Attrs,
    isAsync: boolean,
  ): Task<EagerTensor[]> {
    const call = (f: Graph, args: readonly EagerTensor[]): Task<EagerTensor[]> =>
      this.run(callNode(f, []).op, args, { f }, isAsync);
    const callee = calleeOf(op.name, attrs);
    const task = callee
      ? runInPieces(callee, inputs, (node, args) => this.run(node.op, args, node.attrs, isAsync))
      : controlFlow(op, inputs, attrs, call);
    if (task) return task;
    throw unimplemented("a collective cannot run inside this op. Move it out.");
  }

  #move(op: Op, input: EagerTensor, attrs: Attrs): EagerTensor {
    const target = currentScope()?.device ?? this.name;
    if (target === this.name || input.device !== this.name) return this.wrap(this.unwrap(input));
    const copy = this.copyOut(this.unwrap(input));
    return engineNamed(target).execute(op, [copy], attrs)[0];
  }

  wrap(value: Value): EagerTensor {
    const spec = asUser(() => this.device.specOf?.(value)) ?? this.copyOut(value);
    const type = (spec instanceof Tensor ? spec.type : spec) as ConcreteType;
    const bytes = isDense(type.dtype) ? (sizeOf(type.shape) ?? 0) * byteWidth(type.dtype) : 0;
    return new EagerTensor(type, new Held(value, bytes, this));
  }

  unwrap(tensor: EagerTensor): Value {
    const { payload } = tensor;
    if (payload instanceof Held && payload.home === this) return payload.value;
    return asUser(() => this.device.copyIn(tensor.alias()));
  }

  copyOut(value: Value): EagerTensor {
    const tensor = asUser(() => this.device.copyOut(value));
    if (tensor instanceof EagerTensor && tensor.device !== this.name) return tensor;
    const reason = `"${this.name}" must give a tensor of another device from copyOut()`;
    throw invalid(`${reason}, not ${describeValue(tensor)}.`);
  }

  async fetch(storage: Storage): Promise<void> {
    const copy = this.copyOut((storage as Held<Value>).value);
    await copy.data();
    storage.host ??= cloneBytes(copy.storage.view());
  }

  splice(): undefined {}

  format(storage: Storage, edge?: number): string {
    try {
      return this.copyOut((storage as Held<Value>).value).formatValues(edge);
    } catch {
      return `(on "${this.name}")`;
    }
  }
}

function isTask<T>(value: T | Task<T>): value is Task<T> {
  return Object.prototype.toString.call(value) === "[object Generator]";
}
