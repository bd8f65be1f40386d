/** Applies an op's signature and shape rule to the types of its inputs. */
import type { Attrs } from "../../abstract/attrs.js";
import { DENSE, type DType, INDICES, isDense, limitsOf } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { internal, invalid } from "../../abstract/errors.js";
import { checkCount, checkShape, type Dim, sizeOf } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { Inferred, Op } from "./op.js";
import { bind, type Bindings, outputDTypes, spread } from "./signature.js";

/** The most elements that shape rules follow through a graph: enough for any list of sizes. */
export const MAX_TRACKED_VALUES = 64;

/** Checks the dtypes of the inputs, and gives the attributes that they imply. */
export function bindInputs(op: Op, inputs: readonly TensorType[]): Bindings {
  const bindings = bind(op.inputs, inputs);
  for (const { name, type, count, isMixedList } of op.inputs) {
    if (count !== undefined && bindings[count] === 0) throw invalid(`${name} must not be empty.`);
    const dtype = bindings[type] as DType | undefined;
    const allowed: readonly DType[] = op.types?.[type] ?? DENSE;
    if (dtype !== undefined && !isMixedList && !allowed.includes(dtype)) {
      throw invalid(`${name} is ${dtype}, but must be one of ${allowed.join(", ")}. Use cast().`);
    }
  }
  return bindings;
}

/** The types of an op's outputs. `attrs` must be complete. */
export function inferOutputs(op: Op, inputs: readonly TensorType[], attrs: Attrs): TensorType[] {
  const known = { ...attrs, ...bindInputs(op, inputs) };
  const inferred = op.infer(inputs, attrs);
  const dtypes = outputDTypes(op.outputs, inferred.length, known);
  return inferred.map((output, i) => toType(output, dtypes[i]));
}

function toType(output: Inferred, declared: DType | undefined): TensorType {
  const rich = output !== null && "shape" in output ? output : { shape: output };
  const { shape, contents, values, dtype = declared } = rich as Partial<TensorType>;
  if (dtype === undefined || shape === undefined) throw internal("an output has no type");
  checkShape(shape);
  if (contents) return { dtype, shape, contents };
  return values && isTrackable(values, dtype) ? { dtype, shape, values } : { dtype, shape };
}

/** Rules compute on doubles, which stand only for integers that neither round nor wrap. */
function isTrackable(values: readonly Dim[], dtype: DType): boolean {
  if (!(INDICES as readonly DType[]).includes(dtype) || !isDense(dtype)) return false;
  const [low, high] = limitsOf(dtype);
  return values.every((v) => v === null || (Number.isSafeInteger(v) && v >= low && v <= high));
}

/** The type of a constant, with its elements if it is small or `always` is set. */
export function typeOfConstant(tensor: EagerTensor, always = false): TensorType {
  const { dtype, shape } = tensor.type;
  if (!isDense(dtype) || (!always && sizeOf(shape) > MAX_TRACKED_VALUES)) return tensor.type;
  checkCount(sizeOf(shape));
  const values = Array.from<number | bigint, number>(tensor.elements("an op"), Number);
  return { dtype, shape, values };
}

/** The type of a tensor with all that is known of its elements, whether it is eager or not. */
export function staticType(tensor: Tensor): TensorType {
  return tensor instanceof EagerTensor && !tensor.isOpaque ? typeOfConstant(tensor) : tensor.type;
}

/** For each of `count` inputs, whether it is one of the op's `staticInputs`. */
export function staticMask(op: Op, count: number): boolean[] {
  return spread(op.inputs, count).map(({ name }) => op.staticInputs?.includes(name) ?? false);
}
