import type { DType } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { INSPECT } from "../../abstract/format.js";
import { Wrapper } from "../../abstract/nest.js";
import { apiMethod } from "../../abstract/public.js";
import { formatType, TensorSpec, type TensorType } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import {
  call,
  callMany,
  type Size,
  type Sizes,
  type TensorLike,
  toSizes,
  toTensor,
} from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { encodeShape, rowShapeOf } from "./item-shape.js";

/** JavaScript has no private constructors. */
const PRIVATE = Symbol();

/**
 * A list of tensors that a traced loop can carry and index by a tensor. It is a value: `push` and
 * `set` give a new list in constant time, and leave this one as it was.
 */
export class TensorList extends Wrapper<Tensor> {
  /** @internal The `variant` tensor that holds the items. */
  readonly wrapped: Tensor;

  private constructor(handle: Tensor, key: typeof PRIVATE) {
    super();
    if (key !== PRIVATE)
      throw invalid("a list is made by TensorList.empty(), reserve() or from().");
    this.wrapped = handle;
  }

  /** A list for items that fit a spec, or that have the dtype and shape of a tensor. */
  @apiMethod("item")
  static empty(item: TensorSpec | Tensor): TensorList {
    return TensorList.#make("EmptyTensorList", item, -1);
  }

  /** A list of `length` such items, each of which reads as zeros until it is set. */
  @apiMethod("item, length")
  static reserve(item: TensorSpec | Tensor, length: Size): TensorList {
    return TensorList.#make("TensorListReserve", item, length);
  }

  /** The list of the slices of `x` along its first axis. */
  @apiMethod("x")
  static from(x: TensorLike): TensorList {
    const rows = toTensor(x);
    return new TensorList(call("TensorListFromTensor", [rows, rowShapeOf(rows)]), PRIVATE);
  }

  static #make(op: string, item: TensorSpec | Tensor, count: Size): TensorList {
    if (!(item instanceof TensorSpec || item instanceof Tensor)) {
      throw invalid(`a list needs a spec(shape, dtype) of its items, not ${describeValue(item)}.`);
    }
    const shape = item instanceof Tensor ? shapeOf(item) : toSizes(encodeShape(item.shape));
    return new TensorList(
      call(op, [shape, toSizes(count)], { element_dtype: item.dtype }),
      PRIVATE,
    );
  }

  /** @internal */
  rewrap(handle: Tensor): TensorList {
    return new TensorList(handle, PRIVATE);
  }

  /** The dtype of the items. */
  get dtype(): DType {
    return this.#itemType.dtype;
  }

  /** The number of items. Like `dim()`, it is a scalar tensor under a trace. */
  get length(): Size {
    const length = call("TensorListLength", [this.wrapped]);
    if (length instanceof EagerTensor) return length.item();
    length.isWeak = true;
    return length;
  }

  @apiMethod("index")
  get(index: Size): Tensor {
    return this.#read("TensorListGetItem", [toSizes(index)])[0];
  }

  /** A list with `item` in place of the one at `index`. */
  @apiMethod("index, item")
  set(index: Size, item: TensorLike): TensorList {
    return this.#write("TensorListSetItem", toSizes(index), toTensor(item, this.dtype));
  }

  /** A list with `item` after the others. */
  @apiMethod("item")
  push(item: TensorLike): TensorList {
    return this.#write("TensorListPushBack", toTensor(item, this.dtype));
  }

  /** A list without the last item, and that item. */
  @apiMethod("")
  pop(): [rest: TensorList, last: Tensor] {
    const [rest, last] = this.#read("TensorListPopBack", []);
    return [this.rewrap(rest), last];
  }

  /** The items at `indices`, along a new first axis. */
  @apiMethod("indices")
  gather(indices: Sizes): Tensor {
    return this.#read("TensorListGather", [toSizes(indices)])[0];
  }

  /** A list with each row of `items` at its index. It grows to hold them all. */
  @apiMethod("indices, items")
  scatter(indices: Sizes, items: TensorLike): TensorList {
    const [rows, places] = [toTensor(items, this.dtype), toSizes(indices)];
    // The op would grow the list by itself, but TensorFlow then leaves garbage in the gaps.
    const grown = this.#write("TensorListResize", places.max().add(1).maximum(this.length));
    return grown.#write("TensorListScatterIntoExistingList", rows, places);
  }

  /** All items along a new first axis. A trace knows its size only if `length` states it. */
  @apiMethod("{ length }")
  stack({ length }: { length?: number } = {}): Tensor {
    return this.#read("TensorListStack", [], { num_elements: length })[0];
  }

  /** All items joined along their first axis, whose sizes may differ. */
  @apiMethod("")
  concat(): Tensor {
    const inputs = [this.wrapped, this.#hint(), toTensor([], "int64")];
    return call("TensorListConcatV2", inputs, { element_dtype: this.dtype });
  }

  /** Lets the items' memory be reused at once, unless another list has them. Never required. */
  dispose(): void {
    this.wrapped.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  override toString(): string {
    return `TensorList of ${formatType(this.#itemType)}`;
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }

  get #itemType(): TensorType {
    return this.wrapped.type.contents![0];
  }

  /** TensorFlow's shape rules need the item shape again wherever a list is read. */
  #hint(): Tensor {
    return toSizes(encodeShape(this.#itemType.shape));
  }

  #read(op: string, inputs: readonly Tensor[], attrs = {}): Tensor[] {
    const all = [this.wrapped, ...inputs, this.#hint()];
    return callMany(op, all, { element_dtype: this.dtype, ...attrs });
  }

  #write(op: string, ...inputs: Tensor[]): TensorList {
    return this.rewrap(call(op, [this.wrapped, ...inputs]));
  }
}
