/** Passes on to the metrics and to a profile what the worker has measured. */
import { now } from "../abstract/clock.js";
import type { Storage } from "../abstract/storage.js";
import type { Plan } from "../kernel-ir/plan.js";
import type { Job, Timings } from "../kernel-ir/timings.js";
import { countHit, noteCompilation } from "../metrics/probes.js";
import type { JobTimes, ShaderCompilations } from "./protocol.js";

export function noteShaders(device: string, compilations: ShaderCompilations): void {
  for (const ms of compilations) {
    if (ms === null) countHit("kernel");
    else noteCompilation("kernel", device, ms);
  }
}

const jobsOfPlans = new WeakMap<Plan, readonly Job[]>();

/** For a run that has just ended. The GPU's clock is not the host's, so the jobs lie end to end. */
export function timingsOf(plan: Plan, inputs: readonly Storage[], times: JobTimes): Timings {
  const { method, ms } = times;
  const jobs = jobsOfPlans.get(plan) ?? times.steps.map((job) => job.map((i) => plan.steps[i]));
  jobsOfPlans.set(plan, jobs);
  let end = ms.reduce((time, own) => time - own, now());
  const laps = jobs.map((job, i) => ({ job, start: end, end: (end += ms[i]) }));
  const totals = new Map(jobs.map((job, i) => [job, { count: 1, ms: ms[i] }]));
  return { method, buffers: plan.buffers, inputs, totals, laps, hasAllLaps: true };
}
