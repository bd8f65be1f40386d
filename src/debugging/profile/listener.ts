/** Hears what the library does, and tells the profiles on whose behalf it does so. */
import { AsyncLocalStorage } from "node:async_hooks";
import { now } from "../../abstract/clock.js";
import { here } from "../../abstract/source-position.js";
import { wantEveryLine } from "../../abstract/user-calls.js";
import { type Executable, nameOfStep } from "../../kernel-ir/plan.js";
import { type Job, type Timings, withTimingsListener } from "../../kernel-ir/timings.js";
import { type Profiler, setProfiler } from "../../metrics/probes.js";
import { type KernelWatcher, setKernelWatcher } from "../../runtime/watchers.js";
import type { Node } from "../../tracing/graph.js";
import type { KernelName, KernelRuns, Recorder } from "./recorder.js";
import { bytesOfTensors, type Traffic, trafficOf } from "./traffic.js";

/** The profiles around the running code. A server's other requests belong to none of them. */
const scopes = new AsyncLocalStorage<readonly Recorder[]>();
let openCount = 0;
/** For each phase that is under way, the time of those within it. */
const innerMs: number[] = [];

/** Undefined if no profile listens now. One that has ended by the time of the news is not told. */
function audience(): ((tell: (recorder: Recorder) => void) => void) | undefined {
  const recorders = scopes.getStore();
  if (!recorders?.some(({ isOpen }) => isOpen)) return undefined;
  return (tell) => recorders.filter(({ isOpen }) => isOpen).forEach(tell);
}

const profiler: Profiler = {
  during(phase, name, action) {
    const tell = audience();
    if (tell === undefined) return action();
    const start = now();
    innerMs.push(0);
    try {
      return action();
    } finally {
      const end = now();
      const ownMs = end - start - innerMs.pop()!;
      if (innerMs.length > 0) innerMs[innerMs.length - 1] += end - start;
      tell((recorder) => recorder.addPhase(phase, name, start, end, ownMs));
    }
  },

  forCall() {
    const tell = audience();
    return tell && ((call) => tell((recorder) => recorder.addCall(call)));
  },
};

/** An eager op's node serves every line, so the line is the one that runs now. */
function originOf(
  nodes: readonly Pick<Node, "op" | "position">[],
  line: string | undefined,
): Pick<KernelName, "ops" | "locations"> {
  return {
    ops: [...new Set(nodes.map(({ op }) => op.name))],
    locations: [...new Set(nodes.flatMap(({ position = line }) => position ?? []))],
  };
}

const traffics = new WeakMap<Job, Traffic>();

function runsOf(
  timings: Timings,
  nodes: readonly Node[],
  run: { device: string; line: string | undefined; isAsync: boolean },
): KernelRuns[] {
  const { method, totals, hasAllLaps } = timings;
  const laps = new Map(Array.from(totals.keys(), (job) => [job, [] as Timings["laps"][0][]]));
  for (const lap of timings.laps) laps.get(lap.job)!.push(lap);
  return Array.from(totals, ([job, { count, ms }]) => {
    if (!traffics.has(job))
      trafficOf(timings).forEach((traffic, key) => traffics.set(key, traffic));
    const { bytesRead, bytesWritten } = traffics.get(job)!;
    const places = job.flatMap((step) => step.nodes ?? []).sort((a, b) => a - b);
    const origin = originOf(
      places.map((place) => nodes[place]),
      run.line,
    );
    return {
      name: { steps: job.map(nameOfStep), ...origin, device: run.device, timedBy: method },
      totals: {
        count,
        totalMs: ms,
        bytesRead: count * bytesRead,
        bytesWritten: count * bytesWritten,
      },
      laps: laps.get(job)!,
      hasAllLaps,
      isAsync: run.isAsync,
    };
  });
}

/** The kernels that fold constants are part of lowering. */
function kernelAudience(): ReturnType<typeof audience> {
  return innerMs.length === 0 ? audience() : undefined;
}

const watcher: KernelWatcher = {
  plan(executable, nodes, device): Executable {
    const tell = kernelAudience();
    if (tell === undefined) return executable;
    const line = nodes.every(({ position }) => position) ? undefined : here();
    const timed = <T>(isAsync: boolean, action: () => T): T =>
      withTimingsListener((timings) => {
        for (const runs of runsOf(timings, nodes, { device, line, isAsync })) {
          tell((recorder) => recorder.addKernel(runs));
        }
      }, action);
    return {
      run: (inputs) => timed(false, () => executable.run(inputs)),
      repeat: (inputs, wiring) => timed(false, () => executable.repeat!(inputs, wiring)),
      start: (inputs, wiring) => timed(true, () => executable.start!(inputs, wiring)),
    };
  },

  whole({ step, nodes, device, inputs, isAsync }) {
    const tell = kernelAudience();
    if (tell === undefined) return undefined;
    const name = {
      steps: [step],
      ...originOf(
        nodes.filter(({ op }) => op.name !== "Const"),
        here(),
      ),
      device,
      timedBy: "clock",
    } as const;
    const [bytesRead, start] = [bytesOfTensors(inputs), now()];
    return (results) => {
      const end = now();
      const totals = {
        count: 1,
        totalMs: end - start,
        bytesRead,
        bytesWritten: bytesOfTensors(results),
      };
      const runs = { name, totals, laps: [{ start, end }], hasAllLaps: true, isAsync };
      tell((recorder) => recorder.addKernel(runs));
    };
  },
};

/** Runs `action`, and tells `recorder` of all that it causes until `stopListening`. */
export function listen<T>(recorder: Recorder, action: () => T): T {
  openCount++;
  wantEveryLine(true);
  setProfiler(profiler);
  setKernelWatcher(watcher);
  const outer = scopes.getStore()?.filter(({ isOpen }) => isOpen) ?? [];
  return scopes.run([...outer, recorder], action);
}

export function stopListening(recorder: Recorder): void {
  recorder.isOpen = false;
  wantEveryLine(false);
  if (--openCount > 0) return;
  setProfiler(undefined);
  setKernelWatcher(undefined);
  // While it is enabled, every promise of the process is a little slower.
  scopes.disable();
}
