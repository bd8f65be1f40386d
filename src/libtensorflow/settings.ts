/** The options of TensorFlow's runtime. */
import { describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import type { Draft } from "../proto/schema.js";
import type { CApi } from "./c-api.js";
import type { ConfigProto } from "./messages.js";

export interface TensorFlowConfiguration {
  /** How many threads share one op. The default, 0, is one a core. */
  intraOpThreads: number;
  /** How many ops run at once. The default, 0, is one a core. */
  interOpThreads: number;
  /** As how many devices the processor appears. The default is 1. */
  cpuDevices: number;
  /** Whether a GPU's memory is taken as it is needed, the default, rather than all at once. */
  gpuMemoryGrowth: boolean;
  /** Whether an op without a kernel for its device may run on another. The default is true. */
  softPlacement: boolean;
  /** Whether XLA compiles the parts of every function that it can. The default is false. */
  autoClustering: boolean;
  /** The fewest ops that `autoClustering` compiles together. The default is 4. */
  minClusterSize: number;
  /** Whether TensorFlow and XLA compute once what follows from constants. The default is true. */
  constantFolding: boolean;
}

const settings: TensorFlowConfiguration = {
  intraOpThreads: 0,
  interOpThreads: 0,
  cpuDevices: 1,
  gpuMemoryGrowth: true,
  softPlacement: true,
  autoClustering: false,
  minClusterSize: 4,
  constantFolding: true,
};

const MAX_COUNT = 1024;
const [NO_OPTIMIZATION, DEFAULT_OPTIMIZATION] = [-1, 0];

let isFixed = false;

function check(name: keyof TensorFlowConfiguration, value: unknown): void {
  const least = name.endsWith("Threads") ? 0 : 1;
  const isCount = Number.isInteger(value) && Number(value) >= least && Number(value) <= MAX_COUNT;
  const isFlag = typeof settings[name] === "boolean";
  if (isFlag ? typeof value !== "boolean" : !isCount) {
    const expected = isFlag ? "true or false" : `an integer from ${least} to ${MAX_COUNT}`;
    throw invalid(`${name} must be ${expected}, not ${describeValue(value)}.`);
  }
  if (!isFixed || value === settings[name]) return;
  throw new TraceFnError(
    "FAILED_PRECONDITION",
    `TensorFlow has started, so ${name} can no longer change. ` +
      "Set it before listDevices() and before the first use of one of its devices.",
  );
}

/** Changes the settings that are given, before TensorFlow's first use, and returns all of them. */
export const configureTensorFlow = api(
  "configureTensorFlow",
  "{ intraOpThreads, interOpThreads, cpuDevices, gpuMemoryGrowth, softPlacement, autoClustering, minClusterSize, constantFolding }",
  (changes: Partial<TensorFlowConfiguration> = {}): TensorFlowConfiguration => {
    const given = Object.entries(changes).filter(([, value]) => value !== undefined);
    for (const [name, value] of given) check(name as keyof TensorFlowConfiguration, value);
    return { ...Object.assign(settings, Object.fromEntries(given)) };
  },
);

/** Applies those settings that hold for the whole process, and gives the others. */
export function applySettings(c: CApi): Draft<ConfigProto> {
  isFixed = true;
  if (settings.autoClustering) {
    c.TF_SetXlaAutoJitMode("1");
    c.TF_SetTfXlaCpuGlobalJit(true);
    c.TF_SetXlaMinClusterSize(settings.minClusterSize);
  }
  if (!settings.constantFolding) c.TF_SetXlaConstantFoldingDisabled(true);
  const opt_level = settings.constantFolding ? DEFAULT_OPTIMIZATION : NO_OPTIMIZATION;
  return {
    device_count: { CPU: settings.cpuDevices },
    intra_op_parallelism_threads: settings.intraOpThreads,
    inter_op_parallelism_threads: settings.interOpThreads,
    gpu_options: { allow_growth: settings.gpuMemoryGrowth },
    allow_soft_placement: settings.softPlacement,
    graph_options: { optimizer_options: { opt_level } },
  };
}
