/** Cuts a product in two: a step that packs its right factor, and one that multiplies by the copy. */
import { aligned, type Place, type Plan, type RoutineStep } from "../kernel-ir/plan.js";
import { scheduleRoutine } from "./routines/index.js";
import { MOST_PACKED_BYTES } from "./routines/panels.js";
import type { StagedRoutine } from "./routines/schedule.js";

/** A step of its own sends the copy through memory, which costs about as much as packing again. */
const LEAST_REPACKS = 3;

/** `copy` is a buffer. */
export function packStep(product: RoutineStep, factor: Place, copy: number): RoutineStep {
  const routine: StagedRoutine = { ...product.routine, stage: "pack" };
  const outputs = [{ buffer: copy, byteOffset: 0 }];
  return { ...product, routine, inputs: [factor, factor], outputs };
}

export function packedStep(product: RoutineStep, copy: number): RoutineStep {
  const routine: StagedRoutine = { ...product.routine, stage: "packed" };
  return { ...product, routine, inputs: [product.inputs[0], { buffer: copy, byteOffset: 0 }] };
}

/** Packs ahead, into a temporary, each factor that many tiles would otherwise pack for themselves. */
export function withPackingSteps(plan: Plan): Plan {
  const buffers = [...plan.buffers];
  const offset = aligned(plan.arenaBytes);
  let { arenaBytes } = plan;
  const steps = plan.steps.flatMap((step) => {
    if (step.kind !== "routine") return step;
    const { packing, repacks = 0 } = scheduleRoutine(step.routine);
    if (!packing || repacks < LEAST_REPACKS || packing.bytes > MOST_PACKED_BYTES) return step;
    const copy = buffers.push({ kind: "temporary", offset, bytes: packing.bytes }) - 1;
    arenaBytes = Math.max(arenaBytes, offset + packing.bytes);
    return [packStep(step, step.inputs[1], copy), packedStep(step, copy)];
  });
  return { ...plan, buffers, arenaBytes, steps };
}
