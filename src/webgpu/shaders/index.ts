/** Turns the steps of a plan into WGSL dispatches. */
import type { LoopStep, RoutineStep } from "../../kernel-ir/plan.js";
import { depthwiseDispatches } from "./depthwise.js";
import { type Dispatch, Refusal, type Target } from "./dispatch.js";
import { mapDispatches } from "./map.js";
import { poolDispatch } from "./pool.js";
import { randomDispatch } from "./random.js";
import { reduceDispatch } from "./reduce.js";
import { scanDispatches } from "./scan.js";
import { SCATTER_BUFFERS, scatterDispatches } from "./scatter.js";
import { sortDispatches } from "./sort.js";
import { splitByBuffers } from "./split.js";

/** Throws a `Refusal` for a step that the adapter cannot compute. */
export function dispatchesOf(step: LoopStep | RoutineStep, target: Target): Dispatch[] {
  if (step.kind === "routine") return routineDispatches(step, target);
  const reserved = step.kernel.kind === "scatter" ? SCATTER_BUFFERS : 1;
  const allowed = target.limits.maxStorageBuffersPerShaderStage - reserved;
  return splitByBuffers(step, allowed, target).flatMap((part) => loopDispatches(part, target));
}

function loopDispatches(step: LoopStep, target: Target): Dispatch[] {
  const { kernel } = step;
  switch (kernel.kind) {
    case "map":
      return mapDispatches(step, target);
    case "reduce":
      return [reduceDispatch(step, kernel, target)];
    case "scatter":
      return scatterDispatches(step, kernel, target);
  }
}

function routineDispatches({ routine, inputs, outputs }: RoutineStep, target: Target): Dispatch[] {
  switch (routine.name) {
    case "depthwise":
      return depthwiseDispatches(routine, inputs, outputs, target);
    case "pool":
      return [poolDispatch(routine, inputs, outputs, target)];
    case "scan":
      return scanDispatches(routine, inputs, outputs, target);
    case "sort":
      return sortDispatches(routine, inputs, outputs, target);
    case "random":
      return [randomDispatch(routine, inputs, outputs, target)];
    default:
      throw new Refusal(`there is no shader for ${routine.name}`);
  }
}
