import { byteWidth, isInteger, NUMBERS } from "../../abstract/dtype.js";
import { sizeOf } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { convert, map, reduce, uniform } from "../../kernel-ir/compute.js";
import { call } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { reduction, type ReductionBackward } from "./family.js";

/** The sum. */
export const sum = reduction({
  name: "Sum",
  types: NUMBERS,
  lower: (...args) => reduce("add", ...args),
  gradient: ({ dy, x }) => dy.broadcastTo(shapeOf(x)),
});

/** The mean. That of integers is truncated. */
export const mean = reduction({
  name: "Mean",
  types: NUMBERS,
  lower(x, axes, keepDims) {
    // Integers are summed wide, so that the sum does not wrap where the mean would fit.
    const terms = isInteger(x.dtype) && byteWidth(x.dtype) < 8 ? convert(x, "int64") : x;
    const total = reduce("add", terms, axes, keepDims);
    const count = sizeOf(axes.map((axis) => x.shape[axis]));
    const divisor = isInteger(x.dtype) ? Math.max(count, 1) : count;
    return map([total, uniform(divisor, total.dtype)], (a, n) => a.div(n));
  },
  gradient({ dy, x }) {
    const sizeOfTensor = (t: Tensor): Tensor => call("Size", [t]).cast("float64");
    const count =
      x.size !== null && dy.size !== null
        ? x.size / dy.size
        : sizeOfTensor(x).div(sizeOfTensor(dy)).cast(x.dtype);
    return dy.div(count).broadcastTo(shapeOf(x));
  },
});

function splitAmongTies({ dy, x, y, axes }: ReductionBackward): Tensor {
  const isExtreme = x.equal(y).cast(x.dtype);
  return isExtreme.div(sum(isExtreme, { axis: axes, keepDims: true })).mul(dy);
}

/** The greatest element, or NaN if there is one. Ties share the gradient. */
export const max = reduction({
  name: "Max",
  types: NUMBERS,
  lower: (...args) => reduce("max", ...args),
  gradient: splitAmongTies,
});

/** The least element, or NaN if there is one. Ties share the gradient. */
export const min = reduction({
  name: "Min",
  types: NUMBERS,
  lower: (...args) => reduce("min", ...args),
  gradient: splitAmongTies,
});

/** Whether every element is true. */
export const all = reduction({
  name: "All",
  types: ["bool"],
  lower: (...args) => reduce("min", ...args),
});

/** Whether some element is true. */
export const any = reduction({
  name: "Any",
  types: ["bool"],
  lower: (...args) => reduce("max", ...args),
});
