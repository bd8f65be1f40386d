/**
 * Scatters. Where the order of colliding updates cannot matter, they are atomic operations.
 * Otherwise the updates are sorted by position, a row of them at a time, and one invocation applies
 * all those of an element in their order. So the result is the same on every run.
 */
import { sizeOf } from "../../abstract/shape.js";
import { identityOf } from "../../kernel-ir/compute.js";
import type { ScatterKernel } from "../../kernel-ir/kernel.js";
import type { LoopStep, Place } from "../../kernel-ir/plan.js";
import { nodesOf, type Scalar } from "../../kernel-ir/scalar.js";
import type { Combiner } from "../../kernel-ir/value.js";
import type { Adapter, Dispatch, Target } from "./dispatch.js";
import { defineCombiner } from "./expressions.js";
import { Nest, turnsIn } from "./nest.js";
import { scratchFor, Shader } from "./shader.js";
import { sortDispatches } from "./sort.js";
import type { Elements } from "./storage.js";
import { constant, toBits } from "./values.js";

/** The buffers that a scatter binds beside those that its expressions read. */
export const SCATTER_BUFFERS = 4;

/** Fewer updates of one element than this are always applied one by one, as on the CPU. */
const MIN_BLOCK = 256;

const ATOMICS: Record<string, string | undefined> = {
  "add int32": "atomicAdd",
  "add uint32": "atomicAdd",
  "min uint32": "atomicMin",
  "max uint32": "atomicMax",
};

export function scatterDispatches(
  step: LoopStep,
  kernel: ScatterKernel,
  target: Target,
): Dispatch[] {
  const { combiner, body } = kernel;
  const atomic = ATOMICS[`${combiner} ${body.dtype}`];
  if (atomic) return [atomicDispatch(step, kernel, atomic, target)];

  const width = movesWholeRows(step, kernel.at) ? step.sizes.at(-1)! : 1;
  const rows = sizeOf(step.sizes) / width;
  const [unsorted, starts, order] = [0, 1, 2].map(() => scratchFor(target, rows, "int32"));
  const updates = { step, kernel, rows, width, starts, order };
  const sort = {
    name: "sort",
    dtype: "int32",
    rows: 1,
    length: rows,
    k: rows,
    descending: false,
  } as const;
  const sorting = [
    startsDispatch(updates, unsorted, target),
    ...sortDispatches(sort, [unsorted], [starts, order], target),
  ];
  if (combiner === null) return [...sorting, overwriteDispatch(updates, target)];
  if (rows <= MIN_BLOCK) return [...sorting, combineDispatch(updates, combiner, null, target)];

  const size = Math.max(MIN_BLOCK, Math.ceil(Math.sqrt(rows)));
  const blocks = { size, totals: scratchFor(target, Math.floor(rows / size) * width, body.dtype) };
  return [
    ...sorting,
    blocksDispatch(updates, combiner, blocks, target),
    combineDispatch(updates, combiner, blocks, target),
  ];
}

/** The turns of a scatter, as rows of consecutive positions that are the same or do not overlap. */
interface Updates {
  readonly step: LoopStep;
  readonly kernel: ScatterKernel;
  readonly rows: number;
  readonly width: number;
  /** The first position of each row, sorted. */
  readonly starts: Place;
  /** The number of the row that each of those belongs to. */
  readonly order: Place;
}

/** Blocks of sorted rows. One whose rows all collide is combined beforehand, to shorten the walk. */
interface Blocks {
  readonly size: number;
  readonly totals: Place;
}

/** Whether `at` is the index along the last loop plus a multiple of that loop's size. */
function movesWholeRows({ sizes, operands, uniforms }: LoopStep, at: Scalar): boolean {
  const width = sizes.at(-1)!;
  const divides = (x: number | bigint): boolean => Number(x) % width === 0;
  const isFixed = (root: Scalar): boolean =>
    nodesOf(root).every(
      ({ op, value }) =>
        (op !== "load" && op !== "position") || operands[Number(value)].strides.at(-1) === 0,
    );
  /** Whether `node` is such a multiple, plus `slope` times the index. */
  const hasForm = (node: Scalar, slope: number): boolean => {
    const [a, b] = node.args;
    switch (node.op) {
      case "position": {
        const { offset, strides } = operands[Number(node.value)];
        return strides.at(-1) === slope && [offset, ...strides.slice(0, -1)].every(divides);
      }
      case "add":
        return (
          (hasForm(a, 0) && hasForm(b, slope)) || (slope > 0 && hasForm(a, slope) && hasForm(b, 0))
        );
      case "mul":
        return slope === 0 && isFixed(node) && (hasForm(a, 0) || hasForm(b, 0));
      case "uniform":
        return slope === 0 && divides(uniforms[Number(node.value)]);
      default:
        return false;
    }
  };
  return hasForm(at, 1);
}

/** The value of an expression on the turn with this row-major number. */
function valueOn(shader: Shader, step: LoopStep, root: Scalar, turn: string): string {
  const nest = new Nest(shader, step, { loop: 0, count: 1 });
  return nest.evaluate(root, nest.locate(shader.let(turn), step.sizes.length))[0];
}

function destinationOf(shader: Shader, step: LoopStep): Elements {
  return new Nest(shader, step, { loop: 0, count: 1 }).elementsOf(0);
}

function atomicDispatch(
  step: LoopStep,
  kernel: ScatterKernel,
  atomic: string,
  adapter: Adapter,
): Dispatch {
  const shader = new Shader(adapter);
  const turn = shader.launch(sizeOf(step.sizes));
  const [at, update] = [kernel.at, kernel.body].map((root) =>
    toBits(root.dtype, valueOn(shader, step, root, turn)),
  );
  shader.line(`${atomic}(${destinationOf(shader, step).atomic(at)}, ${update});`);
  return shader.finish();
}

function startsDispatch(
  { step, kernel, rows, width }: Updates,
  to: Place,
  adapter: Adapter,
): Dispatch {
  const shader = new Shader(adapter);
  const row = shader.launch(rows);
  const start = valueOn(shader, step, kernel.at, `${row} * ${shader.parameter(width)}`);
  shader.elements(to, "int32").store(row, start);
  return shader.finish();
}

/** A shader with an invocation for each column of `count` items, that reads the sorted rows. */
class SortedRows {
  readonly shader: Shader;
  readonly item: string;
  readonly column: string;
  readonly rows: string;
  readonly width: string;

  constructor(
    private readonly updates: Updates,
    count: number,
    adapter: Adapter,
  ) {
    const shader = (this.shader = new Shader(adapter));
    const { rows, width } = updates;
    [this.item, this.column] = shader.unravel(shader.launch(count * width), [count, width]);
    [this.rows, this.width] = [shader.parameter(rows), shader.parameter(width)];
  }

  startOf(row: string): string {
    return this.shader.elements(this.updates.starts, "uint32").load(row);
  }

  /** Whether there is such a row, and it has this start. */
  startsAt(row: string, start: string): string {
    return `((${row}) < ${this.rows} && ${this.startOf(row)} == ${start})`;
  }

  updateOf(row: string): string {
    const { step, kernel, order } = this.updates;
    const original = this.shader.elements(order, "uint32").load(row);
    return valueOn(this.shader, step, kernel.body, `${original} * ${this.width} + ${this.column}`);
  }
}

/** The last of the rows that collide is the one that counts. */
function overwriteDispatch(updates: Updates, adapter: Adapter): Dispatch {
  const sorted = new SortedRows(updates, updates.rows, adapter);
  const { shader, item: row, column } = sorted;
  const start = shader.let(sorted.startOf(row));
  shader.line(`if ${sorted.startsAt(`${row} + 1u`, start)} { return; }`);
  destinationOf(shader, updates.step).store(`${start} + ${column}`, sorted.updateOf(row));
  return shader.finish();
}

function blocksDispatch(
  updates: Updates,
  combiner: Combiner,
  blocks: Blocks,
  adapter: Adapter,
): Dispatch {
  const { dtype } = updates.kernel.body;
  const sorted = new SortedRows(updates, Math.floor(updates.rows / blocks.size), adapter);
  const { shader, item: block, column, width } = sorted;
  const size = shader.parameter(blocks.size);
  const [begin, end] = [block, `(${block} + 1u)`].map((x) => shader.let(`${x} * ${size}`));
  shader.line(`if (${sorted.startOf(begin)} != ${sorted.startOf(`${end} - 1u`)}) { return; }`);
  const combine = defineCombiner(shader, combiner, dtype);
  const total = shader.var(constant(identityOf(combiner, dtype), dtype));
  shader.count(begin, end, (row) =>
    shader.line(`${total} = ${combine(total, sorted.updateOf(row))};`),
  );
  shader.elements(blocks.totals, dtype).store(`${block} * ${width} + ${column}`, total);
  return shader.finish();
}

/** The first of the rows that collide walks through them all. */
function combineDispatch(
  updates: Updates,
  combiner: Combiner,
  blocks: Blocks | null,
  adapter: Adapter,
): Dispatch {
  const { dtype } = updates.kernel.body;
  const sorted = new SortedRows(updates, updates.rows, adapter);
  const { shader, item: first, column, width } = sorted;
  const start = shader.let(sorted.startOf(first));
  shader.line(`if ${sorted.startsAt(`${first} - 1u`, start)} { return; }`);
  const combine = defineCombiner(shader, combiner, dtype);
  const [destination, at] = [destinationOf(shader, updates.step), `${start} + ${column}`];
  const [total, row] = [shader.var(destination.load(at)), shader.var(first)];
  const take = (value: string, count: string): void =>
    shader.line(`${total} = ${combine(total, value)}; ${row} += ${count};`);
  // At worst: the rest of one block, all the whole ones, and the start of another.
  shader.expectTurns((blocks ? 3 * blocks.size : updates.rows) * turnsIn(updates.kernel.body));
  shader.block(`while ${sorted.startsAt(row, start)}`, () => {
    if (blocks) {
      const [size, totals] = [shader.parameter(blocks.size), shader.elements(blocks.totals, dtype)];
      const isWhole = `${row} % ${size} == 0u && ${sorted.startsAt(`${row} + ${size} - 1u`, start)}`;
      shader.block(`if (${isWhole})`, () => {
        take(totals.load(`${row} / ${size} * ${width} + ${column}`), size);
        shader.line("continue;");
      });
    }
    take(sorted.updateOf(row), "1u");
  });
  destination.store(at, total);
  return shader.finish();
}
