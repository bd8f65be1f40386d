/** Carries out the caller's orders on one open device. */
import { internal, TraceFnError } from "../../abstract/errors.js";
import type { Outline } from "../../kernel-ir/outline.js";
import type { BufferId, JobTimes, Loaded, PlanSource, Range } from "../protocol.js";
import { type Adapter, Refusal } from "../shaders/dispatch.js";
import { arrange, outlineOf } from "./arrangement.js";
import { LoadedPlan } from "./loaded-plan.js";
import { Pipelines } from "./pipelines.js";
import { Reader } from "./reader.js";
import { Recorder } from "./recorder.js";
import { Timer } from "./timer.js";
import { USAGE } from "./usage.js";

const WATCHED = ["validation", "out-of-memory", "internal"] as const;

/** Throws any error that is no refusal. */
function reasonOf(error: unknown): string {
  if (error instanceof Refusal) return error.message;
  throw error;
}

export class OpenDevice {
  readonly recorder: Recorder;
  readonly #reader: Reader;
  readonly #pipelines: Pipelines;
  readonly #buffers = new Map<BufferId, GPUBuffer>();
  readonly #plans = new Map<number, LoadedPlan>();

  /** `fail` hears of an error that leaves unknown values behind. */
  constructor(
    private readonly device: GPUDevice,
    readonly adapter: Adapter,
    private readonly fail: (error: unknown) => void,
  ) {
    this.recorder = new Recorder(device);
    this.#reader = new Reader(device, this.recorder);
    this.#pipelines = new Pipelines(device);
    for (const filter of WATCHED) device.pushErrorScope(filter);
    void device.lost.then(({ message }) =>
      fail(new TraceFnError("UNAVAILABLE", `the device was lost (${message}).`)),
    );
  }

  async load(id: number, source: PlanSource): Promise<Loaded | string> {
    try {
      const plan = await LoadedPlan.load(source, this.device, this.adapter, this.#pipelines);
      this.#plans.set(id, plan);
      return plan.loaded;
    } catch (error) {
      return reasonOf(error);
    }
  }

  outline(source: PlanSource, withCode: boolean): Outline | string {
    try {
      return outlineOf(arrange(source, this.adapter), withCode);
    } catch (error) {
      return reasonOf(error);
    }
  }

  unload(id: number): void {
    this.recorder.submit();
    this.#plans.get(id)!.destroy();
    this.#plans.delete(id);
  }

  create(id: BufferId, size: number): void {
    const usage = USAGE.storage | USAGE.copySource | USAGE.copyTarget;
    this.#buffers.set(id, this.device.createBuffer({ size, usage }));
  }

  async tryToCreate(id: BufferId, size: number): Promise<boolean> {
    if (await this.#createOrForget(id, size)) return true;
    // The memory of destroyed buffers returns only when the work that used them is done.
    await this.fence();
    return this.#createOrForget(id, size);
  }

  async #createOrForget(id: BufferId, size: number): Promise<boolean> {
    this.device.pushErrorScope("out-of-memory");
    this.create(id, size);
    if ((await this.device.popErrorScope()) === null) return true;
    this.#buffers.delete(id);
    return false;
  }

  destroy(id: BufferId): void {
    this.recorder.submit();
    this.#buffers.get(id)!.destroy();
    this.#buffers.delete(id);
  }

  write(id: BufferId, bytes: Uint8Array): void {
    // A write goes straight to the queue, and must not overtake what was recorded before it.
    this.recorder.submit();
    this.device.queue.writeBuffer(this.#buffers.get(id)!, 0, bytes as Uint8Array<ArrayBuffer>);
  }

  splice(id: BufferId, pieces: readonly (Range & { to: number })[], cover: boolean): void {
    const [encoder, target] = [this.recorder.encoder(), this.#buffers.get(id)!];
    if (!cover) encoder.clearBuffer(target);
    for (const { buffer, offset, to, length } of pieces) {
      encoder.copyBufferToBuffer(this.#buffers.get(buffer)!, offset, target, to, length);
    }
  }

  run(id: number, slots: readonly BufferId[]): void {
    this.#plans.get(id)!.encode(this.recorder.pass(), slots, this.#buffers);
  }

  async time(id: number, slots: readonly BufferId[]): Promise<JobTimes> {
    const jobs = this.#plans.get(id)!.jobsOf(slots, this.#buffers);
    const timer = new Timer(this.device, this.recorder, this.#reader);
    const times = await timer.time(jobs.map(({ encode }) => encode));
    return { ...times, steps: jobs.map(({ steps }) => steps) };
  }

  read(ranges: readonly Range[]): Promise<Uint8Array[]> {
    const sources = ranges.map((range) => ({ ...range, buffer: this.#buffers.get(range.buffer)! }));
    return this.#unlessFailed(this.#reader.read(sources));
  }

  fence(): Promise<void> {
    this.recorder.submit();
    return this.#unlessFailed(this.device.queue.onSubmittedWorkDone());
  }

  /** WebGPU skips faulty work in silence, so no answer is given before its errors are looked at. */
  async #unlessFailed<T>(answer: Promise<T>): Promise<T> {
    const popped = WATCHED.map(() => this.device.popErrorScope()).reverse();
    for (const filter of WATCHED) this.device.pushErrorScope(filter);
    const [errors] = await Promise.all([Promise.all(popped), answer.catch(() => {})]);
    const [invalid, exhausted, other] = errors;
    if (exhausted) {
      const reason = "its memory ran out. Set maxGpuBytes lower with configure().";
      this.fail(new TraceFnError("RESOURCE_EXHAUSTED", reason));
    } else if (invalid ?? other) {
      this.fail(internal((invalid ?? other)!.message));
    }
    return answer;
  }
}
