/**
 * An op as a custom device sees it: a function of values. Each run gets variables of its own, and
 * the real ones change only once the device has answered. So a device needs no notion of state.
 */
import type { Attrs } from "../../abstract/attrs.js";
import { CPU, onDevice } from "../../abstract/device-scope.js";
import { Cell, EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import type { Task } from "../../abstract/task.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { Op } from "../../ops/core/op.js";
import { RANDOM_STATE_NAME, randomState } from "../../ops/random/state.js";
import { calleeOf } from "../../tracing/call.js";
import { type Engine, engineFor, engineNamed } from "../engine.js";
import { complete, together } from "../fiber.js";
import { variablesOf } from "../variable-use.js";
import type { DeviceOp } from "./device.js";

type Start = (engine: Engine, inputs: readonly EagerTensor[]) => Task<EagerTensor[]>;

/** All runs draw from the one random state, in turn, and so get different numbers. */
function isShared({ dtype, payload }: EagerTensor): boolean {
  if (dtype !== "resource") return false;
  if (!(payload instanceof Cell)) return true;
  return payload.name === RANDOM_STATE_NAME && payload === randomState().handle.payload;
}

export class InterceptedOp implements DeviceOp {
  readonly name: string;
  readonly functionName: string | undefined;
  /** The inputs that the device gets. */
  readonly values: readonly EagerTensor[];
  readonly #inputs: readonly EagerTensor[];
  readonly #written: readonly Cell[];
  readonly #start: Start;
  /** For each result of the last run, the input that it hands on, if it is a variable's handle. */
  #handles: (EagerTensor | undefined)[] | undefined;

  constructor(
    op: Op,
    inputs: readonly EagerTensor[],
    readonly attrs: Attrs,
    start: Start,
  ) {
    this.name = op.name;
    this.functionName = calleeOf(op.name, attrs)?.name;
    const own = inputs.filter((input) => !isShared(input));
    this.values = own.map((x) => (x.payload instanceof Cell ? x.payload.value : x));
    this.#inputs = inputs;
    this.#written = [...variablesOf(op, inputs, attrs)]
      .filter(([cell, writes]) => writes && own.some(({ payload }) => payload === cell))
      .map(([cell]) => cell);
    this.#start = start;
  }

  run(inputs: readonly Tensor[], device?: string): Tensor[] {
    this.#check(inputs);
    const name = device ?? inputs.find((input) => input.device !== CPU)?.device ?? CPU;
    return complete(this.#runOn(name, inputs));
  }

  *runOnEach(devices: readonly string[], inputs: readonly (readonly Tensor[])[]): Task<Tensor[][]> {
    const tasks = devices.map((device, i) => this.#runOn(device, inputs[i]));
    if (!this.#inputs.some(isShared)) return yield* together(tasks);
    const results = [];
    for (const task of tasks) results.push(yield* task);
    return results;
  }

  /** Stores the new values of the variables, each on its own device, and gives the op's results. */
  finish(device: string, results: EagerTensor[]): EagerTensor[] {
    const [handles, written] = [this.#handles, this.#written];
    const least = (handles?.filter((handle) => !handle).length ?? 0) + written.length;
    if (results.length < least || (handles && results.length > least)) {
      throw invalid(`"${device}" must give ${least} values from execute(), not ${results.length}.`);
    }
    const values = results
      .splice(results.length - written.length)
      .map((value, i) => value.to(written[i].value.device) as EagerTensor);
    written.forEach((cell, i) => cell.replace(values[i]));
    return handles?.map((handle) => handle?.alias() ?? results.shift()!) ?? results;
  }

  #check(given: readonly Tensor[]): asserts given is readonly EagerTensor[] {
    const { length } = this.values;
    const fits = Array.isArray(given) && given.length === length;
    if (fits && given.every((x) => x instanceof EagerTensor)) return;
    throw invalid(`a custom device must run it on an array of ${length} tensors.`);
  }

  *#runOn(device: string, given: readonly Tensor[]): Task<EagerTensor[]> {
    this.#check(given);
    const standIns = new Map<unknown, EagerTensor>();
    let next = 0;
    const inputs = this.#inputs.map((input) => {
      if (isShared(input)) return input;
      const [cell, value] = [input.payload, given[next++]];
      if (!(cell instanceof Cell)) return value;
      return standIns.get(cell) ?? standIns.set(cell, variableLike(cell, value)).get(cell)!;
    });
    try {
      const engine = onDevice(engineNamed(device).name, () => engineFor(inputs));
      const results = yield* this.#start(engine, inputs);
      this.#handles = results.map(({ dtype, payload }) =>
        dtype === "resource"
          ? this.#inputs[inputs.findIndex((x) => x.payload === payload)]
          : undefined,
      );
      const written = this.#written.map((cell) =>
        (standIns.get(cell)!.payload as Cell).value.alias(),
      );
      return [...results.filter((_, i) => !this.#handles![i]), ...written];
    } finally {
      for (const handle of standIns.values()) handle.dispose();
    }
  }
}

function variableLike({ name, trainable }: Cell, value: EagerTensor): EagerTensor {
  const type = { dtype: "resource", shape: [], contents: [value.type] } as const;
  return new EagerTensor(type, new Cell(value.alias(), name, trainable));
}
