/**
 * Expands the math functions into primitives, so that a device need implement only those. Special
 * values follow C. Whether or not `mulAdd` is fused, errors stay within about 2 ULP, but for the
 * hot float32 functions exp, sigmoid (2.4), erf and tanh (2.8), which trade a little for speed.
 * Every table of coefficients is a minimax fit, with the constant term first.
 */
import { isHalf } from "../../abstract/dtype.js";
import { type MathFunction, rewrite, type Scalar, type ScalarOp } from "../scalar.js";
import { erf, erfc, erfcInPairs } from "./erf.js";
import { exp, expm1, sigmoid } from "./exp.js";
import { float32ToHalf, halfToFloat32 } from "./half.js";
import { acosh, asinh, atanh, cosh, sinh, tanh } from "./hyperbolic.js";
import { acos, asin, atan, atan2 } from "./inverse-trigonometric.js";
import { log, log1p } from "./log.js";
import { pow, powInPairs } from "./pow.js";
import { IN_FLOAT32 } from "./quarter-turns-float32.js";
import { IN_FLOAT64 } from "./quarter-turns.js";
import { trigonometry } from "./trigonometric.js";

type Expansions = Record<MathFunction, (...args: Scalar[]) => Scalar>;

const EXPANSIONS: Expansions = {
  ...{ exp, expm1, log, log1p, pow, sigmoid, erf, erfc },
  ...{ ...trigonometry(IN_FLOAT64), asin, acos, atan, atan2 },
  ...{ sinh, cosh, tanh, asinh, acosh, atanh },
};

/** The functions that take float32 through float64 have slower forms that do not. */
const WITHOUT_FLOAT64: Expansions = {
  ...EXPANSIONS,
  ...trigonometry(IN_FLOAT32),
  pow: powInPairs,
  erfc: erfcInPairs,
};

function isMathFunction(op: ScalarOp): op is MathFunction {
  return op in EXPANSIONS;
}

function expandCast(cast: Scalar): Scalar {
  const [source] = cast.args;
  const x = isHalf(source.dtype) ? halfToFloat32(source) : source;
  if (isHalf(cast.dtype)) return float32ToHalf(x.cast("float32"), cast.dtype);
  return x === source ? cast : x.cast(cast.dtype);
}

/** `root` with no math function in it, and no cast to or from a 16-bit float. */
export function expandMath(root: Scalar): Scalar {
  return expand(root, EXPANSIONS);
}

/** The same for an expression that has no float64, and must gain none. */
export function expandMathWithoutFloat64(root: Scalar): Scalar {
  return expand(root, WITHOUT_FLOAT64);
}

function expand(root: Scalar, expansions: Expansions): Scalar {
  return rewrite(root, (node) => {
    if (isMathFunction(node.op)) return expansions[node.op](...node.args);
    return node.op === "cast" ? expandCast(node) : node;
  });
}
