/**
 * Builders of the values that compute something. All arithmetic on the 16-bit floats is done in
 * float32; lowering rounds each op's results back.
 */
import {
  byteWidth,
  type DenseDType,
  isBigInt,
  isFloat,
  isHalf,
  limitsOf,
} from "../abstract/dtype.js";
import { type Element, encodeElements } from "../abstract/elements.js";
import { broadcastShapes, type Shape, sizeOf } from "../abstract/shape.js";
import { Storage } from "../abstract/storage.js";
import type { Routine } from "./routine.js";
import { Scalar } from "./scalar.js";
import type { ArrayType, Combiner, Piece, Value } from "./value.js";
import { broadcast, checkBounds, reshape } from "./views.js";

/** An array filled with one value. Use it, not a literal, for what depends on sizes or attributes. */
export function uniform(value: Element, dtype: DenseDType, shape: Shape = []): Value {
  return { kind: "uniform", dtype, shape, value: isBigInt(dtype) ? BigInt(value) : Number(value) };
}

export function constant(values: ArrayLike<Element>, dtype: DenseDType, shape: Shape): Value {
  if (values.length <= 1) return uniform(values[0] ?? 0, dtype, shape);
  return { kind: "constant", dtype, shape, storage: Storage.of(encodeElements(values, dtype)) };
}

/** Applies a scalar expression to each element of the operands, which broadcast. */
export function map(operands: readonly Value[], body: (...elements: Scalar[]) => Scalar): Value {
  return mapStored(operands, (...elements) =>
    body(...elements.map((element) => element.cast(arithmeticDType(element.dtype)))),
  );
}

/** A `map` that is handed the 16-bit floats as they are stored. */
export function mapStored(
  operands: readonly Value[],
  build: (...elements: Scalar[]) => Scalar,
): Value {
  const shape = operands.map((operand) => operand.shape).reduce((a, b) => broadcastShapes(a, b));
  const body = build(...operands.map(({ dtype }, i) => new Scalar("operand", dtype, [], i)));
  if (sizeOf(shape) === 0) return uniform(0, body.dtype, shape);
  if (body.op === "literal") return uniform(body.value, body.dtype, shape);
  if (body.op === "operand") return broadcast(operands[Number(body.value)], shape);
  const broadcasted = operands.map((operand) => broadcast(operand, shape));
  return { kind: "map", dtype: body.dtype, shape, operands: broadcasted, body };
}

export function convert(x: Value, dtype: DenseDType): Value {
  return x.dtype === dtype ? x : map([x], (element) => element.cast(dtype));
}

export function arithmeticDType(dtype: DenseDType): DenseDType {
  return isHalf(dtype) ? "float32" : dtype;
}

/** Integers wrap alike at every width, so the narrow and unsigned ones borrow a signed routine. */
export function wrappingDType(dtype: DenseDType): DenseDType {
  if (isFloat(dtype)) return arithmeticDType(dtype);
  return byteWidth(dtype) === 8 ? "int64" : "int32";
}

/** The value that `combiner` leaves every other unchanged with. */
export function identityOf(combiner: Combiner, dtype: DenseDType): number | bigint {
  const [low, high] = limitsOf(dtype);
  return { add: 0, mul: 1, min: high, max: low }[combiner];
}

/** Combines along `axes`, which are distinct and not negative. With `keepDims` they stay as 1. */
export function reduce(
  combiner: Combiner,
  x: Value,
  axes: readonly number[],
  keepDims = false,
): Value {
  const source = convert(x, arithmeticDType(x.dtype));
  const { dtype } = source;
  const shape = keepDims
    ? x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size))
    : x.shape.filter((_, axis) => !axes.includes(axis));
  if (sizeOf(x.shape) === 0) return uniform(identityOf(combiner, dtype), dtype, shape);
  if (sizeOf(x.shape) === sizeOf(shape)) return reshape(source, shape);
  return { kind: "reduce", dtype, shape, combiner, source, axes };
}

/**
 * The elements of `source` at the int32 row-major positions `at`, which the caller keeps in range.
 * Where `at` is `start + positions(…)` with a unit last stride, whole rows are loaded at once.
 */
export function lookup(source: Value, at: Value): Value {
  const { dtype } = source;
  if (sizeOf(source.shape) === 0 || sizeOf(at.shape) === 0) return uniform(0, dtype, at.shape);
  return { kind: "lookup", dtype, shape: at.shape, source, at };
}

/** Writes the pieces in order into one new array, which they must cover. Each broadcasts. */
export function assemble({ dtype, shape }: ArrayType, pieces: readonly Piece[]): Value {
  if (sizeOf(shape) === 0) return uniform(0, dtype, shape);
  const written = pieces
    .filter(({ target }) => sizeOf(target.shape) > 0)
    .map(({ value, target }) => {
      checkBounds(target, shape);
      return { value: broadcast(convert(value, dtype), target.shape), target };
    });
  return { kind: "assemble", dtype, shape, pieces: written };
}

/**
 * `base` with `updates` written, in row-major order, to the int32 positions `at`, or combined with
 * what is there. `updates` broadcasts to `at`, which the caller keeps in range, as for `lookup`.
 */
export function scatter(base: Value, at: Value, updates: Value, combiner: Combiner | null): Value {
  if (sizeOf(base.shape) === 0 || sizeOf(at.shape) === 0) return base;
  const dtype = combiner ? arithmeticDType(base.dtype) : base.dtype;
  return {
    kind: "scatter",
    dtype,
    shape: base.shape,
    base: convert(base, dtype),
    at,
    updates: broadcast(convert(updates, dtype), at.shape),
    combiner,
  };
}

/** Runs a routine on dense copies of `inputs`. It must write every element of its outputs. */
export function callRoutine(
  routine: Routine,
  inputs: readonly Value[],
  outputs: readonly ArrayType[],
): Value[] {
  const call = { routine, inputs, outputs };
  return outputs.map(({ dtype, shape }, index) =>
    sizeOf(shape) === 0 ? uniform(0, dtype, shape) : { kind: "routine", dtype, shape, call, index },
  );
}
