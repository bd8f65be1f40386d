/**
 * How a step falls into rows. Cut its items into `n` equal runs, and a buffer into `n` equal parts:
 * the step "keeps to `n` rows" of the buffer if each run touches only its own part. It then keeps
 * to any divisor of `n`, and always to 1.
 */
import { byteWidth } from "../../abstract/dtype.js";
import type { LoopStep, Place, RoutineStep } from "../../kernel-ir/plan.js";
import type { Routine } from "../../kernel-ir/routine.js";
import { nodesOf } from "../../kernel-ir/scalar.js";
import type { RowSchedule } from "../routines/schedule.js";

/** Loops, and how far a step along each moves, in elements. The first `rank` run through items. */
interface Nest {
  readonly rank: number;
  readonly sizes: readonly number[];
  readonly strides: readonly number[];
}

/** The elements, each of `width` bytes, that a nest touches from a place on. */
type Footprint = Nest & Place & { readonly width: number };

/** One use of a buffer by a step. */
export interface Touch {
  readonly buffer: number;
  readonly writes: boolean;
  /** Absent where the step may touch anything. */
  readonly footprint?: Footprint;
}

/** The most rows that a touch keeps to, in a buffer of `bytes`. */
export function rowsOf({ footprint }: Touch, bytes: number): number {
  if (footprint === undefined) return 1;
  const { byteOffset, width, rank, sizes, strides } = footprint;
  let [rows, part] = [1, bytes / width];
  for (let loop = 0; loop < rank; loop++) {
    if (sizes[loop] === 1) continue;
    let [lowest, highest] = [byteOffset / width, byteOffset / width];
    for (let inner = loop + 1; inner < sizes.length; inner++) {
      const reach = strides[inner] * (sizes[inner] - 1);
      if (reach < 0) lowest += reach;
      else highest += reach;
    }
    if (strides[loop] * sizes[loop] !== part || lowest < 0 || highest >= strides[loop]) break;
    rows *= sizes[loop];
    part = strides[loop];
  }
  return rows;
}

export function touchesOfLoop({ kernel, sizes, operands }: LoopStep): Touch[] {
  const { kind, rank, accesses, body } = kernel;
  const lookups = nodesOf(body).flatMap(({ op, value }) => (op === "lookup" ? [value] : []));
  return operands.flatMap(({ buffer, offset, strides }, i): Touch[] => {
    if (buffer === null) return [];
    if (kind === "scatter" || lookups.includes(i)) return [{ buffer, writes: i === 0 }];
    const width = byteWidth(accesses[i].dtype!);
    const footprint = { buffer, byteOffset: offset * width, width, rank, sizes, strides };
    return [{ buffer, writes: i === 0, footprint }];
  });
}

export function touchesOfRoutine(step: RoutineStep, schedule: RowSchedule | null): Touch[] {
  const { routine, inputs, outputs } = step;
  const nests = schedule ? nestsOf(routine, schedule) : [];
  return [...inputs, ...outputs].map((place, i) => {
    const nest = nests[i];
    const footprint =
      nest && "dtype" in routine
        ? { ...place, ...nest, width: byteWidth(routine.dtype) }
        : undefined;
    return { buffer: place.buffer, writes: i >= inputs.length, footprint };
  });
}

/** For the two inputs and the output of a routine that runs by rows. */
function nestsOf(routine: Routine, schedule: RowSchedule): (Nest | undefined)[] {
  const { rows, rowLength, inputRowLength } = schedule;
  const dense = (count: number, length: number): Nest => ({
    rank: 1,
    sizes: [count, length],
    strides: [length, 1],
  });
  const output = dense(rows.items, rowLength);
  if (routine.name === "matmul") {
    const { batchShape, m, n, k, a, b } = routine;
    const rank = batchShape.length;
    return [
      { rank: rank + 1, sizes: [...batchShape, m, k], strides: [...a.batch, a.row, a.column] },
      { rank, sizes: [...batchShape, k, n], strides: [...b.batch, b.row, b.column] },
      output,
    ];
  }
  if (inputRowLength !== undefined) return [dense(rows.items, inputRowLength), undefined, output];
  if (routine.name !== "convolution" && routine.name !== "depthwise") return [];
  // Windows overlap, so only whole images are apart.
  const { batch, y, x } = routine;
  const channels = routine.name === "depthwise" ? routine.channels : routine.inputChannels;
  return [dense(batch, y.input * x.input * channels), undefined, output];
}
