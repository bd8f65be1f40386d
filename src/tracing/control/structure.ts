/** The structures that branches give and loops carry. The same rules hold eagerly and traced. */
import { MutableTensor } from "../../abstract/context.js";
import type { DType, TypedArray } from "../../abstract/dtype.js";
import type { Element } from "../../abstract/elements.js";
import { describeValue, invalid, TraceFnError } from "../../abstract/errors.js";
import { isPlainObject, leavesOf, mapLeaves, Wrapper, zipLeaves } from "../../abstract/nest.js";
import { formatShape, sameShape, shapesAgree } from "../../abstract/shape.js";
import { formatType, type TensorType } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { call, type TensorLike, toTensor } from "../../ops/core/call.js";
import { fromValues } from "../../ops/core/from-values.js";
import type { TensorList } from "../../ops/list/index.js";
import { isSlot, typeOfSlot } from "../arguments.js";

type Leaf = Tensor | Element | TypedArray;

/** `T` once its variables, numbers, booleans and typed arrays have become tensors. */
export type Tensors<T> = T extends Leaf
  ? Tensor
  : T extends TensorList
    ? T
    : { -readonly [Key in keyof T]: Tensors<T[Key]> };

/** What may be given for `Tensors<T>`. */
export type TensorsLike<T> = T extends Leaf
  ? Leaf
  : T extends TensorList
    ? T
    : { readonly [Key in keyof T]: TensorsLike<T[Key]> };

function isTensorLike(leaf: unknown): leaf is TensorLike {
  const isElement = ["number", "bigint", "boolean"].includes(typeof leaf);
  return leaf instanceof Tensor || isElement || ArrayBuffer.isView(leaf);
}

/** A variable gives its value now. The user gets to hold the result, so it is no literal. */
function valueOf(leaf: TensorLike, dtype?: DType): Tensor {
  if (leaf instanceof MutableTensor) return call("Identity", [leaf]);
  return leaf instanceof Tensor ? toTensor(leaf, dtype) : fromValues(leaf, dtype);
}

/** A copy of `structure` with a tensor for everything that can be one. */
export function withTensors(structure: unknown): unknown {
  return mapLeaves(structure, (leaf) => (isTensorLike(leaf) ? valueOf(leaf) : leaf));
}

export function tensorsOf(structure: unknown): Tensor[] {
  return leavesOf(structure).filter((leaf) => leaf instanceof Tensor);
}

/** A copy of `model` with `tensors` in the places of its tensors and specs. */
export function packAs(model: unknown, tensors: readonly unknown[]): unknown {
  let next = 0;
  return mapLeaves(model, (leaf) => (isSlot(leaf) ? tensors[next++] : leaf));
}

function describeType(type: TensorType): string {
  return type.contents ? `list of ${formatType(type.contents[0])}` : formatType(type);
}

function describeStructure(value: unknown): string {
  if (value instanceof Wrapper) return describeStructure(value.wrapped);
  if (value instanceof Tensor || isSlot(value)) return describeType(typeOfSlot(value));
  if (Array.isArray(value)) return `[${Array.from(value, describeStructure).join(", ")}]`;
  if (!isPlainObject(value)) return describeValue(value);
  const fields = Object.keys(value).map((key) => `${key}: ${describeStructure(value[key])}`);
  return `{${fields.join(", ")}}`;
}

export interface Agreement {
  /** What the error calls the model and the value. */
  readonly sides: readonly [model: string, value: string];
  /** What the error suggests when only shapes differ. */
  readonly remedy: string;
  readonly shapesMayDiffer?: boolean;
}

/**
 * `value` in the form and order of `model`, whose leaves are tensors, specs and constants. Numbers
 * take the model's dtype. Whatever disagrees is refused, with both sides shown.
 */
export function agreeWith(model: unknown, value: unknown, agreement: Agreement): unknown {
  const check = (expected: unknown, leaf: unknown, place: string): unknown => {
    if (!isSlot(expected) && Object.is(expected, leaf)) return leaf;
    if (!isSlot(expected) || !isTensorLike(leaf)) {
      throw invalid(`${place} must be ${describeStructure(expected)}.`);
    }
    const tensor = valueOf(leaf, expected.dtype);
    checkType(typeOfSlot(expected), tensor.type, place, agreement);
    return tensor;
  };
  try {
    return zipLeaves(model, value, "result", check);
  } catch (error) {
    if (!(error instanceof TraceFnError) || error.code !== "INVALID_ARGUMENT") throw error;
    const [modelSide, valueSide] = agreement.sides;
    // Copying refuses a structure that contains itself.
    const given = describeStructure(mapLeaves(value, (leaf) => leaf));
    throw invalid(
      `${error.reason}\n  ${modelSide} ${describeStructure(model)}\n  ${valueSide} ${given}`,
    );
  }
}

function checkType(a: TensorType, b: TensorType, place: string, agreement: Agreement): void {
  const [x, y] = [a.contents?.[0] ?? a, b.contents?.[0] ?? b];
  if (a.dtype !== b.dtype || x.dtype !== y.dtype) {
    throw invalid(`${place} is ${describeType(b)}, not ${describeType(a)}. Use cast().`);
  }
  // A list's item shape is a promise about later writes, so it must be the very same.
  const fits = a.contents ? sameShape(x.shape, y.shape) : shapesAgree(x.shape, y.shape);
  if (fits || agreement.shapesMayDiffer) return;
  const remedy = a.contents ? "Make both lists with one spec." : agreement.remedy;
  throw invalid(
    `${place} has shape ${formatShape(y.shape)}, not ${formatShape(x.shape)}. ${remedy}`,
  );
}
