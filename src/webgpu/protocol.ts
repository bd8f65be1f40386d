/** What the caller and the worker that owns the GPU say to each other. */
import type { MessagePort } from "node:worker_threads";
import type { ErrorCode } from "../abstract/errors.js";
import type { Outline } from "../kernel-ir/outline.js";
import type { Plan, Step } from "../kernel-ir/plan.js";
import type { TimingMethod } from "../kernel-ir/timings.js";

export interface WorkerStart {
  readonly port: MessagePort;
  /** Counts the replies, so that a caller which cannot take events can wait for the next one. */
  readonly replies: Int32Array;
}

/** A buffer's name. The caller chooses it, so that making one needs no answer. */
export type BufferId = number;

export interface Range {
  readonly buffer: BufferId;
  readonly offset: number;
  readonly length: number;
}

export interface PlanSource {
  readonly steps: readonly Step[];
  /** For each buffer of the plan, its bytes if it is a temporary. */
  readonly temporaries: readonly (number | null)[];
}

export function sourceOf({ steps, buffers }: Plan): PlanSource {
  return { steps, temporaries: buffers.map((x) => (x.kind === "temporary" ? x.bytes : null)) };
}

/** The buffers that a run must supply, in this order, which numbers its slots. */
export interface PlanLayout {
  /** Inputs, constants and results, by their index in the plan. */
  readonly tensors: readonly number[];
  /** The bytes of each buffer that temporaries take turns in. */
  readonly workspaces: readonly number[];
  readonly checks: readonly { index: number; slot: number; offset: number }[];
}

/** For each dispatch of a plan, the milliseconds that its shader took to compile, if it was new. */
export type ShaderCompilations = readonly (number | null)[];

export interface Loaded {
  readonly layout: PlanLayout;
  readonly compilations: ShaderCompilations;
}

/** For each job of one run, the places of its steps in the plan, and its time. */
export interface JobTimes {
  readonly method: TimingMethod;
  readonly steps: readonly (readonly number[])[];
  readonly ms: readonly number[];
}

export interface AdapterDescription {
  readonly description: string;
  readonly isSoftware: boolean;
  readonly maxBufferBytes: number;
}

/** Each is carried out after those before it. Those that give something are asked with a ticket. */
export interface Commands {
  /** The adapters, the best one first. */
  list(): AdapterDescription[];
  open(adapter: number): void;
  /** Gives the reason if the adapter cannot compute the plan. */
  load(id: number, source: PlanSource): Loaded | string;
  /** What `load` would make, or its reason. */
  outline(source: PlanSource, withCode: boolean): Outline | string;
  unload(id: number): void;
  create(id: BufferId, bytes: number): void;
  /** Whether there was room. */
  tryToCreate(id: BufferId, bytes: number): boolean;
  destroy(id: BufferId): void;
  write(id: BufferId, bytes: Uint8Array): void;
  /** Clears `target` first, unless the ranges `cover` it. */
  splice(target: BufferId, pieces: readonly (Range & { to: number })[], cover: boolean): void;
  run(id: number, slots: readonly BufferId[]): void;
  /** `run`, timed. No other order may follow before its answer. */
  time(id: number, slots: readonly BufferId[]): JobTimes;
  read(ranges: readonly Range[]): Uint8Array[];
  /** Answers once the GPU has done all that came before. */
  fence(): void;
  /** Answers after all others, and then calls nothing of WebGPU until the next batch comes. */
  park(): void;
}

export type Command = keyof Commands;

export interface Order {
  readonly command: Command;
  readonly args: readonly unknown[];
  readonly ticket?: number;
}

export interface Failure {
  readonly code: ErrorCode;
  readonly reason: string;
}

/** Without a ticket, the failure is the device's, and nothing will work again. */
export interface Reply {
  readonly ticket?: number;
  readonly value?: unknown;
  readonly failure?: Failure;
}
