/** Reductions that are made of others. */
import { FLOATS } from "../../abstract/dtype.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { sequence } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map, reduce } from "../../kernel-ir/compute.js";
import { stopGradient } from "../array/identity.js";
import { ranked } from "../core/batching.js";
import { call, type TensorLike, toTensor } from "../core/call.js";
import { reshapeLike } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { isFinite } from "../elementwise/comparison.js";
import { where } from "../elementwise/select.js";
import type { ReductionOptions } from "./family.js";

defineOp({
  name: "L2Loss",
  inputs: { t: "T" },
  outputs: { output: "T" },
  types: { T: FLOATS },
  infer: () => [[]],
  lower([x]) {
    const halfSquares = map([x], (element) => element.mul(element).mul(0.5));
    return [reduce("add", halfSquares, sequence(0, x.shape.length))];
  },
  gradient: (dy, { inputs: [x] }) => [() => x.mul(dy)],
  batch: ranked(([x]) => [
    x.tensor
      .square()
      .mul(0.5)
      .sum({ axis: sequence(1, x.rank + 1) }),
  ]),
});

/** Half the sum of the squares. */
export const l2Loss = api("l2Loss", "x", (x: TensorLike): Tensor => call("L2Loss", [toTensor(x)]));

export interface NormOptions extends ReductionOptions {
  /** The power: a positive number or Infinity. The default is 2. */
  ord?: number;
}

/** The norm of the elements along `axis`, taken as one vector. At zero its gradient is zero. */
export const norm = api(
  "norm",
  "x, { ord, axis, keepDims }",
  (x: TensorLike, { ord = 2, ...options }: NormOptions = {}): Tensor => {
    if (typeof ord !== "number" || !(ord > 0)) {
      throw invalid(`ord must be a positive number, but is ${describeValue(ord)}.`);
    }
    const input = toTensor(x);
    if (ord === 1) return input.abs().sum(options);
    if (ord === Infinity) return input.abs().max(options).maximum(0);
    if (ord === 2) return flatAtZero(input.square().sum(options), (total) => total.sqrt());
    const powers = flatAtZero(input.abs(), (magnitude) => magnitude.pow(ord));
    return flatAtZero(powers.sum(options), (total) => total.pow(1 / ord));
  },
);

/** A root's slope at 0 is infinite, and 0 times that is NaN, so the root never sees a 0. */
function flatAtZero(x: Tensor, power: (x: Tensor) => Tensor): Tensor {
  const isZero = x.equal(0);
  return where(isZero, 0, power(where(isZero, 1, x)));
}

/** Scales `x` down where its Euclidean norm along `axis` is over `limit`. */
export const clipByNorm = api(
  "clipByNorm",
  "x, limit, { axis }",
  (x: TensorLike, limit: TensorLike, { axis }: Pick<ReductionOptions, "axis"> = {}): Tensor => {
    const input = toTensor(x);
    return input.div(norm(input, { axis, keepDims: true }).div(limit).maximum(1));
  },
);

/** `log(sum(exp(x)))`, without overflow. */
export const logSumExp = api(
  "logSumExp",
  "x, { axis, keepDims }",
  (x: TensorLike, options: ReductionOptions = {}): Tensor => {
    const input = toTensor(x);
    const top = stopGradient(input.max({ axis: options.axis, keepDims: true }));
    const shift = where(isFinite(top), top, 0);
    const shifted = input.sub(shift).exp().sum(options).log();
    return shifted.add(reshapeLike(shift, shifted));
  },
);
