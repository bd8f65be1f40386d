/** Matmul as a product of strided matrices. */
import { type Shape, sizeOf } from "../../abstract/shape.js";
import type { Place } from "../../kernel-ir/plan.js";
import type { MatMulRoutine } from "../../kernel-ir/routine.js";
import { denseLocator, type Factor, type Product } from "./factors.js";
import { RUN } from "./storage.js";

/** An index of a factor: how far it goes, and how far apart its elements lie. */
interface Axis {
  readonly size: number;
  readonly stride: number;
}

export function matmulProduct(
  { dtype, batchShape, m, n, k, a, b }: MatMulRoutine,
  [left, right]: readonly Place[],
  [output]: readonly Place[],
): Omit<Product, "epilogue"> {
  const batchesOf = (strides: Shape): Axis[] =>
    batchShape.map((size, i) => ({ size, stride: strides[i] })).filter(({ size }) => size > 1);
  const axis = (size: number, stride: number): Axis => ({ size, stride });
  return {
    ...{ dtype, batches: sizeOf(batchShape), m, n, k },
    a: stridedFactor(left, batchesOf(a.batch), axis(m, a.row), axis(k, a.column)),
    b: stridedFactor(right, batchesOf(b.batch), axis(n, b.column), axis(k, b.row)),
    result: { place: output, locator: denseLocator(m, n) },
  };
}

export function stridedFactor(
  place: Place,
  batches: readonly Axis[],
  own: Axis,
  summed: Axis,
): Factor {
  const isAlongK = own.size === 1 || (summed.stride === 1 && summed.size > 1);
  const [inner, outer] = isAlongK ? [summed, own] : [own, summed];
  const hasRuns =
    inner.stride === 1 &&
    inner.size % RUN === 0 &&
    [...batches, outer].every(({ size, stride }) => size === 1 || stride % RUN === 0);
  const locator: Factor["locator"] = (shader) => {
    const [ownStride, summedStride] = [own, summed].map(({ stride }) => shader.parameter(stride));
    const matrix = batches.map(({ size, stride }) =>
      [size, stride].map((x) => shader.parameter(x)),
    );
    return (batch, i, k) => {
      let rest = batch;
      const offsets = matrix.toReversed().map(([size, stride]) => {
        const offset = `${rest} % ${size} * ${stride}`;
        rest = `${rest} / ${size}`;
        return offset;
      });
      return { at: [...offsets, `${i} * ${ownStride}`, `${k} * ${summedStride}`].join(" + ") };
    };
  };
  return { place, locator, isAlongK, hasRuns };
}
