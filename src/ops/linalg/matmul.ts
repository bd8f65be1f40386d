import { NUMBERS } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  broadcastShapes,
  type Dim,
  dimsAgree,
  formatShape,
  type PartialShape,
  sequence,
} from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { multiplyMatrices } from "../../kernel-ir/matmul.js";
import type { Value } from "../../kernel-ir/value.js";
import { permute } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { broadcasting } from "../core/batching.js";
import { call, type TensorLike, toTensors } from "../core/call.js";
import { unbroadcast } from "../core/gradients.js";
import { defineOp, type Partials } from "../core/op.js";
import { withRank, withRankAtLeast } from "../core/shape-rules.js";
import { batchedEinsum } from "./equation.js";

export interface MatmulOptions {
  /** Swaps the last two axes of `a` first. */
  transposeA?: boolean;
  /** Swaps the last two axes of `b` first. */
  transposeB?: boolean;
}

type Flags = readonly [transposeA: boolean, transposeB: boolean];

function productShape(a: PartialShape, b: PartialShape, flags: Flags): PartialShape {
  const [[m, inner], [otherInner, n]] = [a, b].map((shape, i): Dim[] => {
    const matrix = shape?.slice(-2) ?? [null, null];
    return flags[i] ? matrix.reverse() : matrix;
  });
  if (!dimsAgree(inner, otherInner)) {
    const [left, right] = [a, b].map((x, i) => formatShape(x) + (flags[i] ? " transposed" : ""));
    throw invalid(
      `${left} cannot be multiplied by ${right}: the inner sizes ${inner} and ${otherInner} ` +
        "differ. Transpose or reshape one side.",
    );
  }
  const batch = broadcastShapes(a && a.slice(0, -2), b && b.slice(0, -2));
  return batch && [...batch, m, n];
}

function lowerProduct(operands: readonly Value[], flags: Flags): Value[] {
  const [a, b] = operands.map((x, i) => {
    const rank = x.shape.length;
    return flags[i] ? permute(x, [...sequence(0, rank - 2), rank - 1, rank - 2]) : x;
  });
  return [multiplyMatrices(a, b)];
}

function productGradient(dy: Tensor, [a, b]: readonly Tensor[], flags: Flags): Partials {
  const [transposeA, transposeB] = flags;
  const byA = (): Tensor =>
    transposeA
      ? matmul(b, dy, { transposeA: transposeB, transposeB: true })
      : matmul(dy, b, { transposeB: !transposeB });
  const byB = (): Tensor =>
    transposeB
      ? matmul(dy, a, { transposeA: true, transposeB: transposeA })
      : matmul(a, dy, { transposeA: !transposeA });
  if (a.rank === 2 && b.rank === 2) return [byA, byB];
  return [() => unbroadcast(byA(), a), () => unbroadcast(byB(), b)];
}

defineOp({
  name: "MatMul",
  inputs: { a: "T", b: "T" },
  outputs: { product: "T" },
  types: { T: NUMBERS },
  attrs: { transpose_a: attr.bool(false), transpose_b: attr.bool(false) },
  infer: ([a, b], { transpose_a, transpose_b }) => [
    productShape(withRank(a, 2, "a"), withRank(b, 2, "b"), [transpose_a, transpose_b]),
  ],
  lower: (inputs, { attrs }) => lowerProduct(inputs, [attrs.transpose_a, attrs.transpose_b]),
  gradient: (dy, { inputs, attrs }) =>
    productGradient(dy, inputs, [attrs.transpose_a, attrs.transpose_b]),
  // Unlike a product that broadcasts, this gives a shared factor its gradient in one product too.
  batch: (inputs, { attrs: { transpose_a, transpose_b } }) => [
    batchedEinsum(`${transpose_a ? "ki" : "ik"},${transpose_b ? "jk" : "kj"}->ij`, inputs),
  ],
});

defineOp({
  name: "BatchMatMulV2",
  inputs: { x: "T", y: "T" },
  outputs: { output: "T" },
  types: { T: NUMBERS },
  attrs: { adj_x: attr.bool(false), adj_y: attr.bool(false) },
  infer: ([x, y], { adj_x, adj_y }) => [
    productShape(withRankAtLeast(x, 2, "a"), withRankAtLeast(y, 2, "b"), [adj_x, adj_y]),
  ],
  lower: (inputs, { attrs }) => lowerProduct(inputs, [attrs.adj_x, attrs.adj_y]),
  gradient: (dy, { inputs, attrs }) => productGradient(dy, inputs, [attrs.adj_x, attrs.adj_y]),
  batch: broadcasting,
});

/** The matrix product over the last two axes. The axes before them broadcast. */
export const matmul = api(
  "matmul",
  "a, b, { transposeA, transposeB }",
  (a: TensorLike, b: TensorLike, options: MatmulOptions = {}): Tensor => {
    const { transposeA, transposeB } = options;
    const inputs = toTensors([a, b]);
    return inputs.every(({ rank }) => rank !== null && rank <= 2)
      ? call("MatMul", inputs, { transpose_a: transposeA, transpose_b: transposeB })
      : call("BatchMatMulV2", inputs, { adj_x: transposeA, adj_y: transposeB });
  },
);
