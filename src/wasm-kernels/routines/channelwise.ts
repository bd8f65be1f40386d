/** Schedules `native/emscripten/depthwise.cc` and `pooling.cc`. */
import { byteWidth } from "../../abstract/dtype.js";
import type { DepthwiseRoutine, PoolRoutine, WindowAxis } from "../../kernel-ir/routine.js";
import type { RowSchedule, Schedule } from "./schedule.js";
import { type Method, scheduleProducts } from "./tiling.js";
import { axisWords, coveringSteps } from "./window.js";

/** In nanoseconds, for each vector of channels. */
const COST_OF_A_TAP = 0.5;
const COST_OF_A_RESULT = 1;
const COST_OF_A_SLIDING_TAP = 0.35;

/** By the size of the filter. */
const MOST_SLIDING_STRIDES: Partial<Record<number, number>> = { 3: 2, 5: 2, 7: 1 };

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
    const backward = computes === "inputGradient";
    return scheduleSliding(routine, backward) ?? scheduleSweep(routine, "depthwise", backward);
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

/** Null unless `native/emscripten/depthwise-sliding.cc` has a kernel for the filter. */
function scheduleSliding(routine: DepthwiseRoutine, backward: boolean): Schedule | null {
  const { dtype, batch, channels } = routine;
  const [y, x] = [routine.y, routine.x].map((axis) => (backward ? reversed(axis) : axis));
  const slides =
    dtype === "float32" &&
    channels % 4 === 0 &&
    x.size === y.size &&
    x.stride <= (MOST_SLIDING_STRIDES[x.size] ?? 0) &&
    [y, x].every((axis) => axis.dilation === 1 && axis.padding >= 0 && axis.output > 0) &&
    (!backward || y.stride * x.stride === 1);
  if (!slides) return null;
  const taps = y.size * x.size;
  const pass = {
    entry: "depthwise_sliding_float32",
    words: [channels, ...(backward ? [taps - 1, -1] : [0, 1]), ...axisWords(y), ...axisWords(x)],
    items: batch * y.output,
    itemCost: ((x.output * channels) / 4) * taps * COST_OF_A_SLIDING_TAP,
  };
  return { scratchBytes: 0, passes: batch > 0 ? [pass] : [] };
}

/** With stride 1, the window that gives the input's gradient when its taps are taken in reverse. */
function reversed(axis: WindowAxis): WindowAxis {
  const { input, output, size, padding } = axis;
  return { ...axis, input: output, output: input, padding: size - 1 - padding };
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
