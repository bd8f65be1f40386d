import { FLOATS, isInteger, NUMBERS } from "../../abstract/dtype.js";
import { unary } from "./family.js";

const steps = { types: FLOATS, gradient: () => null };

/** The greatest whole number that is at most `x`. */
export const floor = unary({ name: "Floor", ...steps, scalar: (x) => x.floor() });

/** The least whole number that is at least `x`. */
export const ceil = unary({ name: "Ceil", ...steps, scalar: (x) => x.ceil() });

/** The nearest whole number. Halves go to the even one, unlike with `Math.round`. */
export const round = unary({
  name: "Round",
  ...steps,
  types: NUMBERS,
  scalar: (x) => (isInteger(x.dtype) ? x : x.round()),
});

/** `round`, for floats only. */
export const rint = unary({ name: "Rint", ...steps, scalar: (x) => x.round() });
