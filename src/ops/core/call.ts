/** What the public functions share: turning their arguments into tensors, and running an op. */
import type { Attrs } from "../../abstract/attrs.js";
import { currentContext } from "../../abstract/context.js";
import { onCpu } from "../../abstract/device-scope.js";
import { byteWidth, type DType, isDense, isFloat } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import { Lru } from "../../abstract/lru.js";
import { Tensor } from "../../abstract/tensor.js";
import { fromValues, type TensorValues } from "./from-values.js";

/** A tensor, a variable, or JavaScript values that take the dtype of the tensor beside them. */
export type TensorLike = Tensor | TensorValues;

/** A size or an index: a number, or a scalar tensor such as `dim()` gives under a trace. */
export type Size = number | Tensor;

/** A list of sizes or axes, or a vector of them. A tensor's `shape` is one, if it holds no null. */
export type Sizes = readonly (Size | null)[] | Tensor;

/** Runs an op in the current context, and gives all its outputs. */
export function callMany(op: string, inputs: readonly Tensor[], attrs?: Attrs): Tensor[] {
  return currentContext().execute(op, inputs, attrs);
}

/** Runs an op in the current context, and gives its first output. */
export function call(op: string, inputs: readonly Tensor[], attrs?: Attrs): Tensor {
  return callMany(op, inputs, attrs)[0];
}

/** Runs an op whose inputs share one dtype. */
export function callAlike(op: string, inputs: readonly TensorLike[], attrs?: Attrs): Tensor {
  return call(op, toTensors(inputs), attrs);
}

function hasOwnDType(value: TensorLike): value is Tensor {
  return value instanceof Tensor && !value.isWeak;
}

function castTo(x: Tensor, dtype: DType): Tensor {
  if (x.isWeak) return encodeAs(x, dtype);
  return x.dtype === dtype ? x : call("Cast", [x], { DstT: dtype });
}

/** Casts what is a JavaScript value to eager code. A float is rounded; any other must fit exactly. */
export function encodeAs(x: Tensor, dtype: DType): Tensor {
  // The only int32 that stands for a number is a size, and wider integers hold every size.
  const isSize = x.dtype === "int32" && isDense(dtype) && byteWidth(dtype) >= 4;
  const fits = x.dtype === dtype || x.dtype === "bool" || isSize || isFloat(dtype);
  return call("Cast", [x], { DstT: dtype, _exact: !fits });
}

const MAX_SCALARS = 256;
const scalars = new Map<DType, Lru<number | string, EagerTensor>>();

/** The same few numbers come again and again, and sharing their bytes spares an upload each time. */
function scalarOf(value: number, dtype: DType = "float32"): EagerTensor {
  const key = Object.is(value, -0) ? "-0" : value;
  let scalar = scalars.get(dtype)?.get(key);
  if (scalar === undefined) {
    scalar = onCpu(() => fromValues(value, dtype));
    if (!scalars.has(dtype)) scalars.set(dtype, new Lru(MAX_SCALARS));
    scalars.get(dtype)!.set(key, scalar);
  }
  return scalar.alias();
}

/** Whether `value` is, or has in its arrays, a number that only each call of a trace decides. */
function holdsWeak(value: unknown): boolean {
  return Array.isArray(value) ? value.some(holdsWeak) : value instanceof Tensor && value.isWeak;
}

/** That of the number, boolean or bigint that a weak tensor stands for, with no tensor beside it. */
function dtypeAlone({ dtype }: Tensor): DType {
  return dtype === "bool" || dtype === "int64" ? dtype : "float32";
}

/** A tensor stays as it is; anything else takes `dtype`, if one is given. */
export function toTensor(value: TensorLike, dtype?: DType): Tensor {
  if (value instanceof Tensor)
    return value.isWeak ? castTo(value, dtype ?? dtypeAlone(value)) : value;
  if (holdsWeak(value)) {
    const items = (value as TensorLike[]).map((item) => toTensor(item, dtype));
    return call("Pack", items);
  }
  const literal = typeof value === "number" ? scalarOf(value, dtype) : fromValues(value, dtype);
  literal.isLiteral = true;
  return literal;
}

/** Each value that is no tensor takes the dtype of the first that is. */
export function toTensors(values: readonly TensorLike[]): Tensor[] {
  let dtype = values.find(hasOwnDType)?.dtype;
  return values.map((value) => {
    const tensor = toTensor(value, dtype);
    dtype ??= tensor.dtype;
    return tensor;
  });
}

/** Indices keep their dtype if they are a tensor or bigints, and are int32 otherwise. */
export function toIndices(value: TensorLike): Tensor {
  if (hasOwnDType(value)) return value;
  const isWide = [value].flat(Infinity as 1).some((item) => typeof item === "bigint");
  return toTensor(value, isWide || isBigIntArray(value) ? "int64" : "int32");
}

function isBigIntArray(value: TensorLike): boolean {
  return ArrayBuffer.isView(value) && value[Symbol.toStringTag] === "BigInt64Array";
}

/** An int32 scalar or vector. Arithmetic on sizes gives float32, as on numbers, so that is cast. */
export function toSizes(sizes: Size | Sizes): Tensor {
  if (sizes instanceof Tensor) return castTo(sizes, "int32");
  if (sizes === undefined) throw invalid("an axis or a shape is missing from its arguments.");
  if (Array.isArray(sizes) && sizes.includes(null)) {
    throw invalid(
      "a size is null, as in the shape of a tensor whose size only each call decides. " +
        "Use x.dim(i) or tf.shape(x), or -1 in reshape().",
    );
  }
  if (!Array.isArray(sizes) || !sizes.some((size) => size instanceof Tensor)) {
    return toTensor(sizes as TensorValues, "int32");
  }
  return call("Pack", sizes.map(toSizes));
}
