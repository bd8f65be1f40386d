/** Schedules `native/emscripten/suppression.cc`. */
import type { SuppressionRoutine } from "../../kernel-ir/routine.js";
import type { Schedule } from "./schedule.js";

const GROUP_BYTES = 64;
const CANDIDATE_BYTES = 12;

export function scheduleSuppression({ boxes, limit }: SuppressionRoutine): Schedule {
  const groups = Math.ceil(Math.min(boxes, limit) / 4);
  const pass = {
    entry: "suppression_float32",
    words: [boxes, limit, groups * GROUP_BYTES],
    items: 1,
    itemCost: boxes * (20 + groups),
  };
  return { scratchBytes: groups * GROUP_BYTES + boxes * CANDIDATE_BYTES, passes: [pass] };
}
