/** The batching rules that many ops share. */
import type { Attrs } from "../../abstract/attrs.js";
import type { Tensor } from "../../abstract/tensor.js";
import { call, type Size, toSizes } from "./call.js";
import { fromValues } from "./from-values.js";
import { staticMask, staticType } from "./inference.js";
import type { Batching, BatchResults } from "./op.js";
import { moveAxis, type Operand, prepend, times } from "./operand.js";
import { knownValues } from "./shape-rules.js";
import { spread } from "./signature.js";

export type BatchRule<A = Attrs> = (
  inputs: readonly Operand[],
  batching: Batching<A>,
) => BatchResults;

/** Turns an input that is about one example, such as an axis, into that for `size` of them. */
export type Adapter = (input: Tensor, size: Size) => Tensor;

export const unchanged: Adapter = (input) => input;

export function nextAxis(axis: number): number {
  return axis < 0 ? axis : axis + 1;
}

export function nextAxes(axes: Tensor): Tensor {
  const known = knownValues(staticType(axes));
  if (known === null) return axes.add(axes.greaterEqual(0).cast(axes.dtype));
  return fromValues(known.map(nextAxis), axes.dtype, axes.shape as number[]);
}

/** For an input with an entry for each axis. */
export function leading(entry: number): Adapter {
  return (entries) => prepend(entry, entries);
}

/** For an input that is a shape. */
export const withSize: Adapter = (shape, size) => prepend(size, shape);

/** For an input with a `[before, after]` for each axis. */
export const withNoMargins: Adapter = (pairs) =>
  call("ConcatV2", [fromValues([[0, 0]], pairs.dtype), pairs, toSizes(0)]);

/** A rule that needs the rank of every input and output. */
export function ranked<A = Attrs>(rule: BatchRule<A>): BatchRule<A> {
  return (inputs, batching) => {
    const types = [...inputs.map(({ type }) => type), ...batching.outputs];
    return types.every(({ shape }) => shape !== null) ? rule(inputs, batching) : undefined;
  };
}

/**
 * The rule of an op that works as well with one more leading axis. Each input gets that axis, but
 * for the static ones and those in `adapters`, which must be shared.
 */
export function stacking(
  adapters: Readonly<Record<string, Adapter>> = {},
  attrAdapters: Readonly<Record<string, (value: number) => number>> = {},
): BatchRule {
  return (inputs, { op, attrs, size, run }) => {
    const isStatic = staticMask(op, inputs.length);
    const adapt = spread(op.inputs, inputs.length).map(
      ({ name }, i): Adapter | undefined => adapters[name] ?? (isStatic[i] ? unchanged : undefined),
    );
    if (inputs.some(({ isBatched }, i) => isBatched && adapt[i])) return undefined;
    const changed = Object.entries(attrAdapters).map(([name, f]) => [name, f(Number(attrs[name]))]);
    return run(
      inputs.map((x, i) => adapt[i]?.(x.tensor, size) ?? x.stacked(size)),
      Object.fromEntries(changed),
    );
  };
}

/** The rule of an op that treats all leading axes alike. */
export const stacked = stacking();

/** The rule of an op whose inputs broadcast. A shared one is never repeated. */
export const broadcasting = ranked((inputs, { run }) => {
  const rank = inputs.reduce((most, x) => Math.max(most, x.rank), 0);
  return run(inputs.map((x) => x.aligned(rank)));
});

function dimsOf(x: Tensor): Size[] {
  return x.shape.map((_, axis) => x.dim(axis));
}

/** Lays the examples of `batch` end to end along their `axis`. */
export function fold(batch: Tensor, axis = 0): Tensor {
  const [size, ...dims] = dimsOf(batch);
  return moveAxis(batch, 0, axis).reshape(dims.with(axis, times(size, dims[axis])));
}

/** Undoes `fold`, for `size` examples that each have this `length` along `axis`. */
export function unfold(x: Tensor, size: Size, length: Size, axis = 0): Tensor {
  return moveAxis(x.reshape(dimsOf(x).toSpliced(axis, 1, size, length)), axis, 0);
}

/** The shape that folding images or filters along `axis` gives, from that of one example's. */
export function foldedShape(shape: Tensor, size: Size, axis = 0): Tensor {
  const dims: Size[] = shape.unstack({ num: 4 });
  return toSizes(dims.with(axis, times(size, dims[axis])));
}

/**
 * The rule of an op whose inputs and outputs have a batch as their first axis already: the examples
 * are folded into that. The inputs in `adapters` must be shared.
 */
export function folding(adapters: Readonly<Record<string, Adapter>> = {}): BatchRule {
  return ranked((inputs, { op, size, run }) => {
    const adapt = spread(op.inputs, inputs.length).map(
      ({ name }): Adapter | undefined => adapters[name],
    );
    if (inputs.some(({ isBatched }, i) => isBatched && adapt[i])) return undefined;
    const rows = inputs.find(({ isBatched }) => isBatched)!.tensor.dim(1);
    const results = run(inputs.map((x, i) => adapt[i]?.(x.tensor, size) ?? fold(x.stacked(size))));
    return results.map((y) => unfold(y, size, rows));
  });
}
