/** Compiles a plan for the CPU: its steps become launches, and those that share rows, band jobs. */
import type { CheckStep, Plan } from "../kernel-ir/plan.js";
import type { Job } from "../kernel-ir/timings.js";
import { placeByLifetime } from "../lowering/buffer-reuse.js";
import { groupTasks } from "./bands/groups.js";
import { bandJob } from "./bands/job.js";
import type { Compiler } from "./compiler.js";
import { compileStep, type Launch } from "./launches.js";

/** All that a run needs. The scratch buffer goes by the number after the last of `buffers`. */
export interface Program extends Omit<Plan, "steps"> {
  readonly launches: readonly (Launch | CheckStep)[];
  /** For each launch, the steps that it is all or a pass of. */
  readonly jobs: readonly Job[];
  /** The scratch buffer holds this, and at other times `roomBytes` for each thread. */
  readonly scratchBytes: number;
  readonly roomBytes: number;
  /** The temporaries that lie in those rooms, a band at a time. */
  readonly inRooms: ReadonlySet<number>;
}

/** Any number of threads can run the program, to the same results. It suits `threads` best. */
export function compilePlan(
  plan: Plan,
  compiler: Compiler,
  threads: number,
  placeInRoom = placeByLifetime,
): Program {
  const { buffers, results } = plan;
  const scratch = buffers.length;
  const tasks = plan.steps.map((step) => compileStep(step, compiler, scratch));
  const groups = groupTasks(tasks, buffers, threads);

  const uses = groups.map((group) => group.tasks.flatMap(({ touches }) => touches));
  const users = buffers.map(() => new Set<number>());
  uses.forEach((touches, time) => touches.forEach(({ buffer }) => users[buffer].add(time)));
  const inRooms = new Set<number>();
  const launches: (Launch | CheckStep)[] = [];
  const jobs: Job[] = [];
  const stepOf = new Map(tasks.map((task, i) => [task, plan.steps[i]]));
  let [scratchBytes, roomBytes] = [0, 0];
  for (const { tasks, job } of groups) {
    const steps = tasks.map((task) => stepOf.get(task)!);
    if (job === undefined) {
      launches.push(...tasks[0].launches);
      jobs.push(...tasks[0].launches.map(() => steps));
      scratchBytes = Math.max(scratchBytes, tasks[0].scratchBytes);
      continue;
    }
    const own = [...job.passed].filter(
      ([buffer]) => buffers[buffer].kind === "temporary" && users[buffer].size === 1,
    );
    for (const [buffer] of own) inRooms.add(buffer);
    const compiled = bandJob(tasks, job, new Map(own), { compiler, scratch, placeInRoom });
    launches.push(compiled.launch);
    jobs.push(steps);
    roomBytes = Math.max(roomBytes, compiled.roomBytes);
  }
  const program = {
    buffers,
    arenaBytes: plan.arenaBytes,
    results,
    launches,
    jobs,
    scratchBytes,
    roomBytes,
    inRooms,
  };
  if (groups.every((group, i) => !group.job && group.tasks[0] === tasks[i])) return program;

  // The members of a job run at one time, and so their buffers can no longer share memory.
  const { offsets, size } = placeByLifetime(
    uses.map((touches) => touches.map(({ buffer }) => buffer)),
    (index) => {
      const buffer = buffers[index];
      return buffer.kind === "temporary" && !inRooms.has(index) ? buffer.bytes : undefined;
    },
  );
  const moved = buffers.map((buffer, index) =>
    buffer.kind === "temporary" ? { ...buffer, offset: offsets.get(index) ?? 0 } : buffer,
  );
  return { ...program, buffers: moved, arenaBytes: size };
}
