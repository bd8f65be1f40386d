/** Running sums and products. */
import { INDICES, NUMBERS } from "../../abstract/dtype.js";
import { api } from "../../abstract/public.js";
import { normalizeAxis, sizeOf } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { callRoutine, convert, wrappingDType } from "../../kernel-ir/compute.js";
import { attr } from "../core/attr.js";
import { nextAxes, stacking } from "../core/batching.js";
import { call, type Size, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { scalarValue, withRank, withRankAtLeast } from "../core/shape-rules.js";
import { where } from "../elementwise/select.js";

export interface CumulativeOptions {
  /** The default is 0. */
  axis?: Size;
  /** Leaves each element out of its own total. */
  exclusive?: boolean;
  /** Runs from the last element to the first. */
  reverse?: boolean;
}

function cumulative(
  name: string,
  combiner: "add" | "mul",
  gradient: (dy: Tensor, options: CumulativeOptions, x: Tensor, y: Tensor) => Tensor,
): (x: TensorLike, options?: CumulativeOptions) => Tensor {
  defineOp({
    name,
    inputs: { x: "T", axis: "Tidx" },
    outputs: { out: "T" },
    types: { T: NUMBERS, Tidx: INDICES },
    attrs: { exclusive: attr.bool(false), reverse: attr.bool(false) },
    staticInputs: ["axis"],
    infer([x, axisType]) {
      withRank(axisType, 0, "the axis");
      const [shape, axis] = [withRankAtLeast(x, 1, "x"), scalarValue(axisType, "the axis")];
      if (shape !== null && axis !== null) normalizeAxis(axis, shape.length);
      return [shape];
    },
    lower([x], { attrs, valuesOf }) {
      const { shape } = x;
      const axis = normalizeAxis(valuesOf(1)[0], shape.length);
      const dtype = wrappingDType(x.dtype);
      const [outer, inner] = [sizeOf(shape.slice(0, axis)), sizeOf(shape.slice(axis + 1))];
      return callRoutine(
        { name: "scan", dtype, outer, length: shape[axis], inner, combiner, ...attrs },
        [convert(x, dtype)],
        [{ dtype, shape }],
      );
    },
    gradient: (dy, { inputs: [x, axis], outputs: [y], attrs }) => [
      () => gradient(dy, { axis, ...attrs }, x, y),
    ],
    batch: stacking({ axis: nextAxes }),
  });
  return api(
    name.toLowerCase(),
    "x, { axis, exclusive, reverse }",
    (x, { axis = 0, exclusive, reverse } = {}) =>
      call(name, [toTensor(x), toSizes(axis)], { exclusive, reverse }),
  );
}

/** For each element, the sum of `terms` over the totals that the element is part of. */
function sumOverTotals(terms: Tensor, options: CumulativeOptions): Tensor {
  return cumsum(terms, { ...options, reverse: !options.reverse });
}

/** The running sum along an axis. */
export const cumsum = cumulative("Cumsum", "add", sumOverTotals);

/**
 * The running product along an axis. Its first and second derivatives are right where there are
 * zeros too, though a third by three different zeros is not.
 */
export const cumprod = cumulative("Cumprod", "mul", (dy, options, x, y): Tensor => {
  // A zero cannot be divided out of the totals, so it is left out of them instead. The totals
  // without a later zero are zero anyway, but the second one's change with the first.
  const isZero = x.equal(0);
  const count = where(isZero, cumsum(isZero.cast("int32"), { ...options, exclusive: false }), 0);
  const [isFirst, isSecond] = [count.equal(1), count.equal(2)];
  const without = (isLeftOut: Tensor): Tensor =>
    sumOverTotals(dy.mul(cumprod(where(isLeftOut, 1, x), options)), options);
  const first = cumsum(where(isFirst, x, 0), options);
  const byLater = where(
    isSecond,
    first.mul(without(isFirst.logicalOr(isSecond))),
    sumOverTotals(dy.mul(y), options).div(where(isZero, 1, x)),
  );
  return where(isFirst, without(isFirst), byLater);
});
