/** Makes tensors of JavaScript values. */
import { currentContext } from "../../abstract/context.js";
import {
  DENSE,
  type DenseDType,
  type DType,
  isDense,
  isHalf,
  STORAGE_ARRAYS,
  type TypedArray,
} from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { type Element, encodeElements } from "../../abstract/elements.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { checkShape, formatShape, MAX_RANK, type Shape, sizeOf } from "../../abstract/shape.js";
import type { Storage } from "../../abstract/storage.js";
import { checkDType } from "../../abstract/tensor-type.js";
import { type Nested, Tensor } from "../../abstract/tensor.js";

export type TensorValues = Nested<Element | TypedArray | Uint8ClampedArray>;

const ARRAY_DTYPES = new Map<string, DenseDType>([["Uint8ClampedArray", "uint8"]]);
for (const dtype of DENSE) {
  if (isHalf(dtype) || dtype === "bool") continue;
  ARRAY_DTYPES.set(new STORAGE_ARRAYS[dtype](0)[Symbol.toStringTag], dtype);
}
const ELEMENT_DTYPES: Readonly<Record<string, DenseDType | undefined>> = {
  number: "float32",
  bigint: "int64",
  boolean: "bool",
};

const UNKNOWN_SIZE_REMEDY =
  " x.shape has null for a size that the trace does not know: use x.dim(i) or tf.shape(x).";

/** By its tag, because `instanceof` is false for the arrays of another realm. */
function arrayDType(value: unknown): DenseDType | undefined {
  return ArrayBuffer.isView(value)
    ? ARRAY_DTYPES.get((value as TypedArray)[Symbol.toStringTag])
    : undefined;
}

function isSequence(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || arrayDType(value) !== undefined;
}

/** The shape that the first item on each level suggests. */
function leadingShape(values: unknown): number[] {
  const shape: number[] = [];
  for (let level = values; isSequence(level); level = level[0]) {
    if (shape.push(level.length) > MAX_RANK) throw invalid("the values nest without end.");
  }
  return shape;
}

/** The elements in row-major order, and each dtype that one of them suggests. */
function flatten(values: unknown, shape: Shape): { flat: Element[]; dtypes: Set<DenseDType> } {
  const flat: Element[] = [];
  const dtypes = new Set<DenseDType>();
  const path: number[] = [];
  const where = (): string => `values${path.map((i) => `[${i}]`).join("")}`;
  const visit = (value: unknown, suggested?: DenseDType): void => {
    const length = shape.at(path.length);
    if (value instanceof Tensor) {
      throw invalid(`${where()} is a tensor. Use stack() or concat() to join tensors.`);
    }
    if (isSequence(value) ? value.length !== length : length !== undefined) {
      throw invalid(
        `the values are ragged: ${where()} is ${describeValue(value)}, but the first items give ` +
          `the shape ${formatShape(shape)}. Pad the rows to one length.`,
      );
    }
    if (isSequence(value)) {
      const dtype = arrayDType(value);
      for (let i = 0; i < value.length; i++) {
        path.push(i);
        visit(value[i], dtype);
        path.pop();
      }
      return;
    }
    const dtype = suggested ?? ELEMENT_DTYPES[typeof value];
    if (dtype === undefined) {
      const remedy = value === null && currentContext().isTracing ? UNKNOWN_SIZE_REMEDY : "";
      throw invalid(
        `${where()} is ${describeValue(value)}, not a number, bigint or boolean.${remedy}`,
      );
    }
    dtypes.add(dtype);
    flat.push(value as Element);
  };
  visit(values);
  return { flat, dtypes };
}

interface Encoded {
  readonly storage: Storage;
  readonly dtype: DenseDType;
}

function encodeArray(array: TypedArray, own: DenseDType, dtype = own): Encoded {
  const encoded = dtype === own ? array : encodeElements(array, dtype);
  return { storage: currentContext().store(encoded, dtype !== own), dtype };
}

function encodeNested(values: unknown, shape: Shape, wanted?: DenseDType): Encoded {
  const { flat, dtypes } = flatten(values, shape);
  if (wanted === undefined && dtypes.size > 1) {
    throw invalid(`the values mix ${[...dtypes].join(" and ")}. Pass a dtype.`);
  }
  const [dtype = "float32"] = wanted ? [wanted] : dtypes;
  return { storage: currentContext().store(encodeElements(flat, dtype), true), dtype };
}

export function fromValues(values: unknown, dtype?: DType, shape?: Shape): EagerTensor {
  if (dtype !== undefined) {
    checkDType(dtype);
    if (!isDense(dtype)) throw invalid(`${describeValue(values)} cannot become a ${dtype} tensor.`);
  }
  const own = arrayDType(values);
  const ownShape = own ? [(values as TypedArray).length] : leadingShape(values);
  if (shape !== undefined) checkFits(shape, sizeOf(ownShape));
  const { storage, dtype: encoded } = own
    ? encodeArray(values as TypedArray, own, dtype)
    : encodeNested(values, ownShape, dtype);
  return new EagerTensor({ dtype: encoded, shape: shape ? [...shape] : ownShape }, storage);
}

function checkFits(shape: Shape, count: number): void {
  if (!Array.isArray(shape) || shape.includes(null)) {
    throw invalid(`the shape must be an array of sizes, but is ${describeValue(shape)}.`);
  }
  checkShape(shape);
  if (sizeOf(shape) !== count) {
    throw invalid(
      `the shape ${formatShape(shape)} holds ${sizeOf(shape)} values, but ${count} were given.`,
    );
  }
}
