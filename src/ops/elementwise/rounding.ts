import { FLOATS, isInteger, NUMBERS } from "../../abstract/dtype.js";
import { api } from "../../abstract/public.js";
import type { Tensor } from "../../abstract/tensor.js";
import { call, type TensorLike, toTensor } from "../core/call.js";
import { unary } from "./family.js";

const steps = { types: FLOATS, gradient: () => null };

/** The greatest whole number that is at most `x`. */
export const floor = unary({ name: "Floor", ...steps, scalar: (x) => x.floor() });

/** The least whole number that is at least `x`. */
export const ceil = unary({ name: "Ceil", ...steps, scalar: (x) => x.ceil() });

const roundOp = unary({
  name: "Round",
  ...steps,
  types: NUMBERS,
  scalar: (x) => (isInteger(x.dtype) ? x : x.round()),
});

/** The nearest whole number. Halves go to the even one, unlike with `Math.round`. */
export const round = api("round", "x", (x: TensorLike): Tensor => {
  const input = toTensor(x);
  // TensorFlow 2.19's kernel turns integers into zeros, so an export must not give it any.
  return isInteger(input.dtype) ? call("Identity", [input]) : roundOp(input);
});

/** `round`, for floats only. */
export const rint = unary({ name: "Rint", ...steps, scalar: (x) => x.round() });
