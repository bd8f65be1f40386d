/** Helpers that make the record and the public function of an elementwise op. */
import { type DenseDType, type DType, FLOATS, isInteger } from "../../abstract/dtype.js";
import { api } from "../../abstract/public.js";
import { broadcastShapes, mergeShapes, sizeOf } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map } from "../../kernel-ir/compute.js";
import { apply, type MathFunction, type Scalar } from "../../kernel-ir/scalar.js";
import { broadcasting, stacked } from "../core/batching.js";
import { call, callAlike, type TensorLike } from "../core/call.js";
import { broadcastLike, unbroadcast } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { likeFirst } from "../core/shape-rules.js";

export type UnaryFunction = (x: TensorLike) => Tensor;
export type BinaryFunction = (x: TensorLike, y: TensorLike) => Tensor;

/** Gives an input's gradient, before it is summed over the axes that were broadcast. */
type BinaryPartial = (dz: Tensor, x: Tensor, y: Tensor, z: Tensor) => Tensor | null;
export type BinaryGradient = readonly [byX: BinaryPartial, byY: BinaryPartial];

interface Elementwise {
  readonly name: string;
  readonly types: readonly DType[];
  /** TensorFlow's names for the inputs and then the output, where they are not x, y and z. */
  readonly names?: readonly string[];
  /** Set when the result is a bool. */
  readonly isPredicate?: boolean;
}

interface Unary extends Elementwise {
  scalar(x: Scalar): Scalar;
  gradient?(dy: Tensor, x: Tensor, y: Tensor): Tensor | null;
}

interface Binary extends Elementwise {
  /** What each `y` must be if it is an integer, and what to say of one that is not. */
  readonly integerDomain?: { holds(y: Scalar): Scalar; readonly otherwise: string };
  /** `dtype` is that of the inputs, whose 16-bit floats arrive as float32. */
  scalar(x: Scalar, y: Scalar, dtype: DenseDType): Scalar;
  readonly gradient?: BinaryGradient;
}

/** TensorFlow gives the logical ops no type attribute. */
function inputType(types: readonly DType[]): string {
  return types.length === 1 && types[0] === "bool" ? "bool" : "T";
}

export function unary(record: Unary): UnaryFunction {
  const { name, types, names: [input, output] = ["x", "y"], isPredicate, gradient } = record;
  defineOp({
    name,
    inputs: { [input]: inputType(types) },
    outputs: { [output]: isPredicate ? "bool" : inputType(types) },
    types: { T: types },
    isElementwise: true,
    infer: likeFirst,
    lower: (inputs) => [map(inputs, record.scalar)],
    gradient: gradient && ((dy, { inputs: [x], outputs: [y] }) => [() => gradient(dy, x, y)]),
    batch: stacked,
    // A diagonal Jacobian is its own transpose.
    tangent: gradient && (([dx], { inputs: [x], outputs: [y] }) => gradient(dx!, x, y)),
  });
  return api(name, "x", (x) => callAlike(name, [x]));
}

export function binary(record: Binary): BinaryFunction {
  const { name, types, names: [left, right, output] = ["x", "y", "z"], gradient } = record;
  defineOp({
    name,
    inputs: { [left]: inputType(types), [right]: inputType(types) },
    outputs: { [output]: record.isPredicate ? "bool" : inputType(types) },
    types: { T: types },
    isElementwise: true,
    infer: ([x, y]) => [broadcastShapes(x.shape, y.shape)],
    lower([x, y], { check, outputs }) {
      const domain = record.integerDomain;
      if (domain && isInteger(y.dtype) && sizeOf(outputs[0].shape) > 0) {
        check(map([y], domain.holds), (position, inputs) => {
          return `${right} is ${inputs[1].dataSync()[position]} at position ${position}: ${domain.otherwise}`;
        });
      }
      return [map([x, y], (a, b) => record.scalar(a, b, x.dtype))];
    },
    gradient:
      gradient &&
      ((dz, { inputs, outputs: [z] }) =>
        gradient.map((partial, i) => () => {
          const full = partial(dz, inputs[0], inputs[1], z);
          return full && unbroadcast(full, inputs[i]);
        })),
    batch: broadcasting,
    tangent:
      gradient &&
      ((tangents, { inputs: [x, y], outputs: [z] }) => {
        const [byX, byY] = tangents.map((t, i) => t && gradient[i](broadcastLike(t, z), x, y, z));
        return byX && byY ? byX.add(byY) : (byX ?? byY);
      }),
  });
  return api(name, "x, y", (x, y) => callAlike(name, [x, y]));
}

/** The op of a math function of floats, whose name is the function's with a capital. */
export function mathFunction(
  name: Capitalize<MathFunction>,
  gradient: Unary["gradient"],
): UnaryFunction {
  const scalar = (x: Scalar): Scalar => apply(name.toLowerCase() as MathFunction, x);
  return unary({ name, types: FLOATS, scalar, gradient });
}

/** For `x * f(y)` that is 0 at an `x` of 0: 1 where its slope by `x` is `f(y)`, and else 0. */
export function slopeMask(x: Tensor, isInDomain: Tensor): Tensor {
  return x.notEqual(0).logicalOr(isInDomain).cast(x.dtype);
}

interface Backprop {
  readonly name: string;
  readonly types?: readonly DType[];
  /** TensorFlow's name for the forward op's input or output, whichever the slope is taken from. */
  readonly saved: "features" | "outputs" | "y";
  scalar(dy: Scalar, saved: Scalar): Scalar;
  /** `scale` times the derivative of the slope by the saved tensor; absent where that is zero. */
  curvature?(scale: Tensor, saved: Tensor): Tensor;
}

/**
 * The op that multiplies a gradient by the slope of a unary op, in one step. Gives that op's
 * gradient rule.
 */
export function backprop(record: Backprop): (dy: Tensor, x: Tensor, y: Tensor) => Tensor {
  const { name, types = FLOATS, saved, scalar, curvature } = record;
  // The ops that call the saved tensor y take it first, and the others last.
  const ordered = <T>(dy: T, other: T): [T, T] => (saved === "y" ? [other, dy] : [dy, other]);
  const run = (dy: Tensor, from: Tensor): Tensor => call(name, ordered(dy, from));
  defineOp({
    name,
    inputs: saved === "y" ? { y: "T", dy: "T" } : { gradients: "T", [saved]: "T" },
    outputs: saved === "y" ? { z: "T" } : { backprops: "T" },
    types: { T: types },
    isElementwise: true,
    infer: ([a, b]) => [mergeShapes(a.shape, b.shape)],
    lower: ([a, b]) => [map(ordered(a, b), scalar)],
    gradient(dz, { inputs: [a, b] }) {
      const [dy, from] = ordered(a, b);
      return ordered(() => run(dz, from), curvature ? () => curvature(dz.mul(dy), from) : null);
    },
    batch: stacked,
  });
  return (dy, x, y) => run(dy, saved === "features" ? x : y);
}
