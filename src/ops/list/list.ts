/** The payload of a tensor list. It never changes: each method gives a new list. */
import { type DType, isDense } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { allocateElements } from "../../abstract/elements.js";
import { invalid } from "../../abstract/errors.js";
import {
  formatShape,
  isKnown,
  mergeShapes,
  type PartialShape,
  sequence,
  type Shape,
  sizeOf,
} from "../../abstract/shape.js";
import { formatType, type TensorType, typesAgree } from "../../abstract/tensor-type.js";
import { withParts } from "./rows.js";
import { itemAt, mapItems, merged, type Tree, truncated, withItem } from "./tree.js";
import { sumOf, Variant, zerosOf } from "./variant.js";

const MAX_LENGTH = 2 ** 31 - 1;

export class List extends Variant {
  readonly contents: readonly TensorType[];
  #tree: Tree;
  /** The items as one tensor, until something asks for them one by one. */
  #rows: EagerTensor | undefined;

  /** Takes over one reference to `tree`. */
  constructor(
    /** What every item must fit. */
    readonly itemType: TensorType,
    readonly length: number,
    /** The most items that pushing may lead to. */
    readonly capacity = MAX_LENGTH,
    tree: Tree = undefined,
  ) {
    super();
    this.#tree = tree;
    this.contents = [itemType];
    if (length < 0 || length > MAX_LENGTH) throw invalid(`a list cannot have ${length} items.`);
  }

  /** The list in a tensor, which must hold items of `dtype` if that is given. */
  static in({ payload }: EagerTensor, dtype?: DType): List {
    if (!(payload instanceof List)) throw invalid(`expected a list, but got ${payload}.`);
    if (dtype === undefined || dtype === payload.itemType.dtype) return payload;
    throw invalid(`expected a list of ${dtype}, but got ${payload}.`);
  }

  /** A list like this one, whose items are the rows of `x`. It takes constant time. */
  withRows(x: EagerTensor): List {
    const list = new List(this.itemType, x.type.shape[0], this.capacity);
    if (list.length > 0) list.#rows = x.alias();
    return list;
  }

  /** All the items as one tensor, borrowed, if the list has them in that form. */
  get rows(): EagerTensor | undefined {
    return this.#rows;
  }

  /** Whether no item has been written. */
  get isBlank(): boolean {
    return this.#rows === undefined && this.#tree === undefined;
  }

  private get tree(): Tree {
    const rows = this.#rows;
    if (rows === undefined) return this.#tree;
    const indices = sequence(0, this.length);
    const row = rows.type.shape.slice(1);
    const shapes = indices.map(() => row);
    const parted = withParts(rows, shapes, (items) =>
      new List(this.itemType, 0).with(indices, items),
    );
    rows.dispose();
    this.#rows = undefined;
    return (this.#tree = parted.#tree);
  }

  /** The item at `index`, borrowed, or undefined if none has been written there. */
  at(index: number): EagerTensor | undefined {
    this.checkIndex(index);
    return itemAt(this.tree, index);
  }

  /** What `at` gives for each index. */
  items(): (EagerTensor | undefined)[] {
    return sequence(0, this.length).map((index) => itemAt(this.tree, index));
  }

  /** A new handle on the item at `index`, which must fit `hint`. An unwritten one is zeros. */
  read(index: number, hint: PartialShape): EagerTensor {
    const item = this.at(index);
    const { dtype, shape } = this.itemType;
    if (item) {
      mergeShapes(item.shape, hint, "the item's shape and element_shape");
      return item.alias();
    }
    if (!isDense(dtype)) throw invalid(`item ${index} of ${this} was never written.`);
    const declared = mergeShapes(shape, hint, "the list's item shape and element_shape");
    const zeros = isKnown(declared) ? declared : commonShape(declared, this.items().map(shapeIn));
    return EagerTensor.of(allocateElements(dtype, sizeOf(zeros)), dtype, zeros);
  }

  checkIndex(index: number): void {
    if (index < 0 || index >= this.length) {
      throw invalid(`index ${index} is out of range for ${this}. Use push() to add an item.`);
    }
  }

  /** With `items` written in turn. It grows to hold each index. */
  with(indices: readonly number[], items: readonly EagerTensor[]): List {
    let [tree, length] = [this.tree?.retain(), this.length];
    indices.forEach((index, i) => {
      if (index < 0) this.checkIndex(index);
      checkItem(this.itemType, items[i].type);
      const next = withItem(tree, index, items[i]);
      tree?.release();
      [tree, length] = [next, Math.max(length, index + 1)];
    });
    return new List(this.itemType, length, this.capacity, tree);
  }

  resized(length: number): List {
    return new List(this.itemType, length, this.capacity, truncated(this.tree, length));
  }

  zeros(): List {
    const { dtype, shape } = this.itemType;
    // Unwritten items read as zeros, but only where the list knows their shape.
    const tree = isDense(dtype) && isKnown(shape) ? undefined : mapItems(this.tree, zerosOf);
    return new List(this.itemType, this.length, MAX_LENGTH, tree);
  }

  plus(other: Variant): List {
    const { itemType, length } = this;
    const fits =
      other instanceof List && other.length === length && typesAgree(other.itemType, itemType);
    if (!fits) throw invalid(`${this} and ${other} cannot be added.`);
    const tree = merged(this.tree, other.tree, sumOf);
    const shape = mergeShapes(itemType.shape, other.itemType.shape);
    return new List({ dtype: itemType.dtype, shape }, length, MAX_LENGTH, tree);
  }

  protected free(): void {
    this.#tree?.release();
    this.#rows?.dispose();
  }

  override toString(): string {
    return `a list of ${this.length} ${formatType(this.itemType)}`;
  }
}

export function checkItem(expected: TensorType, item: TensorType): void {
  if (typesAgree(expected, item)) return;
  throw invalid(
    `the list holds ${formatType(expected)}, but the item is ${formatType(item)}. ` +
      "Cast or reshape it, or put null for that size in the list's spec.",
  );
}

/** Nothing is known of the shape of an unwritten item. */
export function shapeIn(item: EagerTensor | undefined): PartialShape {
  return item ? item.type.shape : null;
}

/** The one shape that all of `shapes` are. */
export function commonShape(declared: PartialShape, shapes: readonly PartialShape[]): Shape {
  const shape = shapes.reduce((a, b) => mergeShapes(a, b, "the items' shapes"), declared);
  if (isKnown(shape)) return shape;
  throw invalid(
    `no item is written, and the list knows their shape only as ${formatShape(shape)}. ` +
      "Give it every size when you make it.",
  );
}
