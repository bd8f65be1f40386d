/** The settings of all the devices, in one place. */
import { describeValue, invalid } from "./abstract/errors.js";
import { api } from "./abstract/public.js";
import { setStopAtNaN } from "./debugging/nan/index.js";
import { checkPasses, setPasses } from "./lowering/pass-registry.js";
import { verifyBuiltIns } from "./lowering/switches.js";
import { limitCallsInFlight } from "./runtime/call-queue.js";
import { checkPolicy, type DevicePolicy, setPolicy } from "./runtime/placement.js";
import { setRunEagerly } from "./tracing/eager-call.js";
import { machine } from "./wasm-kernels/device.js";
import { hasWideSimd, setWideSimd } from "./wasm-kernels/features.js";
import { MAX_HEAP_BYTES } from "./wasm-kernels/heap.js";
import { limitGpuMemory } from "./webgpu/adapters.js";

const MAX_THREADS = 256;
const MIN_MEMORY_BYTES = 2 ** 24;
const SWITCHES = ["wideSimd", "verifyPasses", "runEagerly", "stopAtNaN"] as const;

export interface Configuration {
  /** How many threads compute, the calling one included. The default is one a core, up to 16. */
  threads: number;
  /** How much of the WASM heap tensors may take. The default is 4 GiB, which is also the most. */
  maxHeapBytes: number;
  /**
   * Lets V8 pair 128-bit operations into 256-bit ones, through an experimental flag of the whole
   * process. Set it before the first op. Where the engine lacks it, it warns and stays false.
   */
  wideSimd: boolean;
  /** How much of each GPU's memory tensors may take. The default is Infinity: all that it gives. */
  maxGpuBytes: number;
  /** What happens when an input is copied between devices, or an op must run on the CPU. */
  devicePolicy: DevicePolicy;
  /** How many `async()` calls may be unfinished. One more is refused. The default is Infinity. */
  maxCallsInFlight: number;
  /**
   * Turns the compiler's passes off or on by name, as in `{ fusion: false }`. Beside the registered
   * ones they are `inlining`, `pruning`, `folding`, `merging`, `fusion` and `loopFusion`.
   */
  passes: Record<string, boolean>;
  /** Checks the graph after each built-in pass too. It is always checked after a registered one. */
  verifyPasses: boolean;
  /** Makes traced functions run their JavaScript on every call, op by op, for a debugger. */
  runEagerly: boolean;
  /** Makes the first op that gives a NaN throw, with its line and its inputs. It is slow. */
  stopAtNaN: boolean;
}

function checkRange(name: string, value: number | undefined, low: number, high: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= low && value <= high)) return;
  throw invalid(`${name} must be an integer from ${low} to ${high}, not ${describeValue(value)}.`);
}

function checkSwitch(name: string, value: unknown): void {
  if (value === undefined || typeof value === "boolean") return;
  throw invalid(`${name} must be true or false, not ${describeValue(value)}.`);
}

/** Changes the settings that are given, at any time, and returns all of them. */
export const configure = api(
  "configure",
  "{ threads, maxHeapBytes, wideSimd, maxGpuBytes, devicePolicy, maxCallsInFlight, passes, verifyPasses, runEagerly, stopAtNaN }",
  (settings: Partial<Configuration> = {}): Configuration => {
    const { threads, maxHeapBytes, wideSimd, maxGpuBytes, devicePolicy, maxCallsInFlight } =
      settings;
    checkRange("threads", threads, 1, MAX_THREADS);
    checkRange("maxHeapBytes", maxHeapBytes, MIN_MEMORY_BYTES, MAX_HEAP_BYTES);
    if (maxGpuBytes !== Infinity)
      checkRange("maxGpuBytes", maxGpuBytes, MIN_MEMORY_BYTES, Infinity);
    if (maxCallsInFlight !== Infinity)
      checkRange("maxCallsInFlight", maxCallsInFlight, 1, Infinity);
    checkPolicy(devicePolicy);
    checkPasses(settings.passes);
    for (const name of SWITCHES) checkSwitch(name, settings[name]);
    if (wideSimd !== undefined) setWideSimd(wideSimd);
    const { pool, heap } = machine();
    pool.threads = threads ?? pool.threads;
    heap.limit = maxHeapBytes ?? heap.limit;
    return {
      threads: pool.threads,
      maxHeapBytes: heap.limit,
      wideSimd: hasWideSimd(),
      maxGpuBytes: limitGpuMemory(maxGpuBytes),
      devicePolicy: setPolicy(devicePolicy),
      maxCallsInFlight: limitCallsInFlight(maxCallsInFlight),
      passes: setPasses(settings.passes),
      verifyPasses: verifyBuiltIns(settings.verifyPasses),
      runEagerly: setRunEagerly(settings.runEagerly),
      stopAtNaN: setStopAtNaN(settings.stopAtNaN),
    };
  },
);
