/** What users implement to make a device of their own, and how they register it. */
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid, TraceFnError } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import type { Task } from "../../abstract/task.js";
import type { TensorSpec } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { addEngine, addProvider } from "../engine.js";
import { CustomEngine } from "./engine.js";

/**
 * An op, or the call of a traced function, on its way through a custom device. A variable comes as
 * its value, and if the op writes it, its new value follows the op's own results.
 */
export interface DeviceOp {
  /** TensorFlow's name. A call is `PartitionedCall` or `StatefulPartitionedCall`. */
  readonly name: string;
  /** The name of the traced function, if it is a call. */
  readonly functionName: string | undefined;
  readonly attrs: Readonly<Record<string, unknown>>;
  /** Runs it on `device`, or else where the inputs are. */
  run(inputs: readonly Tensor[], device?: string): Tensor[];
  /**
   * Runs it on each of `devices` at once, with the inputs of the same index. For `yield*` in an
   * `execute` that is a generator: under `async()`, the event loop is then free meanwhile.
   */
  runOnEach(devices: readonly string[], inputs: readonly (readonly Tensor[])[]): Task<Tensor[][]>;
}

/** A device that holds each tensor as a `Value` of its own choosing. Its methods run on the CPU. */
export interface CustomDevice<Value> {
  /** Takes in a tensor from another device. */
  copyIn(tensor: Tensor): Value;
  /** The value as a tensor of another device, for whatever reads it. */
  copyOut(value: Value): Tensor;
  /** The dtype and shape of a value, or a tensor that has them. The default asks `copyOut`. */
  specOf?(value: Value): TensorSpec | Tensor;
  /** Gives a value for each tensor that running `op` gives. It may be a generator. */
  execute(op: DeviceOp, inputs: Value[]): Value[] | Task<Value[]>;
}

export interface RegisteredDevice<Value> {
  /** What `withDevice` and `to` take. */
  readonly name: string;
  /** A tensor on this device that holds `value`. */
  wrap(value: Value): Tensor;
  /** The value of a tensor. One from another device is copied in. */
  unwrap(tensor: Tensor): Value;
}

const METHODS = ["copyIn", "copyOut", "execute"] as const;
const BUILT_IN = /^(cpu|gpu|tensorflow)(:|$)/i;

export function register<Value>(
  name: string,
  device: CustomDevice<Value>,
): RegisteredDevice<Value> {
  if (typeof name !== "string" || !/^[a-z][\w-]*(:[1-9]\d*)?$/i.test(name)) {
    throw invalid(
      `a device's name is a word such as "log" or "log:1", not ${describeValue(name)}.`,
    );
  }
  const lacking = METHODS.find((method) => typeof device?.[method] !== "function");
  if (lacking) throw invalid(`the device has no ${lacking}(). It needs ${METHODS.join(", ")}.`);
  const engine = new CustomEngine(name, device);
  if (BUILT_IN.test(name) || !addEngine(engine)) {
    throw new TraceFnError("ALREADY_EXISTS", `the name "${name}" is taken. Choose another.`);
  }
  addProvider({ list: () => [{ name, description: "A custom device", isSoftware: false }] });
  return {
    name,
    wrap: api("wrap", "value", (value: Value): Tensor => engine.wrap(value)),
    unwrap: api("unwrap", "tensor", (tensor: Tensor): Value => {
      if (tensor instanceof EagerTensor) return engine.unwrap(tensor);
      throw invalid(`it takes a tensor that has its values, not ${describeValue(tensor)}.`);
    }),
  };
}

/** Adds a device that intercepts the ops and the copies of its tensors. It stays for good. */
export const registerDevice = api(
  "registerDevice",
  "name, device",
  <Value>(name: string, device: CustomDevice<Value>): RegisteredDevice<Value> =>
    register(name, device),
);
