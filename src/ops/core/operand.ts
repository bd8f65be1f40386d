/** What a batching rule gets for each input, and the arithmetic on shapes that it needs. */
import { isDense } from "../../abstract/dtype.js";
import { type Dim, isKnown, type Shape } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { call, type Size, toSizes } from "./call.js";
import { shapeOf } from "./gradients.js";
import { staticType } from "./inference.js";

/**
 * How one tensor serves all the examples.
 * - shared: it is the same for each.
 * - stacked: they lie along its first axis, or if it is a list, along that of each item.
 * - listed: it is a list with a variant for each, which only a loop over the examples can use.
 */
export type Layout = "shared" | "stacked" | "listed";

/** Whether tensors of this type, which differ between the examples, can be stacked. */
export function isStackable({ dtype, contents }: TensorType): boolean {
  if (dtype !== "variant") return true;
  return contents !== undefined && isDense(contents[0].dtype) && isKnown(contents[0].shape);
}

/** A tensor under `vmap`. */
export class Operand {
  constructor(
    readonly tensor: Tensor,
    /** The type that one example sees. */
    readonly type: TensorType,
    readonly layout: Layout,
    /** Set on the parts of a random state that was just reserved, and on a list just made. */
    readonly isFresh = false,
  ) {}

  static shared(tensor: Tensor, isFresh = false): Operand {
    return new Operand(tensor, staticType(tensor), "shared", isFresh);
  }

  get isBatched(): boolean {
    return this.layout !== "shared";
  }

  /** An operand like this one, for another tensor. */
  with(tensor: Tensor): Operand {
    return new Operand(tensor, this.type, this.layout);
  }

  /** The rank of one example. Only for rules that are `ranked`. */
  get rank(): number {
    return this.type.shape!.length;
  }

  /** The shape of one example, as an int32 vector. */
  sizes(): Tensor {
    const { tensor, type } = this;
    if (isKnown(type.shape)) return toSizes(type.shape);
    return this.isBatched ? shapeOf(tensor).slice([1], [-1]) : shapeOf(tensor);
  }

  /** In the stacked layout, for which a shared tensor is repeated `size` times. */
  stacked(size: Size): Tensor {
    if (this.isBatched) return this.tensor;
    if (this.type.dtype === "variant") return this.#stackedList(size);
    return this.tensor.broadcastTo(prepend(size, this.sizes()));
  }

  /** The `element_shape` of this list in the stacked layout. */
  stackedItemShape(size: Size): Tensor {
    return toSizes([size, ...(this.type.contents![0].shape as Shape)]);
  }

  #stackedList(size: Size): Tensor {
    const [{ dtype: element_dtype, shape }] = this.type.contents!;
    const [length, itemShape] = [
      call("TensorListLength", [this.tensor]),
      this.stackedItemShape(size),
    ];
    if (this.isFresh) return call("TensorListReserve", [itemShape, length], { element_dtype });
    const items = call("TensorListStack", [this.tensor, toSizes(shape as Shape)], {
      element_dtype,
    });
    const repeated = items.expandDims(1).broadcastTo(prepend(length, itemShape));
    return call("TensorListFromTensor", [repeated, itemShape]);
  }

  /** In the form that broadcasts with a batch of examples of this rank. */
  aligned(rank: number): Tensor {
    return this.isBatched ? withUnitAxes(this.tensor, 1, rank - this.rank) : this.tensor;
  }
}

export function knownSize(size: Size): Dim {
  return typeof size === "number" ? size : null;
}

export function times(a: Size, b: Size): Size {
  return typeof a === "number" && typeof b === "number" ? a * b : toSizes(a).mul(toSizes(b));
}

/** The integers of `rest`, after `first`. */
export function prepend(first: Size, rest: Tensor): Tensor {
  const head = toSizes([first]);
  const parts = [
    head.dtype === rest.dtype ? head : head.cast(rest.dtype),
    rest.rank === 1 ? rest : rest.reshape([-1]),
  ];
  return call("ConcatV2", [...parts, toSizes(0)]);
}

/** `x` with `count` new axes of size 1 at `axis`. */
export function withUnitAxes(x: Tensor, axis: number, count: number): Tensor {
  return count > 0 ? withUnitAxes(x.expandDims(axis), axis, count - 1) : x;
}

/** Moves one axis, and keeps the order of the others. Neither place may be negative. */
export function moveAxis(x: Tensor, from: number, to: number): Tensor {
  if (from === to) return x;
  return x.transpose([...x.shape.keys()].toSpliced(from, 1).toSpliced(to, 0, from));
}

/** The number of each of `size` examples, in the form that broadcasts with a batch of this rank. */
export function exampleNumbers(size: Size, rank = 0): Tensor {
  return withUnitAxes(call("Range", [0, size, 1].map(toSizes)), 1, rank);
}
