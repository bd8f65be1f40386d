/** One execution of an op or a function: its arguments as handles, and its variables. */
import { Cell, EagerTensor } from "../abstract/eager-tensor.js";
import type { Payload } from "../abstract/storage.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Task } from "../abstract/task.js";
import { kernelWatcher, type WholeWork } from "../runtime/watchers.js";
import type { Pointer } from "./c-api.js";
import type { NativeDevice } from "./device.js";
import { Launch } from "./launch.js";
import { residency } from "./room.js";
import type { Callable } from "./session.js";

export interface Invocation {
  readonly device: NativeDevice;
  readonly callable: Callable;
  readonly inputs: readonly EagerTensor[];
  /** The numbers of the inputs that it may change, if they are variables. */
  readonly written: ReadonlySet<number>;
  readonly resultTypes: readonly TensorType[];
  /** What it computes, for a profile. */
  readonly nodes?: WholeWork["nodes"];
}

/** What an invocation holds while it runs. */
class Frame {
  readonly #temporaries: Pointer[] = [];
  #variables: Map<Cell, Pointer> | undefined;

  constructor(private readonly invocation: Invocation) {}

  handles(): Pointer[] {
    const { device, inputs, written } = this.invocation;
    residency.beginRun();
    for (const index of written) this.#claim(inputs[index].payload);
    return inputs.map((input) => {
      const { payload } = input;
      if (!(payload instanceof Cell)) return device.handleOf(input, this.#temporaries);
      return this.#variables?.get(payload) ?? device.roomOf(payload.value).variable;
    });
  }

  /** Also after a failure, since what ran before that has had its effects. */
  close(): void {
    const { device } = this.invocation;
    for (const handle of this.#temporaries) device.session.release(handle);
    for (const [cell, variable] of this.#variables ?? []) {
      const { type } = cell.value;
      cell.replace(new EagerTensor(type, device.storageFor(type, undefined, variable)));
    }
  }

  /** A value that nothing else can see is updated in place. TensorFlow copies any other on write. */
  #claim(cell: Payload): void {
    const { device, inputs } = this.invocation;
    if (!(cell instanceof Cell) || this.#variables?.has(cell)) return;
    const { storage } = cell.value;
    const room = device.roomOf(cell.value);
    const isOwn =
      storage.home === device && storage.references === 1 && !inputs.includes(cell.value);
    (this.#variables ??= new Map()).set(cell, isOwn ? room.takeVariable() : room.newVariable());
    if (!isOwn) return;
    storage.residence?.free();
    storage.residence = null;
  }
}

function adoptAll({ device, resultTypes }: Invocation, handles: readonly Pointer[]): EagerTensor[] {
  return handles.map((handle, i) => device.adopt(handle, resultTypes[i]));
}

/** Under a profile, gives what to call with the results. */
function watch(
  { device, inputs, nodes = [] }: Invocation,
  isAsync: boolean,
): ((results: readonly EagerTensor[]) => void) | undefined {
  return kernelWatcher()?.whole({
    step: "tensorflow",
    nodes,
    device: device.name,
    inputs,
    isAsync,
  });
}

export function invoke(invocation: Invocation): EagerTensor[] {
  const { device, callable } = invocation;
  const frame = new Frame(invocation);
  try {
    const [handles, report] = [frame.handles(), watch(invocation, false)];
    const results = adoptAll(
      invocation,
      device.session.execute(callable, device.fullName, handles),
    );
    report?.(results);
    return results;
  } finally {
    frame.close();
  }
}

/** Starts all of them before it waits for any, as the members of a collective need. */
export function* invokeTogether(invocations: readonly Invocation[]): Task<EagerTensor[][]> {
  const frames = invocations.map((invocation) => new Frame(invocation));
  const launches: Launch[] = [];
  const reports = invocations.map((invocation) => watch(invocation, true));
  try {
    invocations.forEach(({ device, callable }, i) => {
      launches.push(new Launch(device, callable, frames[i].handles()));
    });
    for (const launch of launches) {
      yield launch;
      launch.check();
    }
    const results = launches.map((launch, i) => adoptAll(invocations[i], launch.takeResults()));
    reports.forEach((report, i) => report?.(results[i]));
    return results;
  } finally {
    for (const launch of launches) launch.cancel();
    for (const launch of launches) launch.close();
    for (const frame of frames) frame.close();
  }
}
