/**
 * Finds consecutive steps that keep to the rows of a reduction, as those of a softmax or a layer norm
 * do. One shader takes each row through them all, and so reads it from memory once.
 */
import { sizeOf } from "../../abstract/shape.js";
import { isContiguous } from "../../kernel-ir/layout.js";
import { buffersOf, type LoopStep, type Step } from "../../kernel-ir/plan.js";
import { nodesOf } from "../../kernel-ir/scalar.js";
import type { Adapter } from "./dispatch.js";
import { turnsIn } from "./nest.js";

/** Bounds the time to compile, and the workgroup memory in which reductions merge. */
const MAX_STEPS = 8;

export interface RowGroup {
  /** The last loop of each runs along the row, or has one turn. The others number the rows. */
  readonly steps: readonly LoopStep[];
  /** Whether a buffer is needed after the group. */
  readonly isKept: (buffer: number) => boolean;
}

/** The steps from `first` on that form a group, in its form. Fewer than two are no gain. */
export function stepsByRows(all: readonly Step[], first: number, { limits }: Adapter): LoopStep[] {
  const candidates = all.slice(first, first + MAX_STEPS);
  const leader = candidates.slice(0, 2).find(reducesRows);
  if (leader === undefined) return [];
  const [rows, length] = [sizeOf(leader.sizes.slice(0, -1)), leader.sizes.at(-1)!];
  const steps: LoopStep[] = [];
  for (const candidate of candidates) {
    const step = candidate.kind === "loop" ? byRows(candidate, rows, length) : undefined;
    if (step === undefined || turnsIn(step.kernel.body) > 1) break;
    const joined = [...steps, step];
    const buffers = new Set(joined.flatMap(buffersOf));
    if (buffers.size > limits.maxStorageBuffersPerShaderStage || !keepsApart(joined)) break;
    steps.push(step);
  }
  return steps;
}

function reducesRows(step: Step): step is LoopStep {
  if (step.kind !== "loop" || step.kernel.kind !== "reduce") return false;
  return step.kernel.acrossLanes && step.sizes.at(-1)! > 1 && sizeOf(step.sizes) > 0;
}

/** The step with a last loop of `length` turns, or for a map of one value a row, of one. */
function byRows(step: LoopStep, rows: number, length: number): LoopStep | undefined {
  const { kernel, sizes } = step;
  const [turns, last] = [sizeOf(sizes), sizes.at(-1)!];
  if (kernel.kind !== "map") {
    return reducesRows(step) && turns === rows * length && last === length ? step : undefined;
  }
  const inner = turns === rows ? 1 : length;
  if (turns !== rows * inner || last % inner !== 0) return undefined;
  if (last === length && inner === length && sizes.length > 1) return step;
  const operands = step.operands.map(({ strides, ...operand }) => {
    const stride = strides.at(-1)!;
    const split = [stride * inner, inner === 1 ? 0 : stride];
    return { ...operand, strides: [...strides.slice(0, -1), ...split] };
  });
  return { ...step, sizes: [...sizes.slice(0, -1), last / inner, inner], operands };
}

/** One use of a buffer. Two with the same `pattern` meet the same element on the same turn. */
interface Touch {
  readonly buffer: number | null;
  readonly writes: boolean;
  /** Absent unless it runs in order through an element for each turn, or one for each row. */
  readonly pattern?: string;
  readonly isOfRow: boolean;
}

/** Whether no invocation would depend on what another one stores. */
function keepsApart(steps: readonly LoopStep[]): boolean {
  const touches = steps.flatMap(touchesOf);
  return touches.every(({ buffer, writes, pattern, isOfRow }) => {
    if (!writes) return true;
    const same = touches.filter((other) => other.buffer === buffer);
    // All of a team would load a row's old value, while one of them stores the new one.
    if (pattern === undefined || (isOfRow && !same[0].writes)) return false;
    return same.every((other) => other.pattern === pattern);
  });
}

/** The store comes last. */
function touchesOf({ kernel, sizes, operands }: LoopStep): Touch[] {
  const lookups = nodesOf(kernel.body).flatMap(({ op, value }) => (op === "lookup" ? [value] : []));
  const touches = operands.map(({ buffer, offset, strides }, access) => {
    const isOfRow = strides.at(-1) === 0;
    const shape = isOfRow ? sizes.with(-1, 1) : sizes;
    const isInOrder = !lookups.includes(access) && isContiguous({ shape, offset, strides });
    const pattern = `${isOfRow} ${offset} ${kernel.accesses[access].dtype}`;
    return { buffer, writes: access === 0, isOfRow, pattern: isInOrder ? pattern : undefined };
  });
  return touches.reverse();
}
