/** Schedules `native/emscripten/random.cc`. */
import { byteWidth } from "../../abstract/dtype.js";
import type { RandomRoutine } from "../../kernel-ir/routine.js";
import type { Schedule } from "./schedule.js";

const BLOCK_BYTES = 16;
const ITEM_BLOCKS = 256;
const BLOCK_COSTS = { bits: 5, normal: 25, truncated: 50 };

export function scheduleRandom({ draws, dtype, count }: RandomRoutine): Schedule {
  const bytes = count * byteWidth(dtype);
  // Wider bits are only pairs of words.
  const [entry, elements] = draws === "bits" ? ["uint32", bytes / 4] : [dtype, count];
  const pass = {
    entry: `random_${draws}_${entry}`,
    words: [elements, ITEM_BLOCKS],
    items: Math.ceil(bytes / (ITEM_BLOCKS * BLOCK_BYTES)),
    itemCost: ITEM_BLOCKS * BLOCK_COSTS[draws],
  };
  return { scratchBytes: 0, passes: [pass] };
}
