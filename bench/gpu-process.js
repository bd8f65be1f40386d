/** One engine with one workload on the GPU, in a process of its own: see engine-process.js. */
import { withValues } from "./data.js";
import { gpuWorkloads } from "./gpu-workloads.js";
import { serve } from "./serve.js";
import { timeOnce, timeRepeatedly } from "./timing.js";

/** Calls are timed in bursts, so that the wait for a result, which is the driver's, counts little. */
const BURST = 8;

const settings = JSON.parse(process.argv[2]);
let engine, workload, call, result;

/** The peers expect a browser's globals. They get the Dawn that tracefn uses. */
async function provideWebGpu() {
  if (globalThis.navigator?.gpu) return;
  const { create, globals } = await import("webgpu");
  Object.assign(globalThis, globals);
  Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]), userAgent: "" } });
}

serve({
  async load() {
    if (settings.from) await provideWebGpu();
    engine = await import(`./engines/${settings.file}`);
    const chosen = gpuWorkloads(settings.isSoftware).find(({ name }) => name === settings.workload);
    workload = withValues(chosen, settings);
    if (engine.prepare) workload = await engine.prepare(workload, settings);
  },
  first: () =>
    timeOnce(async () => {
      await engine.start(settings);
      call = engine.compileResident(workload, settings);
      result = await call({ isWhole: true });
    }),
  call: async () => void (result = await call({ isWhole: true })),
  async round() {
    const burst = () => Promise.all(Array.from({ length: BURST }, () => call({ isWhole: false })));
    return (await timeRepeatedly(burst)) / BURST;
  },
  result: () => result,
});
