import { DENSE, NUMBERS } from "../../abstract/dtype.js";
import { binary, unary } from "./family.js";

const equality = { types: DENSE, isPredicate: true };
const order = { types: NUMBERS, isPredicate: true };

/** Whether `x` equals `y`. */
export const equal = binary({ name: "Equal", ...equality, scalar: (x, y) => x.eq(y) });

/** Whether `x` differs from `y`. */
export const notEqual = binary({ name: "NotEqual", ...equality, scalar: (x, y) => x.ne(y) });

/** Whether `x < y`. */
export const less = binary({ name: "Less", ...order, scalar: (x, y) => x.lt(y) });

/** Whether `x <= y`. */
export const lessEqual = binary({ name: "LessEqual", ...order, scalar: (x, y) => x.le(y) });

/** Whether `x > y`. */
export const greater = binary({ name: "Greater", ...order, scalar: (x, y) => x.gt(y) });

/** Whether `x >= y`. */
export const greaterEqual = binary({ name: "GreaterEqual", ...order, scalar: (x, y) => x.ge(y) });

/** Whether both are true. */
export const logicalAnd = binary({
  name: "LogicalAnd",
  types: ["bool"],
  scalar: (x, y) => x.and(y),
});

/** Whether either is true. */
export const logicalOr = binary({ name: "LogicalOr", types: ["bool"], scalar: (x, y) => x.or(y) });

/** Whether `x` is false. */
export const logicalNot = unary({ name: "LogicalNot", types: ["bool"], scalar: (x) => x.not() });
