/** The instructions of each primitive, for expressions that `legalize` has been over. */
import { isFloat } from "../../abstract/dtype.js";
import { internal } from "../../abstract/errors.js";
import type { Scalar } from "../../kernel-ir/scalar.js";
import { convert, wrap } from "./conversions.js";
import {
  eachVector,
  extractLane,
  fromLanes,
  isWide,
  scalarType,
  shuffleWords,
  signOf,
  type Vectors,
  vectorType,
} from "./lanes.js";

export interface Features {
  readonly relaxedSimd: boolean;
}

/** The exact remainder of floats, by long division: WASM has no instruction for it. */
export const REMAINDER_FUNCTION = `
(func $remainder (param $x f64) (param $y f64) (result f64)
  (local $rest f64) (local $step f64)
  (local.set $rest (f64.abs (local.get $x)))
  (local.set $y (f64.abs (local.get $y)))
  (if (f64.lt (local.get $rest) (local.get $y)) (then (return (local.get $x))))
  (if (i32.eqz (i32.and (f64.lt (local.get $rest) (f64.const inf)) (f64.gt (local.get $y) (f64.const 0))))
    (then (return (f64.const nan))))
  (local.set $step (local.get $y))
  (loop $up
    (if (f64.le (f64.add (local.get $step) (local.get $step)) (local.get $rest))
      (then (local.set $step (f64.add (local.get $step) (local.get $step))) (br $up))))
  (loop $down
    (if (f64.ge (local.get $rest) (local.get $step))
      (then (local.set $rest (f64.sub (local.get $rest) (local.get $step)))))
    (local.set $step (f64.mul (local.get $step) (f64.const 0.5)))
    (br_if $down (f64.ge (local.get $step) (local.get $y))))
  (f64.copysign (local.get $rest) (local.get $x)))`;

function isLiteral(node: Scalar, test: (value: number) => boolean): boolean {
  return node.op === "literal" && test(Number(node.value));
}

function isZeroBits(node: Scalar): boolean {
  return isLiteral(node, (value) => Object.is(value, 0));
}

/** `args` are the values of `node.args`, and cheap to repeat. */
export function instructionsFor(
  node: Scalar,
  args: readonly Vectors[],
  features: Features,
): Vectors {
  const { op } = node;
  const { dtype } = op === "select" || op === "selectRare" ? node : node.args[0];
  const [type, sign] = [vectorType(dtype), signOf(dtype)];
  const simd = (instruction: string, operands = args): Vectors =>
    eachVector(dtype, (part) => `(${instruction} ${operands.map((x) => x[part]).join(" ")})`);
  const laneByLane = (build: (a: string, b: string) => string): Vectors =>
    fromLanes(dtype, (lane) =>
      build(extractLane(args[0], dtype, lane), extractLane(args[1], dtype, lane)),
    );
  const scalar = (name: string): Vectors =>
    laneByLane((a, b) => `(${scalarType(dtype)}.${name} ${a} ${b})`);

  switch (op) {
    case "add":
    case "sub":
    case "mul":
    case "neg":
    case "abs":
      return wrap(simd(`${type}.${op}`), dtype);
    case "sqrt":
    case "floor":
    case "ceil":
    case "trunc":
      return simd(`${type}.${op}`);
    case "round":
      return simd(`${type}.nearest`);
    case "mulAdd":
      if (features.relaxedSimd) return simd(`${type}.relaxed_madd`);
      return simd(`${type}.add`, [simd(`${type}.mul`, args.slice(0, 2)), args[2]]);
    case "div":
      return isFloat(dtype) ? simd(`${type}.div`) : scalar(`div_${sign}`);
    case "rem":
      if (!isFloat(dtype)) return scalar(`rem_${sign}`);
      if (isWide(dtype)) return laneByLane((a, b) => `(call $remainder ${a} ${b})`);
      return laneByLane(
        (a, b) =>
          `(f32.demote_f64 (call $remainder (f64.promote_f32 ${a}) (f64.promote_f32 ${b})))`,
      );
    case "min":
    case "max": {
      if (!isFloat(dtype)) return simd(`${type}.${op}_${sign}`);
      // The pseudo forms are one instruction instead of eight, but pass on only the left NaN.
      const extreme = simd(`${type}.p${op}`);
      if (isLiteral(node.args[1], (value) => !Number.isNaN(value))) return extreme;
      return simd("v128.or", [extreme, simd(`${type}.ne`, [args[1], args[1]])]);
    }
    case "eq":
    case "ne":
    case "lt":
    case "le": {
      const isOrdering = op === "lt" || op === "le";
      const masks = simd(`${type}.${op}${isOrdering && !isFloat(dtype) ? `_${sign}` : ""}`);
      return isWide(dtype) ? [shuffleWords(masks[0], masks[1], [0, 2, 4, 6])] : masks;
    }
    case "and":
    case "or":
    case "xor":
      return simd(`v128.${op}`);
    case "not":
      return wrap(simd("v128.not"), dtype);
    case "shl":
    case "shr": {
      const name = op === "shl" ? op : `shr_${sign}`;
      const [, bits] = node.args;
      const count = eachVector(dtype, () => `(i32.const ${bits.value})`);
      const shifted =
        bits.op === "literal" ? simd(`${type}.${name}`, [args[0], count]) : scalar(name);
      return op === "shl" ? wrap(shifted, dtype) : shifted;
    }
    case "select":
    case "selectRare": {
      const [[mask], ifTrue, ifFalse] = args;
      const masks = isWide(dtype)
        ? [shuffleWords(mask, mask, [0, 0, 1, 1]), shuffleWords(mask, mask, [2, 2, 3, 3])]
        : [mask];
      if (isZeroBits(node.args[2])) return simd("v128.and", [ifTrue, masks]);
      if (isZeroBits(node.args[1])) return simd("v128.andnot", [ifFalse, masks]);
      const instruction = features.relaxedSimd ? "i32x4.relaxed_laneselect" : "v128.bitselect";
      return simd(instruction, [ifTrue, ifFalse, masks]);
    }
    case "cast":
      return convert(args[0], dtype, node.dtype);
    case "bitcast":
      return wrap(args[0], node.dtype);
    default:
      throw internal(`WASM has no instruction for ${op}`);
  }
}
