/// <reference lib="esnext.disposable" preserve="true" />
import type { DType, TypedArray } from "./dtype.js";
import type { Element } from "./elements.js";
import { invalid } from "./errors.js";
import { INSPECT, labelled } from "./format.js";
import { checkCount, type Dim, formatShape, type Shape, sizeOf } from "./shape.js";
import { formatType, type TensorType } from "./tensor-type.js";

export type Nested<T> = T | readonly Nested<T>[];

/** `T`, unless its context left that open, as in `Array.from(x.dataSync())`. */
export type StatedArray<T> = T & (ArrayBufferView extends T ? Float32Array : unknown);

/** What a tape or an accumulator knows a tensor by. It keeps no values alive. */
export interface Token {
  readonly type: TensorType;
}

function jsonOf(value: Nested<Element>): Nested<number | boolean | string> {
  if (typeof value === "object") return value.map(jsonOf);
  if (typeof value === "boolean") return value;
  const fits = typeof value === "bigint" ? Number.isSafeInteger : Number.isFinite;
  return fits(Number(value)) ? Number(value) : String(value);
}

/** An immutable array of one dtype. Under a trace it is symbolic: it has a type, but no values. */
export abstract class Tensor {
  /** @internal */
  readonly type: TensorType;
  /** @internal Set on a size from `dim()`, which like a number takes its neighbour's dtype. */
  isWeak = false;
  /** @internal */
  token: Token | undefined;

  /** @internal */
  constructor(type: TensorType) {
    this.type = type;
  }

  get dtype(): DType {
    return this.type.dtype;
  }

  /** The size of each axis. Under a trace, a size that only each call decides is null. */
  get shape(): readonly Dim[] {
    const { shape } = this.type;
    if (shape !== null) return Object.freeze(shape);
    throw invalid(
      "the rank of this tensor is not known while tracing. " +
        "Use tf.shape(t) or t.dim(i), or give the signature a rank.",
    );
  }

  /** The number of axes, or null where a trace does not know it. */
  get rank(): Dim {
    return this.type.shape?.length ?? null;
  }

  /** The number of elements, or null where a trace does not know it. */
  get size(): Dim {
    return sizeOf(this.type.shape);
  }

  /** The name of the device that holds the values. Null under a trace, where each call decides. */
  get device(): string | null {
    return null;
  }

  /** @internal A copy of the elements, or an error that names `reader` as what asked for them. */
  abstract elements(reader: string): TypedArray;

  /** @internal The elements as text, or why there are none. It runs no op, and never fails. */
  abstract formatValues(edge?: number): string;

  /** Lets the memory be reused at once. Never required: what is dropped is reclaimed anyway. */
  abstract dispose(): void;

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** A flat copy of the elements. `T` states the array that the dtype gives. */
  dataSync<T extends ArrayBufferView = Float32Array>(): StatedArray<T> {
    return this.elements("dataSync()") as ArrayBufferView as StatedArray<T>;
  }

  /** The same as `dataSync`, but it waits for a device without blocking. */
  data<T extends ArrayBufferView = Float32Array>(): Promise<StatedArray<T>> {
    return Promise.resolve(this.elements("data()") as ArrayBufferView as StatedArray<T>);
  }

  /** The only element: a number, a bigint for the 64-bit integers, or a boolean. */
  item<T extends Element = number>(): T {
    const elements = this.elements("item()");
    if (elements.length !== 1) {
      throw invalid(
        `item() needs one element, but the shape is ${formatShape(this.shape)}. Use toArray().`,
      );
    }
    return (this.dtype === "bool" ? elements[0] !== 0 : elements[0]) as T;
  }

  /** The elements as nested arrays, or the element itself for a scalar. */
  toArray<T extends Nested<Element> = Nested<number>>(): T {
    const elements = this.elements("toArray()");
    const shape = this.shape as Shape;
    // A few bytes of a file can ask for any number of empty arrays.
    if (elements.length === 0) checkCount(sizeOf(shape.slice(0, shape.indexOf(0))));
    const isBool = this.dtype === "bool";
    let next = 0;
    const build = (axis: number): Nested<Element> => {
      if (axis < shape.length) return Array.from({ length: shape[axis] }, () => build(axis + 1));
      return isBool ? elements[next++] !== 0 : elements[next++];
    };
    return build(0) as T;
  }

  /** `toArray()` for `JSON.stringify`. NaN, infinities and integers beyond 2^53 become strings. */
  toJSON(): Nested<number | boolean | string> {
    return jsonOf(this.toArray());
  }

  toString(): string {
    return `Tensor ${formatType(this.type)}`;
  }

  /** @internal */
  [INSPECT](): string {
    return labelled(this.toString(), this.formatValues());
  }

  /** JavaScript's operators cannot be overloaded, so they are refused rather than misread. */
  [Symbol.toPrimitive](hint: string): string {
    if (hint === "string") return this.toString();
    throw invalid(
      `a tensor (${formatType(this.type)}) was used with a JavaScript operator such as + or >. ` +
        "Use an op such as x.add(y) or x.greater(y), or outside a trace read it with item().",
    );
  }
}
