/** Turns the steps of a plan into calls of compiled code. */
import { sizeOf } from "../abstract/shape.js";
import {
  type CheckStep,
  isCopy,
  type LoopStep,
  type RoutineStep,
  type Step,
} from "../kernel-ir/plan.js";
import { costOf } from "../kernel-ir/scalar.js";
import { type Touch, touchesOfLoop, touchesOfRoutine } from "./bands/rows.js";
import type { Entry } from "./code.js";
import type { Compiler } from "./compiler.js";
import { accessWord, packArguments } from "./emit/arguments.js";
import { scheduleRoutine, scheduleRows } from "./routines/index.js";
import type { Pass, StagedRoutine } from "./routines/schedule.js";

/** Roughly the nanoseconds that one element spends in one simple instruction. */
const INSTRUCTION_COST = 0.05;
/** A load or a store that goes lane by lane is worth this many instructions. */
const SCATTERED_COST = 8;
const ELEMENTS_A_TURN = 16;
/** In nanoseconds, from JavaScript and with the arguments copied. */
const CALL_COST = 60;
/** Packing a product's right factor costs as much as this many of its grains of rows. */
const PACKING_GRAINS = 2;
/** The same for bringing a packed one into the cache. */
const READING_GRAINS = 0.25;

export interface Launch {
  readonly kind: "launch";
  readonly entry: Entry;
  /** The arguments, with each pointer still relative to its buffer. */
  readonly words: Int32Array;
  /** Pairs of a word and the buffer whose address is added to it. */
  readonly relocations: Int32Array;
  readonly items: number;
  /** In nanoseconds. It is 0 where the items must be done in order. */
  readonly itemCost: number;
  /** Whether it only copies from its second buffer to its first. */
  readonly isCopy: boolean;
}

export interface RowLaunch extends Launch {
  /** Fewer items at a time take as long as this many. */
  readonly grain: number;
  /** The nanoseconds that each band adds. */
  readonly bandCost: number;
}

/** A step, compiled. */
export interface Task {
  /** What computes it alone. */
  readonly launches: readonly (Launch | CheckStep)[];
  readonly scratchBytes: number;
  readonly touches: readonly Touch[];
  /** What computes it in bands: the items are those of its footprints, and need no scratch. */
  readonly byRows?: RowLaunch;
}

/** `scratch` is the number that the scratch buffer goes by. */
export function compileStep(step: Step, compiler: Compiler, scratch: number): Task {
  if (step.kind === "loop") return loopTask(step, compiler);
  if (step.kind === "routine") return routineTask(step, compiler, scratch);
  const touches = [{ buffer: step.place.buffer, writes: false }];
  return { launches: [step], scratchBytes: 0, touches };
}

function loopTask(step: LoopStep, compiler: Compiler): Task {
  const { kernel, sizes, operands } = step;
  const scattered = kernel.accesses.filter(({ stride }) => stride === "apart").length;
  const turnCost = INSTRUCTION_COST * (costOf(kernel.body) + 1 + SCATTERED_COST * scattered);
  const relocations = operands.flatMap(({ buffer }, i) =>
    buffer === null ? [] : [accessWord(kernel, i), buffer],
  );
  const isOrdered = kernel.kind === "scatter";
  const launch: Launch = {
    kind: "launch",
    entry: compiler.kernel(kernel),
    words: Int32Array.from(packArguments(step)),
    relocations: Int32Array.from(relocations),
    items: sizeOf(sizes.slice(0, kernel.rank)),
    itemCost: isOrdered ? 0 : turnCost * sizeOf(sizes.slice(kernel.rank)),
    isCopy: isCopy(step),
  };
  const grain = kernel.kind === "reduce" && kernel.acrossLanes ? 1 : ELEMENTS_A_TURN;
  // Alone, a copy can be skipped.
  const byRows = isOrdered || launch.isCopy ? undefined : { ...launch, grain, bandCost: CALL_COST };
  return { launches: [launch], scratchBytes: 0, touches: touchesOfLoop(step), byRows };
}

function routineTask(step: RoutineStep, compiler: Compiler, scratch: number): Task {
  const { routine, inputs, outputs } = step;
  const { passes, scratchBytes } = scheduleRoutine(routine);
  const places = [...inputs, ...outputs, { buffer: scratch, byteOffset: 0 }];
  const launchOf = ({ entry, words, items, itemCost }: Pass): Launch => ({
    kind: "launch",
    entry: compiler.routine(entry),
    words: Int32Array.from([...places.map(({ byteOffset }) => byteOffset), ...words]),
    relocations: Int32Array.from(places.flatMap(({ buffer }, word) => [word, buffer])),
    items,
    itemCost,
    isCopy: false,
  });
  const launches = passes.filter(({ items }) => items > 0).map(launchOf);
  const byRows = scheduleRows(routine);
  const touches = touchesOfRoutine(step, byRows);
  // Through its scratch, a routine adds up in another order, and bands must change no result.
  if (!byRows || scratchBytes > 0) return { launches, scratchBytes, touches };
  const { rows, grain, packing } = byRows;
  const isPacked = (routine as StagedRoutine).stage === "packed";
  const grains = packing ? PACKING_GRAINS : isPacked ? READING_GRAINS : 0;
  const bandCost = CALL_COST + grains * grain * rows.itemCost;
  return {
    launches,
    scratchBytes,
    touches,
    byRows: { ...launchOf(rows), grain, bandCost },
  };
}
