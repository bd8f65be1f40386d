/** Turns a routine into calls of the C++ in `native/emscripten/`. */
import type { Routine } from "../../kernel-ir/routine.js";
import { scheduleDepthwise, scheduleDepthwiseRows, schedulePool } from "./channelwise.js";
import { scheduleConvolution, scheduleConvolutionRows } from "./convolution.js";
import { scheduleMatMul, scheduleMatMulRows } from "./matmul.js";
import { scheduleRandom } from "./random.js";
import { scheduleScan, scheduleSort } from "./rows.js";
import type { RowSchedule, Schedule, StagedRoutine } from "./schedule.js";
import { scheduleSuppression } from "./suppression.js";
import { fromPacked } from "./tiling.js";

/** The schedule does not depend on the thread count, and so neither do the results. */
export function scheduleRoutine(routine: StagedRoutine): Schedule {
  const schedule = scheduleWhole(routine);
  if (routine.stage === undefined) return schedule;
  if (routine.stage === "pack") return { scratchBytes: 0, passes: [schedule.packing!.pass] };
  return { scratchBytes: schedule.scratchBytes, passes: schedule.passes.map(fromPacked) };
}

/** Null for a routine that cannot run band by band. */
export function scheduleRows(routine: StagedRoutine): RowSchedule | null {
  const schedule = routine.stage === "pack" ? null : scheduleWholeRows(routine);
  if (schedule === null || routine.stage === undefined) return schedule;
  return { ...schedule, rows: fromPacked(schedule.rows), packing: undefined };
}

function scheduleWhole(routine: Routine): Schedule {
  switch (routine.name) {
    case "matmul":
      return scheduleMatMul(routine);
    case "scan":
      return scheduleScan(routine);
    case "sort":
      return scheduleSort(routine);
    case "convolution":
      return scheduleConvolution(routine);
    case "depthwise":
      return scheduleDepthwise(routine);
    case "pool":
      return schedulePool(routine);
    case "random":
      return scheduleRandom(routine);
    case "suppression":
      return scheduleSuppression(routine);
  }
}

function scheduleWholeRows(routine: Routine): RowSchedule | null {
  switch (routine.name) {
    case "matmul":
      return scheduleMatMulRows(routine);
    case "convolution":
      return scheduleConvolutionRows(routine);
    case "depthwise":
      return scheduleDepthwiseRows(routine);
    default:
      return null;
  }
}
