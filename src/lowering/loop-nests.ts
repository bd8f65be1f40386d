/** Arranges the loops around a body: merges axes, picks the one to vectorise, and blocks long sums. */
import { sequence, type Shape, sizeOf, stridesOf } from "../abstract/shape.js";
import type { KernelAccess } from "../kernel-ir/kernel.js";
import { type Access, collapse } from "../kernel-ir/layout.js";
import type { LoopStep } from "../kernel-ir/plan.js";
import { Scalar } from "../kernel-ir/scalar.js";
import type { Combiner, Uniform } from "../kernel-ir/value.js";
import type { TypedOperand } from "./loop-body.js";

const LANES = 4;
/** How many elements one accumulator, or one vector of them, sums before its sum is set aside. */
const BLOCK = { acrossLanes: 2048, withinLanes: 256 };

/**
 * The width of the strips in which a transpose is walked, by what its stride is a multiple of. The
 * higher that power of two, the fewer sets of the cache its elements crowd into.
 */
const STRIPS = [
  { multiple: 512, width: 16 },
  { multiple: 64, width: 32 },
  { multiple: 1, width: 256 },
];
/** Strips pay for elements that lie further apart than this, and for more strips than that. */
const [NEAR_STRIDE, MIN_STRIPS] = [32, 2];

/** Starting a row costs more than a shorter one gains from its lanes: to map it, and to reduce it. */
const SHORT_ROW = { map: 8, reduce: 12 };
/** From this many short rows on, the lanes run across them. Small arrays keep the usual kernels. */
const MANY_ROWS = 512;

/** A body, with the operands that it reads on each turn of a loop over `shape`. */
export interface Source {
  readonly shape: Shape;
  readonly operands: readonly TypedOperand[];
  readonly uniforms: readonly Uniform[];
}

/** One loop: its size, and the stride of each operand along it. */
interface Loop {
  readonly size: number;
  readonly strides: readonly number[];
}

/** As few loops as walk `axes` in order. */
function loopsOver(shape: Shape, operands: readonly Access[], axes: readonly number[]): Loop[] {
  const picked = operands.map(({ offset, strides }) => ({
    offset,
    strides: axes.map((i) => strides[i]),
  }));
  const { shape: sizes, accesses } = collapse(
    axes.map((axis) => shape[axis]),
    picked,
  );
  return sizes.map((size, i) => ({ size, strides: accesses.map(({ strides }) => strides[i]) }));
}

/** The loop over the whole blocks of `length` turns of `loop`. */
function blocksOf({ size, strides }: Loop, length: number): Loop {
  return { size: Math.floor(size / length), strides: strides.map((stride) => stride * length) };
}

/** `loop` as its pieces and the turns of each, if some length from `most` down to a quarter divides it. */
function inPieces(loop: Loop, most: number): [pieces: Loop[], piece: Loop] {
  for (let size = most; size >= most / 4 && loop.size > most; size--) {
    if (loop.size % size === 0) return [[blocksOf(loop, size)], { ...loop, size }];
  }
  return [[], loop];
}

function advanced(operands: readonly TypedOperand[], by: readonly number[]): TypedOperand[] {
  return operands.map((operand, i) => ({ ...operand, offset: operand.offset + by[i] }));
}

/** All of a step but the kind of its kernel. */
function describe(
  operands: readonly TypedOperand[],
  uniforms: readonly Uniform[],
  loops: readonly Loop[],
  vectorised: Loop,
): Omit<LoopStep, "kernel"> & { nest: { accesses: KernelAccess[]; uniforms: Uniform["dtype"][] } } {
  const accesses = operands.map(({ dtype }, i): KernelAccess => {
    const stride = vectorised.strides[i];
    return { dtype, stride: stride === 0 ? "same" : stride === 1 ? "next" : "apart" };
  });
  return {
    kind: "loop",
    sizes: loops.map(({ size }) => size),
    operands: operands.map(({ buffer, offset }, i) => ({
      buffer,
      offset,
      strides: loops.map(({ strides }) => strides[i]),
    })),
    uniforms: uniforms.map(({ value }) => value),
    nest: { accesses, uniforms: uniforms.map(({ dtype }) => dtype) },
  };
}

/** The loops of an elementwise nest. The first operand is where it stores. */
function elementwiseLoops(shape: Shape, operands: readonly TypedOperand[]): Loop[] {
  const loops = loopsOver(shape, operands, sequence(0, shape.length));
  // One element counts as the start of an array, so that scalars need no kernels of their own.
  return loops.length > 0 ? loops : [{ size: 1, strides: operands.map(() => 1) }];
}

/** Stores `body` through `target`. */
export function mapSteps(source: Source, body: Scalar, target: TypedOperand): LoopStep[] {
  const operands = [target, ...source.operands];
  const step = (loops: readonly Loop[], skipped = operands.map(() => 0)): LoopStep => {
    const { nest, ...rest } = describe(
      advanced(operands, skipped),
      source.uniforms,
      loops,
      loops.at(-1)!,
    );
    return { ...rest, kernel: { kind: "map", ...nest, rank: loops.length, body } };
  };
  const outer = elementwiseLoops(source.shape, operands);
  const last = outer.pop()!;
  if (last.size < SHORT_ROW.map && (outer.at(-1)?.size ?? 0) >= MANY_ROWS) {
    const [pieces, rows] = inPieces(outer.pop()!, MANY_ROWS);
    return [step([...outer, ...pieces, last, rows])];
  }
  // Reading across rows uses one element of each cache line. In strips, the rest are used in time.
  const across = outer.find(({ strides }) =>
    strides.some((s, i) => s === 1 && last.strides[i] > NEAR_STRIDE),
  );
  if (across === undefined) return [step([...outer, last])];
  const { width } = STRIPS.find(({ multiple }) =>
    last.strides.some((s) => s !== 0 && s % multiple === 0),
  )!;
  if (last.size <= MIN_STRIPS * width) return [step([...outer, last])];

  const others = outer.filter((loop) => loop !== across);
  const strips = blocksOf(last, width);
  const steps = [step([...others, strips, across, { ...last, size: width }])];
  if (last.size % width === 0) return steps;
  const rest = [...others, { ...strips, size: 1 }, across, { ...last, size: last.size % width }];
  return [
    ...steps,
    step(
      rest,
      strips.strides.map((stride) => stride * strips.size),
    ),
  ];
}

/** Stores or combines `body` at the positions `at` in `target`. */
export function scatterStep(
  source: Source,
  body: Scalar,
  target: TypedOperand,
  scatter: { at: Scalar; combiner: Combiner | null },
): LoopStep {
  const operands = [target, ...source.operands];
  const loops = elementwiseLoops(source.shape, operands);
  const { nest, ...rest } = describe(operands, source.uniforms, loops, loops.at(-1)!);
  return { ...rest, kernel: { kind: "scatter", ...nest, rank: loops.length, body, ...scatter } };
}

export interface Reduction {
  readonly combiner: Combiner;
  readonly axes: readonly number[];
  /** The buffer for the result. */
  readonly target: number;
  /** Gives a new buffer for this many partial results. */
  allocate(count: number): number;
}

/**
 * A kernel reduces along one loop, and no further than one block. What is left is stored as partial
 * results and reduced in turn. That keeps long sums accurate and lets threads share them, in an
 * order that depends on the shapes alone.
 */
export function reductionSteps(source: Source, body: Scalar, reduction: Reduction): LoopStep[] {
  const { shape, operands } = source;
  const { combiner, axes } = reduction;
  const kept = loopsOver(
    shape,
    operands,
    sequence(0, shape.length).filter((i) => !axes.includes(i)),
  );
  const reduced = loopsOver(shape, operands, axes);
  const inner = reduced.reduce((best, loop) => (isBetterToVectorise(loop, best) ? loop : best));
  const outer = [...reduced.filter((loop) => loop !== inner), ...kept];
  const around = outer.at(-1);
  const hasShortRows = inner.size < SHORT_ROW.reduce && (around?.size ?? 0) >= MANY_ROWS;
  const acrossLanes = !around || (!hasShortRows && isBetterToVectorise(inner, around));

  const block = acrossLanes ? BLOCK.acrossLanes : BLOCK.withinLanes;
  const length = inner.size > 2 * block ? block : inner.size;
  const blocks = blocksOf(inner, length);
  const outerTurns = sizeOf(outer.map(({ size }) => size));
  const results = sizeOf(kept.map(({ size }) => size));
  const count = Math.ceil(inner.size / length);
  const partials = count * outerTurns;
  // The blocks of a row stay together, so that a device can finish one row before the next.
  const isByRows = acrossLanes && reduced.length === 1 && kept.length > 0 && count > 1;
  const buffer = partials === results ? reduction.target : reduction.allocate(partials);

  const step = (firstBlock: number, blockCount: number, size: number): LoopStep => {
    const overBlocks = { ...blocks, size: blockCount };
    const blocksFirst = count > 1 || outer.length === 0 ? [overBlocks, ...outer] : outer;
    const parallel = isByRows ? [...outer, overBlocks] : blocksFirst;
    const whole = parallel.map((loop) => (loop === overBlocks ? count : loop.size));
    const targetStrides = [...stridesOf(whole), 0];
    const loops = [...parallel, { ...inner, size }].map((loop, i) => ({
      size: loop.size,
      strides: [targetStrides[i], ...loop.strides],
    }));
    const moved = [
      { dtype: body.dtype, buffer, offset: firstBlock * (isByRows ? 1 : outerTurns), strides: [] },
      ...advanced(
        operands,
        blocks.strides.map((stride) => stride * firstBlock),
      ),
    ];
    const { nest, ...rest } = describe(
      moved,
      source.uniforms,
      loops,
      loops.at(acrossLanes ? -1 : -2)!,
    );
    const rank = parallel.length;
    return { ...rest, kernel: { kind: "reduce", ...nest, rank, body, combiner, acrossLanes } };
  };

  const steps = [step(0, blocks.size, length)];
  if (inner.size % length > 0) steps.push(step(blocks.size, 1, inner.size % length));
  if (partials === results) return steps;
  const rest: Source = {
    shape: [partials / results, results],
    operands: [
      { dtype: body.dtype, buffer, offset: 0, strides: isByRows ? [1, count] : [results, 1] },
    ],
    uniforms: [],
  };
  const partial = new Scalar("load", body.dtype, [], 1);
  return [...steps, ...reductionSteps(rest, partial, { ...reduction, axes: [0] })];
}

/** A loop that fills the lanes beats one that does not; then fewer scattered loads; then length. */
function isBetterToVectorise(a: Loop, b: Loop): boolean {
  const isShort = ({ size }: Loop): number => Number(size < LANES);
  const scattered = ({ strides }: Loop): number => strides.filter((s) => s !== 0 && s !== 1).length;
  return (isShort(a) - isShort(b) || scattered(a) - scattered(b) || b.size - a.size) <= 0;
}
