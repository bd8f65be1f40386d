/** Pieces that many gradient rules share. */
import { isKnown, sameShape, sequence } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { call, callMany, toSizes } from "./call.js";

/** The shape of `x` as an int32 vector: a constant where it is known, so that `x` is not kept. */
export function shapeOf(x: Tensor): Tensor {
  const { shape } = x.type;
  return isKnown(shape) ? toSizes(shape) : call("Shape", [x]);
}

export function reshapeLike(gradient: Tensor, x: Tensor): Tensor {
  const { shape } = x.type;
  if (isKnown(shape) && sameShape(shape, gradient.type.shape)) return gradient;
  return call("Reshape", [gradient, shapeOf(x)]);
}

export function broadcastLike(tangent: Tensor, x: Tensor): Tensor {
  const { shape } = x.type;
  if (isKnown(shape) && sameShape(shape, tangent.type.shape)) return tangent;
  return call("BroadcastTo", [tangent, shapeOf(x)]);
}

/** Sums `gradient` over the axes along which `x` was broadcast. */
export function unbroadcast(gradient: Tensor, x: Tensor): Tensor {
  const [from, to] = [gradient.type.shape, x.type.shape];
  if (from === null || !isKnown(to)) {
    const [axes] = callMany("BroadcastGradientArgs", [shapeOf(x), shapeOf(gradient)]);
    return reshapeLike(call("Sum", [gradient, axes]), x);
  }
  const lead = from.length - to.length;
  const axes = sequence(0, from.length).filter(
    (axis) => axis < lead || (to[axis - lead] === 1 && from[axis] !== 1),
  );
  return reshapeLike(axes.length > 0 ? call("Sum", [gradient, toSizes(axes)]) : gradient, x);
}
