/** Turns the steps of a plan into calls of compiled code. */
import { sizeOf } from "../abstract/shape.js";
import type { CheckStep, LoopStep, RoutineStep, Step } from "../kernel-ir/plan.js";
import { costOf } from "../kernel-ir/scalar.js";
import type { Entry } from "./code.js";
import type { Compiler } from "./compiler.js";
import { accessWord, packArguments } from "./emit/arguments.js";
import { scheduleRoutine } from "./routines/index.js";

/** Roughly the nanoseconds that one element spends in one simple instruction. */
const INSTRUCTION_COST = 0.05;
/** A load or a store that goes lane by lane is worth this many instructions. */
const SCATTERED_COST = 8;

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
}

export interface Launches {
  readonly list: readonly (Launch | CheckStep)[];
  /** The size of the one scratch buffer that the routines share. */
  readonly scratchBytes: number;
}

/** `scratch` is the number that the scratch buffer goes by. */
export function compileSteps(
  steps: readonly Step[],
  compiler: Compiler,
  scratch: number,
): Launches {
  let scratchBytes = 0;
  const list = steps.flatMap((step): (Launch | CheckStep)[] => {
    if (step.kind === "check") return [step];
    if (step.kind === "loop") return [loopLaunch(step, compiler)];
    const routine = routineLaunches(step, compiler, scratch);
    scratchBytes = Math.max(scratchBytes, routine.scratchBytes);
    return [...routine.list];
  });
  return { list, scratchBytes };
}

function loopLaunch(step: LoopStep, compiler: Compiler): Launch {
  const { kernel, sizes, operands } = step;
  const scattered = kernel.accesses.filter(({ stride }) => stride === "apart").length;
  const turnCost = INSTRUCTION_COST * (costOf(kernel.body) + 1 + SCATTERED_COST * scattered);
  const relocations = operands.flatMap(({ buffer }, i) =>
    buffer === null ? [] : [accessWord(kernel, i), buffer],
  );
  return {
    kind: "launch",
    entry: compiler.kernel(kernel),
    words: Int32Array.from(packArguments(step)),
    relocations: Int32Array.from(relocations),
    items: sizeOf(sizes.slice(0, kernel.rank)),
    itemCost: kernel.kind === "scatter" ? 0 : turnCost * sizeOf(sizes.slice(kernel.rank)),
  };
}

function routineLaunches(step: RoutineStep, compiler: Compiler, scratch: number): Launches {
  const { passes, scratchBytes } = scheduleRoutine(step.routine);
  const places = [...step.inputs, ...step.outputs, { buffer: scratch, byteOffset: 0 }];
  const list = passes
    .filter(({ items }) => items > 0)
    .map(({ entry, words, items, itemCost }): Launch => ({
      kind: "launch",
      entry: compiler.routine(entry),
      words: Int32Array.from([...places.map(({ byteOffset }) => byteOffset), ...words]),
      relocations: Int32Array.from(places.flatMap(({ buffer }, word) => [word, buffer])),
      items,
      itemCost,
    }));
  return { list, scratchBytes };
}
