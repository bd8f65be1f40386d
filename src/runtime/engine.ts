/** The devices that ops can be sent to, by name. */
import type { Attrs } from "../abstract/attrs.js";
import { CPU, currentScope } from "../abstract/device-scope.js";
import type { TypedArray } from "../abstract/dtype.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import type { Storage } from "../abstract/storage.js";
import type { Task } from "../abstract/task.js";
import type { DeviceInfo } from "../kernel-ir/plan.js";
import type { Collective } from "../ops/collective/collectives.js";
import type { Op } from "../ops/core/op.js";

/** Executes ops, calls among them, on one device. */
export interface Engine {
  readonly name: string;
  /** Set for a device of the user's. An op with an input there runs there. */
  readonly isCustom?: boolean;
  /** Borrows the inputs, wherever they lie, and gives new handles. `attrs` must be complete. */
  execute(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[];
  /** The elements as a storage of this device. It keeps `array` itself only if that `isSpare`. */
  store(array: TypedArray, isSpare: boolean): Storage;
  /**
   * `execute`, pausing wherever the device works. `traced.async()` runs its call through this, and a
   * `ParallelDevice` starts one on each component before it waits for any. The caller keeps the
   * inputs alive, keeps other code from the variables among them, and puts their old values back
   * after a cancellation. Synchronous ops on other tensors may come during a pause.
   */
  executeAsync?(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): Task<EagerTensor[]>;
  /**
   * The device's own collective, which a `ParallelDevice` asks of its first component. `inputs[i]`
   * belongs to `devices[i]`, and so does result `i`. Undefined, with nothing done, if these devices
   * or tensors do not suit it: the collective is then made of copies and ordinary ops.
   */
  collect?(
    collective: Collective,
    inputs: readonly EagerTensor[],
    devices: readonly string[],
  ): Task<EagerTensor[]> | undefined;
}

/** A kind of device. It costs nothing until it is asked. */
export interface Provider {
  /** Those that work on this machine. */
  list(): DeviceInfo[];
  /** Undefined for a name of another kind. Throws, with the remedy, if the device does not work. */
  open?(name: string): Engine | undefined;
}

const providers: Provider[] = [];
const engines = new Map<string, Engine>();
let cpu: Engine;

export function setCpuEngine(engine: Engine): void {
  engines.set(CPU, (cpu = engine));
}

/** False if the name is taken. */
export function addEngine(engine: Engine): boolean {
  return !engines.has(engine.name) && engines.set(engine.name, engine).has(engine.name);
}

export function addProvider(provider: Provider): void {
  providers.push(provider);
}

export function allDevices(): DeviceInfo[] {
  return providers.flatMap((provider) => provider.list());
}

export function engineNamed(given: string): Engine {
  if (typeof given !== "string") {
    throw invalid(`a device's name is a string such as "gpu", not ${describeValue(given)}.`);
  }
  const name = given.replace(/^(\w+):0$/, "$1");
  const known = engines.get(name);
  if (known) return known;
  for (const provider of providers) {
    const engine = provider.open?.(name);
    if (engine) return engines.set(name, engine).get(name)!;
  }
  const reason = `there is no device ${describeValue(given)}. listDevices() names those there are.`;
  throw new TraceFnError("NOT_FOUND", reason);
}

/**
 * The custom device of an input, or else the device of the `withDevice` around the caller, or else
 * that of the first input that left the CPU.
 */
export function engineFor(inputs: readonly EagerTensor[]): Engine {
  if (engines.size === 1) return cpu;
  let chosen: Engine | undefined;
  for (const { device } of inputs) {
    const engine = device === CPU ? undefined : engines.get(device);
    if (engine?.isCustom && chosen?.isCustom && engine !== chosen) {
      const names = `"${chosen.name}" and "${engine.name}"`;
      throw invalid(`its inputs lie on two custom devices, ${names}. Move one with to().`);
    }
    if (engine?.isCustom || chosen === undefined) chosen = engine;
  }
  const scope = chosen?.isCustom ? undefined : currentScope();
  return scope ? engines.get(scope.device)! : (chosen ?? cpu);
}
