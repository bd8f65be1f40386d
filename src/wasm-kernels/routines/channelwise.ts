/** Schedules `native/emscripten/depthwise.cc` and `pooling.cc`. */
import { byteWidth } from "../../abstract/dtype.js";
import type { DepthwiseRoutine, PoolRoutine, WindowAxis } from "../../kernel-ir/routine.js";
import type { RowSchedule, Schedule } from "./schedule.js";
import { type Method, scheduleProducts } from "./tiling.js";
import { axisWords, coveringSteps } from "./window.js";

/** In nanoseconds, for each vector of channels. */
const COST_OF_A_TAP = 0.5;
const COST_OF_A_RESULT = 1;

const POOL_ENTRIES: Record<PoolRoutine["computes"], [entry: string, backward: boolean]> = {
  sum: ["sum_pool", false],
  sumGradient: ["sum_pool", true],
  max: ["max_pool", false],
  winners: ["max_pool_winners", false],
  maxGradient: ["max_pool_gradient", true],
};

export function schedulePool(routine: PoolRoutine): Schedule {
  return scheduleSweep(routine, ...POOL_ENTRIES[routine.computes]);
}

export function scheduleDepthwise(routine: DepthwiseRoutine): Schedule {
  const { computes, dtype, batch, y, x, channels } = routine;
  if (computes !== "filterGradient") {
    return scheduleSweep(routine, "depthwise", computes === "inputGradient");
  }
  const method: Method = {
    entry: "depthwise_filter_gradient",
    largest: { rows: 64, columns: 128, depth: 256 },
    cuts: [
      ["depth", 8],
      ["columns", 32],
    ],
    cost: (x.output * COST_OF_A_TAP) / 4,
  };
  const [rows, depth] = [y.size * x.size, batch * y.output];
  const words = [...axisWords(y), ...axisWords(x)];
  return scheduleProducts({ dtype, batches: 1, rows, columns: channels, depth }, method, words);
}

/** The items of a forward sweep are rows already. */
export function scheduleDepthwiseRows(routine: DepthwiseRoutine): RowSchedule | null {
  if (routine.computes !== "output") return null;
  const [rows] = scheduleDepthwise(routine).passes;
  const rowLength = routine.x.output * routine.channels;
  return rows ? { scratchBytes: 0, passes: [], rows, rowLength, grain: 1 } : null;
}

function scheduleSweep(
  { dtype, batch, y, x, channels }: DepthwiseRoutine | PoolRoutine,
  entry: string,
  backward: boolean,
): Schedule {
  const sweepWords = (axis: WindowAxis): number[] => {
    const { outputs, taps } = coveringSteps(axis);
    return [...axisWords(axis), ...(backward ? [outputs, -taps] : [axis.dilation, 1])];
  };
  const [height, width] = backward ? [y.input, x.input] : [y.output, x.output];
  const taps = (y.size * x.size) / (backward ? y.stride * x.stride : 1);
  const vectors = width * Math.ceil((channels * byteWidth(dtype)) / 16);
  const pass = {
    entry: `${entry}_${dtype}`,
    words: [Number(backward), channels, ...sweepWords(y), ...sweepWords(x)],
    items: batch * height,
    itemCost: vectors * (COST_OF_A_RESULT + taps * COST_OF_A_TAP),
  };
  return { scratchBytes: 0, passes: pass.items > 0 ? [pass] : [] };
}
