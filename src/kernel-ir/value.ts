/**
 * Values: lazy arrays of known shape. An op is lowered by building its results from these few
 * kinds of node; fusion then decides which of them ever reach memory.
 */
import type { DenseDType } from "../abstract/dtype.js";
import type { Shape } from "../abstract/shape.js";
import type { Storage } from "../abstract/storage.js";
import type { Layout } from "./layout.js";
import type { Routine } from "./routine.js";
import type { Scalar } from "./scalar.js";

export interface ArrayType {
  readonly dtype: DenseDType;
  readonly shape: Shape;
}

/** How two values become one. On bools, `max` is "or" and `min` is "and". */
export type Combiner = "add" | "mul" | "min" | "max";

export interface Input extends ArrayType {
  readonly kind: "input";
  readonly index: number;
}

export interface Constant extends ArrayType {
  readonly kind: "constant";
  readonly storage: Storage;
}

/** Every element is `value`. Kernels take it as an argument, so a new value compiles nothing. */
export interface Uniform extends ArrayType {
  readonly kind: "uniform";
  readonly value: number | bigint;
}

/** Each element is its own row-major position. */
export interface Positions extends ArrayType {
  readonly kind: "positions";
}

/** The elements of `source` at the row-major positions that the layout gives. */
export interface View extends ArrayType, Layout {
  readonly kind: "view";
  readonly source: Value;
}

/** `body` applied to the elements of `operands`, which all have this shape. */
export interface Mapped extends ArrayType {
  readonly kind: "map";
  readonly operands: readonly Value[];
  readonly body: Scalar;
}

/** The elements of `source` at the row-major positions in `at`, which has this shape. */
export interface Lookup extends ArrayType {
  readonly kind: "lookup";
  readonly source: Value;
  readonly at: Value;
}

/** `source` with `axes` combined away. */
export interface Reduced extends ArrayType {
  readonly kind: "reduce";
  readonly combiner: Combiner;
  readonly source: Value;
  readonly axes: readonly number[];
}

/** A value, and the positions that its elements are written to. */
export interface Piece {
  readonly value: Value;
  readonly target: Layout;
}

/** Pieces written in order, which together cover the array. */
export interface Assembled extends ArrayType {
  readonly kind: "assemble";
  readonly pieces: readonly Piece[];
}

/** `base`, with each of `updates` in turn written to, or combined into, its position in `at`. */
export interface Scattered extends ArrayType {
  readonly kind: "scatter";
  readonly base: Value;
  readonly at: Value;
  readonly updates: Value;
  readonly combiner: Combiner | null;
}

export interface RoutineCall {
  readonly routine: Routine;
  readonly inputs: readonly Value[];
  readonly outputs: readonly ArrayType[];
}

/** Output number `index` of a routine. */
export interface RoutineResult extends ArrayType {
  readonly kind: "routine";
  readonly call: RoutineCall;
  readonly index: number;
}

export type Value =
  | Input
  | Constant
  | Uniform
  | Positions
  | View
  | Mapped
  | Lookup
  | Reduced
  | Assembled
  | Scattered
  | RoutineResult;

/** The values that `value` is computed from. */
export function operandsOf(value: Value): readonly Value[] {
  switch (value.kind) {
    case "input":
    case "constant":
    case "uniform":
    case "positions":
      return [];
    case "view":
    case "reduce":
      return [value.source];
    case "map":
      return value.operands;
    case "lookup":
      return [value.source, value.at];
    case "assemble":
      return value.pieces.map((piece) => piece.value);
    case "scatter":
      return [value.base, value.at, value.updates];
    case "routine":
      return value.call.inputs;
  }
}
