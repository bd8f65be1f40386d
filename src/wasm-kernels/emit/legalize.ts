/** Rewrites the scalar operations that WASM SIMD lacks, or that would trap, into ones that it has. */
import { isBigInt, isFloat, isInteger, isUnsigned } from "../../abstract/dtype.js";
import { bitsOf, formatOf } from "../../kernel-ir/math/float.js";
import { expandMath } from "../../kernel-ir/math/index.js";
import { apply, literal, rewrite, Scalar } from "../../kernel-ir/scalar.js";

export function legalize(root: Scalar): Scalar {
  return rewrite(expandMath(root), legalizeNode);
}

function legalizeNode(node: Scalar): Scalar {
  const { op, dtype } = node;
  const [a, b] = node.args;
  switch (op) {
    case "cast":
    case "bitcast":
      if (dtype === "bool") return a.ne(0);
      return a.dtype === "bool" ? a.select(literal(1, dtype), 0) : node;
    case "abs":
      // The engine would build the mask anew for each instruction, where a constant is kept.
      if (isFloat(dtype)) return bitsOf(a).and(~formatOf(a).signBit).bitcast(dtype);
      return isUnsigned(dtype) ? a : node;
    case "neg":
      return isFloat(dtype) ? bitsOf(a).xor(formatOf(a).signBit).bitcast(dtype) : node;
    case "floor":
    case "ceil":
    case "trunc":
    case "round":
      return isFloat(dtype) ? node : a;
    case "mulAdd":
      return isFloat(dtype) ? node : a.mul(b).add(node.args[2]);
    case "div":
    case "rem":
      return isInteger(dtype) ? divideSafely(op, a, b) : node;
    case "min":
    case "max":
      if (dtype === "bool") return op === "min" ? a.and(b) : a.or(b);
      if (!isBigInt(dtype)) return node;
      return legalizeNode(op === "min" ? b.lt(a) : a.lt(b)).select(b, a);
    case "lt":
    case "le":
      return a.dtype === "uint64" ? new Scalar(op, dtype, node.args.map(inSignedOrder)) : node;
    default:
      return node;
  }
}

/** WASM traps on a divisor of 0, and on the least integer divided by -1. */
function divideSafely(op: "div" | "rem", a: Scalar, b: Scalar): Scalar {
  if (isUnsigned(a.dtype)) return apply(op, a, b.eq(0).select(1, b));
  const result = apply(op, a, b.eq(0).or(b.eq(-1)).select(1, b));
  return op === "div" ? b.eq(-1).select(a.neg(), result) : result;
}

function inSignedOrder(x: Scalar): Scalar {
  return x.xor(1n << 63n).bitcast("int64");
}
