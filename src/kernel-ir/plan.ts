/** Plans: all that a device needs to compute some values, for one set of input shapes. */
import type { DType, TypedArray } from "../abstract/dtype.js";
import { TraceFnError } from "../abstract/errors.js";
import type { Home, Storage } from "../abstract/storage.js";
import type { Pending } from "../abstract/task.js";
import type { Kernel } from "./kernel.js";
import type { Access } from "./layout.js";
import type { Outline } from "./outline.js";
import type { Routine } from "./routine.js";

/** The alignment of every buffer, in bytes: a cache line. */
export const ALIGNMENT = 64;

export function aligned(bytes: number): number {
  return Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
}

export type PlanBuffer =
  | { readonly kind: "input"; readonly index: number }
  | { readonly kind: "constant"; readonly storage: Storage }
  /**
   * Allocated on each run, and handed to the caller. A variable's new value may instead be written
   * over the old one, the buffer `replaces`, when nobody else can see that.
   */
  | { readonly kind: "result"; readonly bytes: number; readonly replaces?: number }
  /** Part of the one arena that a run borrows. */
  | { readonly kind: "temporary"; readonly offset: number; readonly bytes: number };

/** Where a dense array starts. */
export interface Place {
  readonly buffer: number;
  readonly byteOffset: number;
}

/** One access of a kernel, in elements, with a stride for each loop. A `position` has no buffer. */
export interface Operand extends Access {
  readonly buffer: number | null;
}

interface Work {
  /** The places, in the plan's segment, of the nodes that it computes all or a part of. */
  readonly nodes?: readonly number[];
}

export interface LoopStep extends Work {
  readonly kind: "loop";
  readonly kernel: Kernel;
  readonly sizes: readonly number[];
  readonly operands: readonly Operand[];
  readonly uniforms: readonly (number | bigint)[];
}

export interface RoutineStep extends Work {
  readonly kind: "routine";
  readonly routine: Routine;
  readonly inputs: readonly Place[];
  readonly outputs: readonly Place[];
}

/** Ends the run with a `FailedCheck` unless the int32 at `place` is `PASSED`. */
export interface CheckStep extends Work {
  readonly kind: "check";
  readonly index: number;
  readonly place: Place;
}

/** Above every position, so that the least position of a fault is this only when there is none. */
export const PASSED = 2 ** 31 - 1;

export type Step = LoopStep | RoutineStep | CheckStep;

export function buffersOf(step: Step): number[] {
  if (step.kind === "check") return [step.place.buffer];
  const operands = step.kind === "loop" ? step.operands : [...step.inputs, ...step.outputs];
  return operands.map(({ buffer }) => buffer).filter((buffer) => buffer !== null);
}

/** What reports call it. */
export function nameOfStep(step: Step): string {
  if (step.kind !== "routine") return step.kind === "loop" ? step.kernel.kind : step.kind;
  return "stage" in step.routine && step.routine.stage === "pack" ? "pack" : step.routine.name;
}

/** Whether the step copies the start of one buffer to the start of another. */
export function isCopy(step: Step): boolean {
  if (step.kind !== "loop" || step.kernel.kind !== "map") return false;
  const { kernel, operands } = step;
  const isPlain = ({ offset, strides }: Operand): boolean => offset === 0 && strides[0] === 1;
  return (
    kernel.rank === 1 &&
    kernel.body.op === "load" &&
    operands.length === 2 &&
    operands.every(isPlain)
  );
}

export interface Plan {
  readonly buffers: readonly PlanBuffer[];
  readonly arenaBytes: number;
  readonly steps: readonly Step[];
  /** The buffer of each result. An input or a constant that is passed on is shared, not copied. */
  readonly results: readonly number[];
}

export class FailedCheck extends Error {
  constructor(
    readonly index: number,
    readonly position: number,
  ) {
    super(`check ${index} failed at position ${position}`);
  }
}

/** A plan that a device has compiled. */
export interface Executable {
  /** Borrows the inputs, and gives one reference to each result. */
  run(inputs: readonly Storage[]): Storage[];
  /**
   * Runs once, and again for as long as `wiring` says, and gives the results of the last run.
   * A device that the host must wait for has no use for this.
   */
  repeat?(inputs: readonly Storage[], wiring: Wiring): Storage[];
  /** `run`, or with a wiring `repeat`, without waiting. The inputs are borrowed until it ends. */
  start?(inputs: readonly Storage[], wiring?: Wiring): Pending<Storage[]>;
}

/** A loop goes on while the result `condition` is true. */
export interface Wiring {
  /** Each other result `r` then becomes the input `feeds[r]`, which has its size. */
  readonly feeds: readonly number[];
  readonly condition: number;
}

/** What `load` throws for a plan that the CPU must run instead. */
export class Declined extends TraceFnError {
  constructor(reason: string) {
    super("UNIMPLEMENTED", reason);
  }
}

export interface DeviceInfo {
  /** What `withDevice` takes. */
  readonly name: string;
  /** The hardware and its driver. */
  readonly description: string;
  /** Whether it only imitates an accelerator, on the CPU. */
  readonly isSoftware: boolean;
}

export interface Device {
  /** That of every storage which it takes and gives. */
  readonly home: Home | null;
  /** The dtypes that it cannot compute on. */
  readonly lacks: readonly DType[];
  load(plan: Plan): Executable;
  /** What `load` would make of it. It throws `Declined` likewise. */
  outline(plan: Plan, withCode: boolean): Outline;
  /** A copy of the elements, put where the device will want them. */
  store(array: TypedArray): Storage;
}
