/** Helpers that make the record and the public function of an elementwise op. */
import type { DType } from "../../abstract/dtype.js";
import { broadcastShapes, mergeShapes } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map } from "../../kernel-ir/compute.js";
import type { Scalar } from "../../kernel-ir/scalar.js";
import { callAlike, type TensorLike } from "../core/call.js";
import { unbroadcast } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { likeFirst } from "../core/shape-rules.js";

export type UnaryFunction = (x: TensorLike) => Tensor;
export type BinaryFunction = (x: TensorLike, y: TensorLike) => Tensor;

/** Gives an input's gradient, before it is summed over the axes that were broadcast. */
type BinaryPartial = (dz: Tensor, x: Tensor, y: Tensor, z: Tensor) => Tensor | null;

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
  /** Set when the inputs do not broadcast. */
  readonly needsEqualShapes?: boolean;
  scalar(x: Scalar, y: Scalar): Scalar;
  readonly gradient?: readonly [byX: BinaryPartial, byY: BinaryPartial];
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
    infer: likeFirst,
    lower: (inputs) => [map(inputs, record.scalar)],
    gradient: gradient && ((dy, { inputs: [x], outputs: [y] }) => [() => gradient(dy, x, y)]),
  });
  return (x) => callAlike(name, [x]);
}

export function binary(record: Binary): BinaryFunction {
  const { name, types, names: [left, right, output] = ["x", "y", "z"], gradient } = record;
  defineOp({
    name,
    inputs: { [left]: inputType(types), [right]: inputType(types) },
    outputs: { [output]: record.isPredicate ? "bool" : inputType(types) },
    types: { T: types },
    infer: ([x, y]) => [
      (record.needsEqualShapes ? mergeShapes : broadcastShapes)(x.shape, y.shape),
    ],
    lower: (inputs) => [map(inputs, record.scalar)],
    gradient:
      gradient &&
      ((dz, { inputs, outputs: [z] }) =>
        gradient.map((partial, i) => () => {
          const full = partial(dz, inputs[0], inputs[1], z);
          return full && unbroadcast(full, inputs[i]);
        })),
  });
  return (x, y) => callAlike(name, [x, y]);
}
