/** The dispatches of a whole plan, in which some steps share a shader with those that follow. */
import { buffersOf, type Step } from "../../kernel-ir/plan.js";
import type { Dispatch, Target } from "./dispatch.js";
import { asEpilogue } from "./epilogue.js";
import { loopDispatches, routineDispatches } from "./index.js";
import { rowsDispatch } from "./reduce.js";
import { stepsByRows } from "./row-groups.js";

/** Steps that share their shaders. */
export interface ShaderJob {
  readonly steps: readonly Step[];
  readonly dispatches: readonly Dispatch[];
}

/** Throws a `Refusal` for a step that the adapter cannot compute. */
export function jobsOfSteps(
  steps: readonly Step[],
  target: Target,
  isTemporary: (buffer: number) => boolean,
): ShaderJob[] {
  const lastUse = new Map(steps.flatMap((step, time) => buffersOf(step).map((x) => [x, time])));
  const isReadAfter = (buffer: number, time: number): boolean =>
    !isTemporary(buffer) || lastUse.get(buffer)! > time;
  const jobs: ShaderJob[] = [];
  for (let time = 0; time < steps.length; time++) {
    const step = steps[time];
    if (step.kind === "routine") {
      const isReadLater = isReadAfter(step.outputs[0].buffer, time + 1);
      const epilogue = asEpilogue(step, steps[time + 1], isReadLater, target);
      const dispatches = routineDispatches(step, epilogue, target);
      jobs.push({ steps: epilogue ? [step, steps[++time]] : [step], dispatches });
    } else if (step.kind === "loop") {
      const group = stepsByRows(steps, time, target);
      if (group.length < 2) jobs.push({ steps: [step], dispatches: loopDispatches(step, target) });
      else {
        const end = (time += group.length - 1);
        const rows = rowsDispatch({ steps: group, isKept: (x) => isReadAfter(x, end) }, target);
        jobs.push({ steps: group, dispatches: [rows] });
      }
    }
  }
  return jobs;
}
