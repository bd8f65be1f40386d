/** What a batching rule gets for each input, and the arithmetic on shapes that it needs. */
import { type Dim, isKnown } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { call, type Size, toSizes } from "./call.js";
import { shapeOf } from "./gradients.js";
import { staticType } from "./inference.js";

/** A tensor under `vmap`: one that all examples share, or one for each. */
export class Operand {
  constructor(
    /** If it is batched, the examples lie along the first axis. Variants lie in a list. */
    readonly tensor: Tensor,
    /** The type that one example sees. */
    readonly type: TensorType,
    readonly isBatched: boolean,
    /** Set on the parts of the random state that was just reserved for the whole batch. */
    readonly isFresh = false,
  ) {}

  static shared(tensor: Tensor): Operand {
    return new Operand(tensor, staticType(tensor), false);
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

  /** With a first axis of `size` examples, along which a shared tensor is repeated. */
  stacked(size: Size): Tensor {
    return this.isBatched ? this.tensor : this.tensor.broadcastTo(prepend(size, this.sizes()));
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
