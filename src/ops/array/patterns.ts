/** Tensors of common patterns, composed of other ops. */
import { isFloat } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import type { Tensor } from "../../abstract/tensor.js";
import { type Size, type Sizes, type TensorLike, toSizes } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { where } from "../elementwise/select.js";
import { oneHot } from "../indexing/one-hot.js";
import { withDType } from "./arguments.js";
import { type DTypeOptions, onesLike, range } from "./creation.js";
import { concat } from "./join.js";

export interface EyeOptions extends DTypeOptions {
  /** As many as the rows by default. */
  numColumns?: Size;
  /** The sizes of leading axes, along which the matrix repeats. */
  batchShape?: Sizes;
}

/** The identity matrix, float32 unless `dtype` says otherwise. */
export const eye = api(
  "eye",
  "numRows, { numColumns, batchShape, dtype }",
  (numRows: Size, { numColumns = numRows, batchShape, dtype }: EyeOptions = {}): Tensor => {
    const matrix = oneHot(range(toSizes(numRows)), numColumns, { dtype });
    if (batchShape === undefined) return matrix;
    return matrix.broadcastTo(concat([toSizes(batchShape), shapeOf(matrix)], 0));
  },
);

/**
 * `num` evenly spaced floats from `start` to exactly `stop`. If those are not scalars, they
 * broadcast, and the steps lie along a new first axis.
 */
export const linspace = api(
  "linspace",
  "start, stop, num, { dtype }",
  (start: TensorLike, stop: TensorLike, num: Size, { dtype }: DTypeOptions = {}): Tensor => {
    const [first, last] = withDType([start, stop], dtype);
    if (!isFloat(first.dtype)) {
      throw invalid(`the ends must be floats, not ${first.dtype}. Use cast().`);
    }
    const span = last.sub(first);
    const count = toSizes(num);
    const index = range(count).reshape(concat([toSizes([num]), onesLike(shapeOf(span))], 0));
    const gaps = count.sub(1).maximum(1);
    const steps = index.cast(span.dtype).mul(span.div(gaps.cast(span.dtype)));
    return where(index.equal(gaps), last, first.add(steps));
  },
);
