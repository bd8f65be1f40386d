/** A plan on the GPU, as the caller sees it. A run only sends an order, unless the plan has checks. */
import type { Storage } from "../abstract/storage.js";
import type { Pending } from "../abstract/task.js";
import { Declined, type Executable, FailedCheck, PASSED, type Plan } from "../kernel-ir/plan.js";
import { timingsListener } from "../kernel-ir/timings.js";
import type { GpuBuffer } from "./buffer-pool.js";
import type { Channel } from "./channel.js";
import type { GpuDevice } from "./device.js";
import { PassedChecks } from "./passed-checks.js";
import { type PlanLayout, type Range, sourceOf } from "./protocol.js";
import { noteShaders, timingsOf } from "./reports.js";

/** Nothing tells a synchronous loop that a plan was dropped, so the worker keeps only the latest. */
const MAX_LOADED_PLANS = 2048;

export class LoadedPlans {
  /** The least recently run first. */
  readonly #layouts = new Map<number, PlanLayout>();
  #ids = 0;

  constructor(
    private readonly channel: Channel,
    private readonly device: string,
  ) {}

  newId(): number {
    return this.#ids++;
  }

  /** Loads the plan if the worker does not have it. */
  use(id: number, plan: Plan): PlanLayout {
    const layout = this.#layouts.get(id) ?? this.#load(id, plan);
    this.#layouts.delete(id);
    this.#layouts.set(id, layout);
    return layout;
  }

  #load(id: number, plan: Plan): PlanLayout {
    if (this.#layouts.size >= MAX_LOADED_PLANS) {
      const [oldest] = this.#layouts.keys();
      this.#layouts.delete(oldest);
      this.channel.tell("unload", oldest);
    }
    const loaded = this.channel.ask("load", id, sourceOf(plan));
    if (typeof loaded === "string") throw new Declined(loaded);
    noteShaders(this.device, loaded.compilations);
    return loaded.layout;
  }
}

export class GpuExecutable implements Executable {
  readonly #id: number;
  #passed: PassedChecks | undefined;

  constructor(
    private readonly plan: Plan,
    private readonly device: GpuDevice,
  ) {
    this.#id = device.plans.newId();
    device.plans.use(this.#id, plan);
  }

  run(inputs: readonly Storage[]): Storage[] {
    const { channel } = this.device;
    return this.#order(inputs, (ranges, check) => {
      if (ranges.length > 0) check(channel.ask("read", ranges));
      else channel.send();
    });
  }

  start(inputs: readonly Storage[]): Pending<Storage[]> {
    const { channel } = this.device;
    let answer: Pending<unknown> | undefined;
    let check: ((words: Uint8Array[]) => void) | undefined;
    const results = this.#order(inputs, (ranges, verify) => {
      if (ranges.length > 0) [answer, check] = [channel.begin("read", ranges), verify];
    });
    const { done, block, finish } = answer ?? channel.begin("fence");
    return {
      done,
      block,
      finish() {
        try {
          const words = finish() as Uint8Array[];
          check?.(words);
          return results;
        } catch (error) {
          for (const result of results) result.release();
          throw error;
        }
      },
    };
  }

  /** `send` is told where the outcomes of the plan's checks lie, and how to judge them. */
  #order(
    inputs: readonly Storage[],
    send: (ranges: Range[], check: (words: Uint8Array[]) => void) => void,
  ): Storage[] {
    const { plan, device } = this;
    const { tensors, workspaces, checks } = device.plans.use(this.#id, plan);
    const storages = plan.buffers.map((buffer) => {
      if (buffer.kind === "input") return inputs[buffer.index];
      return buffer.kind === "constant" ? buffer.storage : undefined;
    });
    device.beginRun(storages.filter((storage) => storage !== undefined));
    const [made, borrowed] = [[] as Storage[], [] as GpuBuffer[]];
    try {
      plan.buffers.forEach((buffer, i) => {
        if (buffer.kind !== "result") return;
        // A shader may not write a buffer that it also binds for reading, so a variable's new value
        // gets a new one. It is as sure to be used as the old value was, unless that stays behind.
        const old = buffer.replaces === undefined ? undefined : storages[buffer.replaces];
        made.push(
          (storages[i] = device.create(buffer.bytes, old?.references === 1 && old.wasSpilled)),
        );
      });
      const slots = tensors.map((buffer) => device.residency.roomOf(storages[buffer]!).id);
      for (const bytes of workspaces) borrowed.push(device.residency.reserve(bytes));
      slots.push(...borrowed.map(({ id }) => id));
      if (slots.length > 0) {
        const listener = timingsListener();
        if (listener)
          listener(timingsOf(plan, inputs, device.channel.ask("time", this.#id, slots)));
        else device.channel.tell("run", this.#id, slots);
        const notePass =
          checks.length > 0 && (this.#passed ??= new PassedChecks(plan)).doubt(inputs);
        const ranges = checks.map(({ slot, offset }) => ({
          buffer: slots[slot],
          offset,
          length: 4,
        }));
        send(notePass ? ranges : [], (words) => {
          check(checks, words);
          if (notePass) notePass();
        });
      }
      return plan.results.map((buffer) => storages[buffer]!.retain());
    } finally {
      // In reverse, so that the next run gets the same buffers and its bind groups fit again.
      for (const buffer of borrowed.reverse()) device.pool.free(buffer);
      for (const storage of made) storage.release();
    }
  }
}

/** Steps after a failed check have run too, but WebGPU kept them inside their buffers. */
function check(checks: PlanLayout["checks"], words: readonly Uint8Array[]): void {
  words.forEach(({ buffer }, i) => {
    const [position] = new Int32Array(buffer, 0, 1);
    if (position !== PASSED) throw new FailedCheck(checks[i].index, position);
  });
}
