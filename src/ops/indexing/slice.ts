import { INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { formatShape, unknownShape } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import * as views from "../../kernel-ir/views.js";
import { onesLike } from "../array/creation.js";
import { slicedValues } from "../array/known-values.js";
import { leading, stacking } from "../core/batching.js";
import { call, type Sizes, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { ifKnown, vectorValues } from "../core/shape-rules.js";

defineOp({
  name: "Slice",
  inputs: { input: "T", begin: "Index", size: "Index" },
  outputs: { output: "T" },
  types: { Index: INDICES },
  staticInputs: ["begin", "size"],
  infer([x, ...bounds]) {
    const given = [x.shape, vectorValues(bounds[0], "begin"), vectorValues(bounds[1], "size")];
    const rank = given.find((list) => list !== null)?.length;
    if (rank === undefined) return [null];
    const [whole, begin, sizes] = given.map((list) => list ?? unknownShape(rank)!);
    const misfit = (remedy: string): Error =>
      invalid(
        `a slice of size ${formatShape(sizes)} at ${formatShape(begin)} does not fit in ` +
          `${formatShape(whole)}. ${remedy}.`,
      );
    if (begin.length !== rank || sizes.length !== rank) {
      throw misfit("Give a start and a size for each axis");
    }
    const shape = sizes.map((size, axis) => {
      const [start, least] = [begin[axis] ?? 0, size === -1 ? 0 : (size ?? 0)];
      if (start < 0 || least < 0 || start + least > (whole[axis] ?? Infinity)) {
        throw misfit("A size of -1 takes all that is left, and at() takes negative bounds");
      }
      return size === -1 ? ifKnown([whole[axis], begin[axis]], (n, from) => n - from) : size;
    });
    return [{ shape, values: slicedValues(x, begin, shape) }];
  },
  lower: ([x], { valuesOf, outputs }) => [views.slice(x, valuesOf(1), outputs[0].shape)],
  gradient: (dy, { inputs: [x, begin] }) => [
    () => {
      const start = toSizes(begin);
      const bounds = [start, start.add(shapeOf(dy)), onesLike(start)];
      return call("StridedSliceGrad", [shapeOf(x), ...bounds, dy]);
    },
  ],
  batch: stacking({ begin: leading(0), size: leading(-1) }),
});

/** The box of `x` that starts at `begin`. A `size` of -1 takes all that is left of its axis. */
export const slice = api(
  "slice",
  "x, begin, size",
  (x: TensorLike, begin: Sizes, size: Sizes): Tensor =>
    call("Slice", [toTensor(x), toSizes(begin), toSizes(size)]),
);
