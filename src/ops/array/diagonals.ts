/** Ops on the diagonals of matrices, which are the last two axes of a tensor. */
import { INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { type Dim, dimsAgree, formatShape, mergeShapes } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { mapStored, uniform } from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import { iota, reshape, view } from "../../kernel-ir/views.js";
import { stacked, stacking, unchanged } from "../core/batching.js";
import {
  call,
  type Size,
  type Sizes,
  type TensorLike,
  toSizes,
  toTensor,
  toTensors,
} from "../core/call.js";
import { reshapeLike } from "../core/gradients.js";
import { defineOp, type Lowering } from "../core/op.js";
import { scalarValue, withRankAtLeast } from "../core/shape-rules.js";
import { align, type Band, bandShape, diagonalsOf, inferBand, toBand } from "./band.js";
import { zerosLike } from "./creation.js";
import { overlay } from "./movement.js";

defineOp({
  name: "MatrixBandPart",
  inputs: { input: "T", num_lower: "Tindex", num_upper: "Tindex" },
  outputs: { band: "T" },
  types: { Tindex: INDICES },
  staticInputs: ["num_lower", "num_upper"],
  infer([x, ...counts]) {
    const shape = withRankAtLeast(x, 2, "input");
    ["num_lower", "num_upper"].forEach((name, i) => {
      const count = scalarValue(counts[i], name);
      if (count === null || count <= (shape?.at(i - 2) ?? Infinity)) return;
      throw invalid(`${name} is ${count}, too many for ${formatShape(shape)}. Use -1 for all.`);
    });
    return [shape];
  },
  lower([x], { valuesOf }) {
    const matrix = x.shape.slice(-2);
    const counts = [valuesOf(1)[0], valuesOf(2)[0]].map((count, i) =>
      uniform(count < 0 ? matrix[i] : count, "int32"),
    );
    const operands = [x, uniform(0, x.dtype), iota(matrix, 0), iota(matrix, 1), ...counts];
    return [
      mapStored(operands, (element, zero, row, column, below, above) =>
        row.sub(column).le(below).and(column.sub(row).le(above)).select(element, zero),
      ),
    ];
  },
  gradient: (dy, { inputs: [, ...counts] }) => [() => call("MatrixBandPart", [dy, ...counts])],
  batch: stacked,
});

/**
 * Keeps the main diagonal, `numLower` diagonals below it and `numUpper` above, and zeroes the rest.
 * -1 stands for all, so `bandPart(x, -1, 0)` is the lower triangle.
 */
export const bandPart = api(
  "bandPart",
  "x, numLower, numUpper",
  (x: TensorLike, numLower: Size, numUpper: Size): Tensor =>
    call("MatrixBandPart", [toTensor(x), toSizes(numLower), toSizes(numUpper)]),
);

/** The output matrices: `background` with the band `stored` on it. `k` is input number `input`. */
function writeBand(
  { attrs, outputs: [{ shape }], valuesOf }: Lowering<{ align: string }>,
  background: Value,
  stored: Value,
  input: number,
): Value[] {
  const diagonals = diagonalsOf(shape, stored.shape, toBand(valuesOf(input)), attrs.align);
  const pieces = diagonals.map(({ inMatrices, inBand }) => ({
    value: view(stored, inBand),
    target: inMatrices,
  }));
  return [overlay(background, shape, pieces)];
}

function readBand(x: Tensor, k: Tensor, attrs: { align: string }): Tensor {
  return call("MatrixDiagPartV3", [x, k, toTensor(0, x.dtype)], attrs);
}

/** The gradient by a padding value, from the op run on zeros with a padding of one. */
function paddingGradient(
  dy: Tensor,
  op: string,
  inputs: readonly Tensor[],
  attrs: { align: string },
): Tensor {
  const marks = [zerosLike(inputs[0]), ...inputs.slice(1, -1), toTensor(1, dy.dtype)];
  return reshapeLike(dy.mul(call(op, marks, attrs)).sum(), inputs.at(-1)!);
}

/** The rows and columns around a band whose longest diagonal has `length`. -1 asks for the least. */
function matrixAround({ low, high }: Band, length: Dim, rows: Dim, columns: Dim): Dim[] {
  if (length === null || rows === null || columns === null) {
    return [rows, columns].map((size) => (size === -1 ? null : size));
  }
  const least = [length - Math.min(high, 0), length + Math.max(low, 0)];
  if (rows === -1 && columns === -1) return least.map(() => Math.max(...least));
  const matrix = [rows, columns].map((size, i) => (size === -1 ? least[i] : size));
  const spare = matrix.map((size, i) => size - least[i]);
  if (Math.min(...spare) === 0) return matrix;
  throw invalid(
    `a diagonal of ${length} elements does not reach across a ${matrix.join(" by ")} matrix. ` +
      `Make it ${least.join(" by ")}, or larger on one side only.`,
  );
}

defineOp({
  name: "MatrixDiagV3",
  inputs: { diagonal: "T", k: "int32", num_rows: "int32", num_cols: "int32", padding_value: "T" },
  outputs: { output: "T" },
  attrs: { align },
  staticInputs: ["k", "num_rows", "num_cols"],
  infer([diagonal, k, numRows, numColumns, padding]) {
    scalarValue(padding, "padding_value");
    const sizes = [scalarValue(numRows, "num_rows"), scalarValue(numColumns, "num_cols")] as const;
    const band = inferBand(k);
    const count = band ? band.high - band.low + 1 : 1;
    const bandRank = count > 1 ? 2 : 1;
    const shape = withRankAtLeast(diagonal, bandRank, "diagonal");
    if (shape === null || band === null) return [null];
    if (count > 1 && !dimsAgree(shape.at(-2)!, count)) {
      throw invalid(`k names ${count} diagonals, so ${formatShape(shape)} needs as many rows.`);
    }
    return [[...shape.slice(0, -bandRank), ...matrixAround(band, shape.at(-1)!, ...sizes)]];
  },
  lower: ([diagonal, , , , padding], lowering) =>
    writeBand(lowering, reshape(padding, []), diagonal, 1),
  gradient: (dy, { inputs, attrs }) => [
    () => readBand(dy, inputs[1], attrs),
    ...[null, null, null],
    () => paddingGradient(dy, "MatrixDiagV3", inputs, attrs),
  ],
  batch: stacking({ padding_value: unchanged }),
});

defineOp({
  name: "MatrixDiagPartV3",
  inputs: { input: "T", k: "int32", padding_value: "T" },
  outputs: { diagonal: "T" },
  attrs: { align },
  staticInputs: ["k"],
  infer([x, k, padding]) {
    scalarValue(padding, "padding_value");
    const [shape, band] = [withRankAtLeast(x, 2, "input"), inferBand(k)];
    return [shape && band && bandShape(shape, band)];
  },
  lower([x, , padding], { attrs, outputs: [{ shape }], valuesOf }) {
    const diagonals = diagonalsOf(x.shape, shape, toBand(valuesOf(1)), attrs.align);
    const pieces = diagonals.map(({ inMatrices, inBand }) => ({
      value: view(x, inMatrices),
      target: inBand,
    }));
    return [pieces.length === 1 ? pieces[0].value : overlay(reshape(padding, []), shape, pieces)];
  },
  gradient: (dy, { inputs, attrs }) => [
    () => call("MatrixSetDiagV3", [zerosLike(inputs[0]), dy, inputs[1]], attrs),
    null,
    () => paddingGradient(dy, "MatrixDiagPartV3", inputs, attrs),
  ],
  batch: stacking({ padding_value: unchanged }),
});

defineOp({
  name: "MatrixSetDiagV3",
  inputs: { input: "T", diagonal: "T", k: "int32" },
  outputs: { output: "T" },
  attrs: { align },
  staticInputs: ["k"],
  infer([x, diagonal, k]) {
    const [shape, band] = [withRankAtLeast(x, 2, "input"), inferBand(k)];
    const stored = shape && band && bandShape(shape, band);
    mergeShapes(stored, diagonal.shape, "the shapes of the old diagonals and the new");
    return [shape];
  },
  lower: ([x, diagonal], lowering) => writeBand(lowering, x, diagonal, 2),
  gradient: (dy, { inputs: [, diagonal, k], attrs }) => [
    () => call("MatrixSetDiagV3", [dy, zerosLike(diagonal), k], attrs),
    () => readBand(dy, k, attrs),
  ],
  batch: stacked,
});

export interface DiagonalOptions {
  /**
   * Which diagonal: 0, the default, is the main one, and those above it are positive. A pair
   * `[low, high]` is a band, which has a row for each diagonal, the highest first.
   */
  k?: Size | Sizes;
  /** Which end of its row in a band a short diagonal touches: those above, then those below. */
  align?: "RIGHT_LEFT" | "LEFT_RIGHT" | "LEFT_LEFT" | "RIGHT_RIGHT";
}

export interface DiagPartOptions extends DiagonalOptions {
  /** The scalar in the places that no diagonal fills; zero by default. */
  paddingValue?: TensorLike;
}

export interface DiagOptions extends DiagPartOptions {
  /** By default the least that holds the diagonals, and square if `numColumns` is left out too. */
  numRows?: Size;
  numColumns?: Size;
}

/** Matrices that have the last axis of `diagonal` on a diagonal. */
export const diag = api(
  "diag",
  "diagonal, { k, numRows, numColumns, paddingValue, align }",
  (
    diagonal: TensorLike,
    { k = 0, numRows = -1, numColumns = -1, paddingValue = 0, align }: DiagOptions = {},
  ): Tensor => {
    const x = toTensor(diagonal);
    const sizes = [k, numRows, numColumns].map(toSizes);
    return call("MatrixDiagV3", [x, ...sizes, toTensor(paddingValue, x.dtype)], { align });
  },
);

/** A diagonal of each matrix. */
export const diagPart = api(
  "diagPart",
  "x, { k, paddingValue, align }",
  (x: TensorLike, { k = 0, paddingValue = 0, align }: DiagPartOptions = {}): Tensor => {
    const input = toTensor(x);
    const padding = toTensor(paddingValue, input.dtype);
    return call("MatrixDiagPartV3", [input, toSizes(k), padding], { align });
  },
);

/** `x` with a diagonal of each matrix replaced. */
export const setDiag = api(
  "setDiag",
  "x, diagonal, { k, align }",
  (x: TensorLike, diagonal: TensorLike, { k = 0, align }: DiagonalOptions = {}): Tensor =>
    call("MatrixSetDiagV3", [...toTensors([x, diagonal]), toSizes(k)], { align }),
);
