import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { formatShape, isKnown, normalizeAxis, shapesAgree } from "../../abstract/shape.js";
import { formatType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { fill } from "../array/creation.js";
import { concat } from "../array/join.js";
import { size } from "../array/shapes.js";
import { call, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { at } from "./at.js";
import { gather } from "./gather.js";

/** `mask`, once it is sure to have the shape of the axes that it covers. */
function checkedMask(x: Tensor, mask: Tensor, axis: number): Tensor {
  const [whole, own] = [x.type.shape, mask.shape];
  const covered = whole && whole.slice(normalizeAxis(axis, whole.length)).slice(0, own.length);
  if (!shapesAgree(covered, own)) {
    throw invalid(
      `a mask of shape ${formatShape(own)} does not match ${formatShape(whole)} from axis ${axis} on.`,
    );
  }
  if (isKnown(covered) && isKnown(own)) return mask;
  // Select does not broadcast, so it compares the sizes when each call brings them.
  const sizes = own.map((_, i) => x.dim(axis + i));
  return call("Select", [mask, fill(sizes, true), fill(sizes, false)]);
}

/** `x` with the axes that `mask` covers as one. */
function flattened(x: Tensor, mask: Tensor, axis: number): Tensor {
  if (mask.rank === 1) return x;
  const sizes = shapeOf(x);
  const after = at(at(sizes, [axis]), [mask.rank]);
  return x.reshape(concat([at(sizes, [0, axis]), toSizes([size(mask)]), after], 0));
}

/**
 * The slices of `x` where `mask` is true. The mask covers as many axes as it has, from `axis` on,
 * and they become one.
 */
export const booleanMask = api(
  "booleanMask",
  "x, mask, { axis }",
  (x: TensorLike, mask: TensorLike, { axis = 0 }: { axis?: number } = {}): Tensor => {
    const [input, flags] = [toTensor(x), toTensor(mask, "bool")];
    if (flags.dtype !== "bool" || !flags.rank) {
      const type = formatType(flags.type);
      throw invalid(`the mask must be bool and have a known rank of 1 or more, but is ${type}.`);
    }
    const kept = call("Where", [checkedMask(input, flags, axis).reshape([-1])]).reshape([-1]);
    const merged = axis < 0 ? axis + flags.rank - 1 : axis;
    return gather(flattened(input, flags, axis), kept, { axis: merged });
  },
);
