/** One engine with one workload, in a process of its own. It answers each of its parent's requests. */
import { mapValues, withValues } from "./data.js";
import { memoryParts, peakBytes } from "./memory.js";
import { serve } from "./serve.js";
import { timeOnce, timeRepeatedly } from "./timing.js";
import { WORKLOADS } from "./workloads.js";

const settings = JSON.parse(process.argv[2]);
let engine, workload, idleBytes, idleParts, call, result;

const callOnce = async () => void (result = await call());

serve({
  async load() {
    const chosen = WORKLOADS.find(({ name }) => name === settings.workload);
    engine = await import(`./engines/${settings.file}`);
    workload = withValues(chosen, settings);
    if (engine.prepare) workload = await engine.prepare(workload, settings);
    // Only on request, since reading them takes memory too.
    idleParts = settings.splitsMemory ? memoryParts() : {};
    idleBytes = process.memoryUsage().rss;
  },
  /** The first call counts all that follows `import`: start-up, compilation and one run. */
  first: () =>
    timeOnce(async () => {
      await engine.start(settings);
      call = await engine.compile(workload, settings);
      await callOnce();
    }),
  call: callOnce,
  round: () => timeRepeatedly(callOnce),
  result: () => result,
  memory: () => peakBytes() - idleBytes,
  memoryParts: () => {
    const parts = memoryParts();
    return mapValues(idleParts, (idle, name) => parts[name] - idle);
  },
});
