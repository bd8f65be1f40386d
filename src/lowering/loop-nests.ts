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

function singleTurn(operands: readonly unknown[], stride: number): Loop {
  return { size: 1, strides: operands.map(() => stride) };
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

/** Stores `body` through `target`, or with `scatter` at the positions that it gives in `target`. */
export function elementwiseStep(
  source: Source,
  body: Scalar,
  target: TypedOperand,
  scatter?: { at: Scalar; combiner: Combiner | null },
): LoopStep {
  const operands = [target, ...source.operands];
  const loops = loopsOver(source.shape, operands, sequence(0, source.shape.length));
  // One element counts as the start of an array, so that scalars need no kernels of their own.
  if (loops.length === 0) loops.push(singleTurn(operands, 1));
  const { nest, ...step } = describe(operands, source.uniforms, loops, loops[loops.length - 1]);
  const common = { ...nest, rank: loops.length, body };
  return {
    ...step,
    kernel: scatter ? { kind: "scatter", ...common, ...scatter } : { kind: "map", ...common },
  };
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
  const acrossLanes = outer.length === 0 || isBetterToVectorise(inner, outer[outer.length - 1]);

  const block = acrossLanes ? BLOCK.acrossLanes : BLOCK.withinLanes;
  const length = inner.size > 2 * block ? block : inner.size;
  const blocks = Math.floor(inner.size / length);
  const outerTurns = sizeOf(outer.map(({ size }) => size));
  const results = sizeOf(kept.map(({ size }) => size));
  const partials = Math.ceil(inner.size / length) * outerTurns;
  const buffer = partials === results ? reduction.target : reduction.allocate(partials);

  const step = (firstBlock: number, blockCount: number, size: number): LoopStep => {
    const overBlocks = {
      size: blockCount,
      strides: inner.strides.map((stride) => stride * length),
    };
    const parallel = length < inner.size || outer.length === 0 ? [overBlocks, ...outer] : outer;
    const targetStrides = [...stridesOf(parallel.map((loop) => loop.size)), 0];
    const loops = [...parallel, { ...inner, size }].map((loop, i) => ({
      size: loop.size,
      strides: [targetStrides[i], ...loop.strides],
    }));
    const moved = [
      { dtype: body.dtype, buffer, offset: firstBlock * outerTurns, strides: [] },
      ...operands.map((x, i) => ({ ...x, offset: x.offset + firstBlock * overBlocks.strides[i] })),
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

  const steps = [step(0, blocks, length)];
  if (inner.size % length > 0) steps.push(step(blocks, 1, inner.size % length));
  if (partials === results) return steps;
  const rest: Source = {
    shape: [partials / results, results],
    operands: [{ dtype: body.dtype, buffer, offset: 0, strides: [results, 1] }],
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
