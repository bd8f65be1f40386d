/** Turns a routine into calls of the C++ in `native/emscripten/`. */
import type { Routine } from "../../kernel-ir/routine.js";
import { scheduleDepthwise, schedulePool } from "./channelwise.js";
import { scheduleConvolution } from "./convolution.js";
import { scheduleMatMul } from "./matmul.js";
import { scheduleRandom } from "./random.js";
import { scheduleScan, scheduleSort } from "./rows.js";
import type { Schedule } from "./schedule.js";
import { scheduleSuppression } from "./suppression.js";

/** The schedule does not depend on the thread count, and so neither do the results. */
export function scheduleRoutine(routine: Routine): Schedule {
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
