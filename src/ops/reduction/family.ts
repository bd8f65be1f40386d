/** The helper that makes the record and the public function of a reduction. */
import { type DType, INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  formatShape,
  isKnown,
  type PartialShape,
  sequence,
  unknownShape,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { Value } from "../../kernel-ir/value.js";
import { attr } from "../core/attr.js";
import { nextAxes, stacking } from "../core/batching.js";
import { call, type Size, type Sizes, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { staticType } from "../core/inference.js";
import { defineOp } from "../core/op.js";
import { knownValues, normalizeAxes } from "../core/shape-rules.js";

export interface ReductionOptions {
  /** The axes to reduce; all of them by default. */
  axis?: Size | Sizes;
  /** Keeps the reduced axes, with size 1. */
  keepDims?: boolean;
}

export type ReductionFunction = (x: TensorLike, options?: ReductionOptions) => Tensor;

/** The forward call, with `dy` and `y` given back their reduced axes so that they broadcast. */
export interface ReductionBackward {
  readonly dy: Tensor;
  readonly x: Tensor;
  readonly y: Tensor;
  readonly axes: Tensor;
}

interface Reduction {
  readonly name: string;
  readonly types: readonly DType[];
  lower(x: Value, axes: readonly number[], keepDims: boolean): Value;
  gradient?(backward: ReductionBackward): Tensor;
}

function reducedShape({ shape }: TensorType, axes: TensorType, keepDims: boolean): PartialShape {
  if (axes.shape !== null && axes.shape.length > 1) {
    throw invalid(`the axes must be a scalar or a vector, not ${formatShape(axes.shape)}.`);
  }
  const values = knownValues(axes);
  if (shape === null) return null;
  if (values === null) return keepDims ? unknownShape(shape.length) : null;
  const reduced = normalizeAxes(values, shape.length);
  return keepDims
    ? shape.map((size, axis) => (reduced.includes(axis) ? 1 : size))
    : shape.filter((_, axis) => !reduced.includes(axis));
}

function allAxes(x: Tensor): Tensor {
  if (x.rank !== null) return toSizes(sequence(0, x.rank));
  return call("Range", [toSizes(0), call("Rank", [x]), toSizes(1)]);
}

/** For each axis of `x`, whether it is among `axes`. */
export function isReduced(x: Tensor, axes: Tensor): Tensor {
  const positions = allAxes(x).expandDims(1);
  const listed = toSizes(axes).reshape([1, -1]);
  const fromEnd = listed.add(call("Rank", [x]));
  return positions.equal(listed).logicalOr(positions.equal(fromEnd)).any({ axis: 1 });
}

/** The shape that reducing `x` gives with `keepDims`. */
function keptShape(x: Tensor, axes: Tensor): Sizes {
  const known = reducedShape(x.type, staticType(axes), true);
  return isKnown(known) ? known : call("SelectV2", [isReduced(x, axes), toSizes(1), shapeOf(x)]);
}

export function reduction({ name, types, lower, gradient }: Reduction): ReductionFunction {
  const type = types.includes("bool") ? "bool" : "T";
  defineOp({
    name,
    inputs: { input: type, reduction_indices: "Tidx" },
    outputs: { output: type },
    types: { T: types, Tidx: INDICES },
    attrs: { keep_dims: attr.bool(false) },
    staticInputs: ["reduction_indices"],
    infer: ([x, axes], { keep_dims }) => [reducedShape(x, axes, keep_dims)],
    lower: ([x], { attrs, valuesOf }) => [
      lower(x, normalizeAxes(valuesOf(1), x.shape.length), attrs.keep_dims),
    ],
    gradient:
      gradient &&
      ((dy, { inputs: [x, axes], outputs: [y], attrs }) => [
        () => {
          if (attrs.keep_dims || y.rank === 0) return gradient({ dy, x, y, axes });
          const shape = keptShape(x, axes);
          return gradient({ dy: dy.reshape(shape), x, y: y.reshape(shape), axes });
        },
      ]),
    batch: stacking({ reduction_indices: nextAxes }),
  });
  return api(name.toLowerCase(), "x, { axis, keepDims }", (x, { axis, keepDims } = {}) => {
    const input = toTensor(x);
    const axes = axis === undefined ? allAxes(input) : toSizes(axis);
    return call(name, [input, axes], { keep_dims: keepDims });
  });
}
