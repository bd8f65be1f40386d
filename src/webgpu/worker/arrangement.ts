/** A plan as dispatches and slots, before anything of it is on the GPU. */
import type { Outline } from "../../kernel-ir/outline.js";
import type { Step } from "../../kernel-ir/plan.js";
import { nodesOf, Scalar } from "../../kernel-ir/scalar.js";
import type { PlanSource } from "../protocol.js";
import type { Adapter, Dispatch } from "../shaders/dispatch.js";
import { jobsOfSteps, type ShaderJob } from "../shaders/steps.js";
import { assignSlots, type Slots } from "./slots.js";

export interface Arrangement extends Slots {
  readonly jobs: readonly ShaderJob[];
  /** Those of the jobs, without the empty ones. */
  readonly dispatches: readonly Dispatch[];
  /** The plan's, and then the shaders' scratch. */
  readonly temporaries: PlanSource["temporaries"];
}

/** A message keeps the fields of an expression, but not its class. */
function reviveScalars(step: Step): void {
  if (step.kind !== "loop") return;
  const { kernel } = step;
  const roots = kernel.kind === "scatter" ? [kernel.body, kernel.at] : [kernel.body];
  for (const node of roots.flatMap(nodesOf)) Object.setPrototypeOf(node, Scalar.prototype);
}

export function arrange(source: PlanSource, adapter: Adapter): Arrangement {
  const { steps } = source;
  steps.forEach(reviveScalars);
  const temporaries = [...source.temporaries];
  const target = { ...adapter, scratch: (bytes: number) => temporaries.push(bytes) - 1 };
  const jobs = jobsOfSteps(steps, target, (x) => temporaries[x] !== null);
  const dispatches = jobs
    .flatMap((job) => job.dispatches)
    .filter(({ workgroups }) => !workgroups.includes(0));
  const checks = steps.filter((step) => step.kind === "check");
  return { jobs, dispatches, temporaries, ...assignSlots(dispatches, checks, temporaries) };
}

/** The workspaces are separate buffers, and are told as if they lay end to end. */
export function outlineOf(arrangement: Arrangement, withCode: boolean): Outline {
  const { jobs, temporaries, layout, slotOf } = arrangement;
  let workspaceBytes = 0;
  const starts = layout.workspaces.map((bytes) => (workspaceBytes += bytes) - bytes);
  return {
    kernels: jobs.map(({ steps, dispatches }) => {
      const shaders = new Set(dispatches.map(({ code }) => code));
      return { steps, code: withCode ? [...shaders].join("\n\n") : undefined };
    }),
    temporaries: temporaries.flatMap((bytes, buffer) => {
      if (bytes === null) return [];
      const slot = slotOf.get(buffer);
      const offset = slot === undefined ? undefined : starts[slot - layout.tensors.length];
      return { buffer, bytes, offset };
    }),
    workspaceBytes,
  };
}
