/** A custom device whose every tensor has a component on each of several devices. */
import { Buffer } from "node:buffer";
import { currentContext, MutableTensor } from "../../abstract/context.js";
import { isDense } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { blame, describeValue, invalid, TraceFnError } from "../../abstract/errors.js";
import { apiMethod, checkArguments } from "../../abstract/public.js";
import { sameType, type TensorSpec } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { COLLECTIVES, NEAREST } from "../../ops/collective/collectives.js";
import { type TensorLike, toTensor } from "../../ops/core/call.js";
import { joinTypes } from "../../tracing/control/join.js";
import { customGradient } from "../../transforms/custom-gradient.js";
import { engineNamed } from "../engine.js";
import { runCollective } from "./collect.js";
import { type CustomDevice, register, type RegisteredDevice } from "./device.js";

type Components = readonly Tensor[];

const parallelDevices = new Map<string, ParallelDevice>();

export function parallelDeviceNamed(name: string | undefined): ParallelDevice | undefined {
  return parallelDevices.get(name!);
}

/** `x` on `device`. Between parallel devices of one size, each component goes to its counterpart. */
function moved(x: Tensor, device: string): Tensor {
  if (x.device === device || !isDense(x.dtype)) return x;
  const [from, to] = [parallelDevices.get(x.device!), parallelDevices.get(device)];
  const arePeers = from && to && from.components.length === to.components.length;
  return arePeers ? to.pack(from.unpack(x)) : x.to(device);
}

function areEqual(a: Tensor, b: Tensor): boolean {
  const bytesOf = (x: Tensor): Uint8Array => new Uint8Array(x.dataSync().buffer);
  return sameType(a.type, b.type) && Buffer.compare(bytesOf(a), bytesOf(b)) === 0;
}

function replicating(devices: readonly string[]): CustomDevice<Components> {
  return {
    copyIn: (tensor) => devices.map((device) => moved(tensor, device)),

    copyOut([first, ...others]) {
      if (others.every((other) => other === first || areEqual(first, other))) return first;
      const reason =
        "the components of a parallel tensor differ, so it has no one value to read or to store " +
        "elsewhere. Use unpack() or allReduce(), and make a variable of each replica under withDevice().";
      throw new TraceFnError("FAILED_PRECONDITION", reason);
    },

    specOf: (components) =>
      components
        .map(({ type }) => type)
        .reduce((a, b) => joinTypes([a], [b], "the components")[0]) as TensorSpec,

    *execute(op, inputs) {
      if (COLLECTIVES.includes(op.name) && op.attrs.cluster === NEAREST)
        return [yield* runCollective(op, inputs[0], devices, moved)];
      const shares = devices.map((_, replica) => inputs.map((input) => input[replica]));
      const results = yield* op.runOnEach(devices, shares);
      return results[0].map((_, index) => results.map((own) => own[index]));
    },
  };
}

export interface ParallelDeviceOptions {
  /** The default is `"parallel:1"`, and so on. */
  name?: string;
}

/** Runs each op and traced call on all of its components. A device may be several of them. */
export class ParallelDevice {
  /** What `withDevice` and `to` take. */
  readonly name: string;
  /** The device of each replica. */
  readonly components: readonly string[];
  readonly #device: RegisteredDevice<Components>;

  constructor(components: readonly string[], options: ParallelDeviceOptions = {}) {
    checkArguments("ParallelDevice", "components, { name }", [components, options]);
    try {
      if (!Array.isArray(components) || components.length === 0) {
        throw invalid(
          `it takes the names of one or more devices, not ${describeValue(components)}.`,
        );
      }
      this.components = Object.freeze(Array.from(components, (name) => engineNamed(name).name));
      this.name = options.name ?? `parallel:${parallelDevices.size + 1}`;
      this.#device = register(this.name, replicating(this.components));
    } catch (error) {
      throw blame(error, "ParallelDevice");
    }
    parallelDevices.set(this.name, this);
  }

  /** One tensor from a value for each replica. They have one dtype, and may differ in shape. */
  @apiMethod("values")
  pack(values: readonly TensorLike[]): Tensor {
    const { length } = this.components;
    if (!Array.isArray(values) || values.length !== length) {
      throw invalid(`it takes an array of ${length} values, not ${describeValue(values)}.`);
    }
    const join = (parts: Tensor[]): Tensor =>
      eagerly(() => this.#device.wrap(parts.map((x, i) => moved(own(x), this.components[i]))));
    const parts = Array.from(values, (value) => valueOf(toTensor(value)));
    if (currentContext().parent === null) return join(parts);
    return customGradient((xs: Tensor[]) => [join(xs), (dy) => this.unpack(dy)], { name: "pack" })(
      parts,
    );
  }

  /** The component of each replica. A tensor of another device is the same for all of them. */
  @apiMethod("tensor")
  unpack(tensor: TensorLike): Tensor[] {
    const split = (x: Tensor): Tensor[] => eagerly(() => this.#device.unwrap(own(x)).map(own));
    const whole = valueOf(toTensor(tensor));
    if (currentContext().parent === null) return split(whole);
    return customGradient((x: Tensor) => [split(x), (dys) => this.pack(dys)], { name: "unpack" })(
      whole,
    );
  }
}

function eagerly<T>(action: () => T): T {
  return currentContext().root.run(action);
}

function valueOf(x: Tensor): Tensor {
  if (!currentContext().isTracing)
    return x instanceof MutableTensor ? currentContext().readVariable(x) : x;
  const reason = "a traced function is the program of one replica. Pack and unpack outside it.";
  throw new TraceFnError("FAILED_PRECONDITION", reason);
}

/** A handle that outlives the caller's. */
function own(x: Tensor): EagerTensor {
  if (x instanceof EagerTensor) return x.alias();
  throw invalid("it cannot take the examples of vmap(). Pack and unpack outside it.");
}
