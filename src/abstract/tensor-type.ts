import { type DType, isDType } from "./dtype.js";
import { describeValue, invalid } from "./errors.js";
import { api } from "./public.js";
import {
  checkShape,
  type Dim,
  formatShape,
  type PartialShape,
  sameShape,
  shapesAgree,
} from "./shape.js";

/** What is known of a tensor without running anything. */
export interface TensorType {
  readonly dtype: DType;
  readonly shape: PartialShape;
  /** The types inside a `resource` or `variant`: a variable's value, a list's elements. */
  readonly contents?: readonly TensorType[];
  /** The elements of a tensor of sizes or axes, in row-major order; null for each unknown one. */
  readonly values?: readonly Dim[];
}

export function formatType({ dtype, shape }: TensorType): string {
  return dtype + formatShape(shape);
}

const keys = new WeakMap<TensorType, string>();

/** Text that is equal for equal types, whatever is known of their elements. */
export function typeKey(type: TensorType): string {
  let key = keys.get(type);
  if (key === undefined) {
    key = `${formatType(type)}${type.contents ? `<${type.contents.map(typeKey).join()}>` : ""}`;
    keys.set(type, key);
  }
  return key;
}

/** Whether the types have one `typeKey`. */
export function sameType(a: TensorType, b: TensorType): boolean {
  if (a === b) return true;
  if (a.contents || b.contents) return typeKey(a) === typeKey(b);
  return a.dtype === b.dtype && sameShape(a.shape, b.shape);
}

/** The type that any tensor like this one has, whatever its elements. */
export function withoutValues(type: TensorType): TensorType {
  const { dtype, shape, contents, values } = type;
  return values ? { dtype, shape, contents } : type;
}

/** Whether some tensor could have both types. */
export function typesAgree(a: TensorType, b: TensorType): boolean {
  return a.dtype === b.dtype && shapesAgree(a.shape, b.shape);
}

export function checkDType(dtype: unknown): asserts dtype is DType {
  if (!isDType(dtype)) {
    throw invalid(`${describeValue(dtype)} is no dtype. Use one such as "float32" or "int32".`);
  }
}

/** Stands for every tensor of a dtype and a partial shape. */
export class TensorSpec {
  readonly shape: PartialShape;
  readonly dtype: DType;

  /** @internal */
  constructor(shape: PartialShape, dtype: DType) {
    this.shape = shape && Object.freeze([...shape]);
    this.dtype = dtype;
  }

  toString(): string {
    return formatType(this);
  }
}

/** Describes an argument. `null` is an unknown size, or in place of the shape an unknown rank. */
export const spec = api(
  "spec",
  "shape, dtype",
  (shape: PartialShape, dtype: DType = "float32"): TensorSpec => {
    if (shape !== null && !Array.isArray(shape)) {
      throw invalid(
        `the shape must be an array such as [null, 784], or null, not ${describeValue(shape)}.`,
      );
    }
    if (shape?.some((size) => size === -1 || size === undefined)) {
      throw invalid(`${formatShape(shape)} is no shape: write an unknown size as null.`);
    }
    checkShape(shape);
    checkDType(dtype);
    return new TensorSpec(shape, dtype);
  },
);
