/** Schedules `native/emscripten/scan.cc` and `sort.cc`, which both work along one axis. */
import { byteWidth } from "../../abstract/dtype.js";
import type { ScanRoutine, SortRoutine } from "../../kernel-ir/routine.js";
import type { Schedule } from "./schedule.js";

const MOST_SCAN_COLUMNS = 1024;
/** Whole cache lines, so that two threads seldom write to the same one. */
const LEAST_SCAN_COLUMNS = 128;
const SORT_STACK_BYTES = 512 * 1024;
/** A heap wins while it takes in so few of the elements that most cost one comparison. */
const LEAST_ELEMENTS_PER_SELECTED = 12;

export function scheduleScan(routine: ScanRoutine): Schedule {
  const { dtype, outer, length, inner, combiner, exclusive, reverse } = routine;
  if (outer * length * inner === 0) return { scratchBytes: 0, passes: [] };
  const columns = Math.min(inner, outer * inner >= 8192 ? MOST_SCAN_COLUMNS : LEAST_SCAN_COLUMNS);
  const flags = [combiner === "mul", exclusive, reverse].map(Number);
  const pass = {
    entry: `scan_${dtype}`,
    words: [length, inner, columns, ...flags],
    items: outer * Math.ceil(inner / columns),
    itemCost: 10 + length * (1 + columns / 4),
  };
  return { scratchBytes: 0, passes: [pass] };
}

export function scheduleSort({ dtype, rows, length, k, descending }: SortRoutine): Schedule {
  if (rows * k === 0) return { scratchBytes: 0, passes: [] };
  const selects = k <= 2 || k * LEAST_ELEMENTS_PER_SELECTED <= length;
  const entryBytes = 2 * byteWidth(dtype);
  const workBytes = (selects ? k : 2 * length) * entryBytes;
  const rowScratch = workBytes > SORT_STACK_BYTES ? workBytes : 0;
  const pass = {
    entry: `sort_${dtype}`,
    words: [length, k, Number(descending), Number(selects), rowScratch],
    items: rows,
    itemCost: selects ? 2 * length + 100 * k : 2 * entryBytes * length,
  };
  return { scratchBytes: rows * rowScratch, passes: [pass] };
}
