import {
  DENSE,
  type DenseDType,
  type DType,
  INDICES,
  isDense,
  isFloat,
  SIGNED_NUMBERS,
} from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { isPlainObject } from "../../abstract/nest.js";
import { api } from "../../abstract/public.js";
import {
  type Dim,
  isKnown,
  type PartialShape,
  sequence,
  type Shape,
  sizeOf,
} from "../../abstract/shape.js";
import { Tensor } from "../../abstract/tensor.js";
import { arithmeticDType, map, uniform } from "../../kernel-ir/compute.js";
import { broadcast, iota, reshape } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { ranked, stacked } from "../core/batching.js";
import { call, type Size, type Sizes, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { fromValues, type TensorValues } from "../core/from-values.js";
import { reshapeLike } from "../core/gradients.js";
import { typeOfConstant } from "../core/inference.js";
import { defineOp } from "../core/op.js";
import { prepend, withUnitAxes } from "../core/operand.js";
import { ifKnown, scalarValue, vectorValues } from "../core/shape-rules.js";
import { withDType } from "./arguments.js";
import { isSmall } from "./known-values.js";
import { zeroVariant } from "../list/variant.js";

export interface DTypeOptions {
  dtype?: DType;
}

/**
 * A tensor of `values`, which are nested, or flat with a `shape`. Numbers give float32, booleans
 * bool and bigints int64; a typed array keeps its type. The values are copied.
 */
export const tensor = api(
  "tensor",
  "values, { shape, dtype }",
  (values: TensorValues, { shape, dtype }: DTypeOptions & { shape?: Shape } = {}): Tensor =>
    fromValues(values, dtype, shape),
);

defineOp({
  name: "Const",
  inputs: {},
  outputs: { output: "dtype" },
  attrs: { value: attr.tensor() },
  infer: (_, { value }) => [typeOfConstant(value)],
  run: (_, { value }) => [value.alias()],
});

defineOp({
  name: "Fill",
  inputs: { dims: "index_type", value: "T" },
  outputs: { output: "T" },
  types: { index_type: INDICES },
  staticInputs: ["dims"],
  infer([dims, value]) {
    const [element, shape] = [scalarValue(value, "value"), vectorValues(dims, "dims")];
    if (element === null || !isSmall(shape)) return [shape];
    return [{ shape, values: sequence(0, sizeOf(shape)).map(() => element) }];
  },
  lower: ([, value], { outputs }) => [broadcast(reshape(value, []), outputs[0].shape)],
  gradient: (dy, { inputs: [, value] }) => [null, () => reshapeLike(dy.sum(), value)],
  batch: ranked(([dims, value], { size, outputs }) => {
    const values = withUnitAxes(value.tensor.reshape([size]), 1, outputs[0].shape!.length);
    return [values.broadcastTo(prepend(size, dims.tensor))];
  }),
});

/** A tensor of `shape` with `value` everywhere. */
export const fill = api(
  "fill",
  "shape, value, { dtype }",
  (shape: Sizes, value: TensorLike, { dtype }: DTypeOptions = {}): Tensor => {
    if (typeof shape === "number") throw invalid(`the shape must be an array, such as [${shape}].`);
    return call("Fill", [toSizes(shape), ...withDType([value], dtype)]);
  },
);

/** A tensor of zeros, float32 unless `dtype` says otherwise. */
export const zeros = api(
  "zeros",
  "shape, { dtype }",
  (shape: Sizes, options?: DTypeOptions): Tensor => fill(shape, 0, options),
);

/** A tensor of ones, float32 unless `dtype` says otherwise. */
export const ones = api(
  "ones",
  "shape, { dtype }",
  (shape: Sizes, options?: DTypeOptions): Tensor => fill(shape, 1, options),
);

/** `run` serves variants, if the op takes them. */
function filledLike(
  name: string,
  value: number,
  run?: typeof zeroVariant,
): (x: TensorLike) => Tensor {
  defineOp({
    name,
    inputs: { x: "T" },
    outputs: { y: "T" },
    types: { T: run ? [...DENSE, "variant"] : DENSE },
    infer: ([{ shape, contents }]) => [{ shape, contents }],
    lower: ([{ dtype, shape }]) => [uniform(value, dtype, shape)],
    run,
    gradient: () => [],
    batch: stacked,
  });
  return api(name, "x", (x) => {
    const model = toTensor(x);
    const { dtype, shape } = model.type;
    return isKnown(shape) && isDense(dtype) ? fill(shape, value, { dtype }) : call(name, [model]);
  });
}

/** Zeros of the shape and dtype of `x`. */
export const zerosLike = filledLike("ZerosLike", 0, zeroVariant);

/** Ones of the shape and dtype of `x`. */
export const onesLike = filledLike("OnesLike", 1);

function rangeLength(start: number, limit: number, delta: number, dtype: DType): number {
  if (delta === 0) throw invalid("the step must not be 0.");
  if (delta > 0 ? start > limit : start < limit) {
    throw invalid(`steps of ${delta} never lead from ${start} to ${limit}. Change their sign.`);
  }
  // TensorFlow divides in the dtype, which decides whether a float range reaches its limit.
  const round = isFloat(dtype) && dtype !== "float64" ? Math.fround : Number;
  return Math.ceil(Math.abs(round(round(limit - start) / delta)));
}

const BOUNDS = ["start", "limit", "delta"];

defineOp({
  name: "Range",
  inputs: { start: "Tidx", limit: "Tidx", delta: "Tidx" },
  outputs: { output: "Tidx" },
  types: { Tidx: [...SIGNED_NUMBERS, "uint16", "uint32"] },
  staticInputs: BOUNDS,
  infer(inputs) {
    const bounds: readonly Dim[] = BOUNDS.map((name, i) => scalarValue(inputs[i], name));
    const length = ifKnown(bounds, (from, to, step) =>
      rangeLength(from, to, step, inputs[0].dtype),
    );
    const shape: PartialShape = [length];
    if (!isSmall(shape) || !isKnown(bounds)) return [shape];
    return [{ shape, values: sequence(0, sizeOf(shape)).map((i) => bounds[0] + i * bounds[2]) }];
  },
  lower([start, , delta], { outputs: [{ dtype, shape }] }) {
    const operands = [iota(shape, 0), reshape(start, []), reshape(delta, [])];
    const wide: DenseDType = arithmeticDType(dtype);
    return [map(operands, (i, first, step) => first.add(i.cast(wide).mul(step)))];
  },
});

/**
 * The numbers from `start` up to, but without, `limit`; with one argument, from 0. They are int32
 * if all arguments are whole numbers, and float32 if not.
 */
export const range = api(
  "range",
  "start, limit, { delta, dtype }",
  (
    start: Size,
    limit?: Size,
    { delta = 1, dtype }: DTypeOptions & { delta?: Size } = {},
  ): Tensor => {
    if (isPlainObject(limit)) {
      throw invalid("the options come third. Give the start too: range(0, limit, { … }).");
    }
    const bounds = limit === undefined ? [0, start, delta] : [start, limit, delta];
    const isWhole = bounds.every((bound) => bound instanceof Tensor || Number.isInteger(bound));
    const given = bounds.find((bound): bound is Tensor => bound instanceof Tensor && !bound.isWeak);
    const type = dtype ?? given?.dtype ?? (isWhole ? "int32" : "float32");
    const inputs = bounds.map((bound) => toTensor(bound, type));
    return call(
      "Range",
      dtype ? inputs.map((x) => (x.dtype === dtype ? x : x.cast(dtype))) : inputs,
    );
  },
);
