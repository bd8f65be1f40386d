/**
 * A persistent sparse array of tensors. A change copies the one path that leads to it and shares
 * the rest, so it takes constant time however many older versions are alive. Each function borrows
 * its arguments and returns a reference of its own.
 */
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { Payload } from "../../abstract/storage.js";

/** Each level is chosen by four bits of an index, so eight levels hold every int32 one. */
const BITS = 4;
const MASK = 2 ** BITS - 1;
const TOP_SHIFT = 32 - BITS;

class Leaf extends Payload {
  /** Takes ownership of `item`. */
  constructor(readonly item: EagerTensor) {
    super();
  }

  protected free(): void {
    this.item.dispose();
  }
}

class Branch extends Payload {
  /** Takes over one reference to each child. */
  constructor(readonly children: readonly Tree[]) {
    super();
  }

  protected free(): void {
    for (const child of this.children) child?.release();
  }
}

/** Undefined where no item is written. */
export type Tree = Branch | Leaf | undefined;

function childrenOf(tree: Tree): readonly Tree[] {
  return (tree as Branch | undefined)?.children ?? [];
}

/** The item at `index`, borrowed. */
export function itemAt(tree: Tree, index: number): EagerTensor | undefined {
  for (let shift = TOP_SHIFT; tree instanceof Branch; shift -= BITS) {
    tree = tree.children[(index >>> shift) & MASK];
  }
  return tree?.item;
}

export function withItem(tree: Tree, index: number, item: EagerTensor, shift = TOP_SHIFT): Tree {
  if (shift < 0) return new Leaf(item.alias());
  const [old, slot] = [childrenOf(tree), (index >>> shift) & MASK];
  const children = old.map((child, i) => (i === slot ? undefined : child?.retain()));
  children[slot] = withItem(old[slot], index, item, shift - BITS);
  return new Branch(children);
}

/** Without the items from `length` on. */
export function truncated(tree: Tree, length: number, shift = TOP_SHIFT): Tree {
  if (tree === undefined || shift < 0) return undefined;
  const [old, slot] = [childrenOf(tree), (length >>> shift) & MASK];
  const children = old.slice(0, slot).map((child) => child?.retain());
  children[slot] = truncated(old[slot], length, shift - BITS);
  return new Branch(children);
}

export function mapItems(tree: Tree, replace: (item: EagerTensor) => EagerTensor): Tree {
  if (tree instanceof Leaf) return new Leaf(replace(tree.item).alias());
  return tree && new Branch(tree.children.map((child) => mapItems(child, replace)));
}

/** The items of both. It visits only what both have written, so adding one item is cheap. */
export function merged(
  a: Tree,
  b: Tree,
  combine: (a: EagerTensor, b: EagerTensor) => EagerTensor,
): Tree {
  if (a === undefined || b === undefined) return (a ?? b)?.retain();
  if (a instanceof Leaf) return new Leaf(combine(a.item, (b as Leaf).item).alias());
  const [left, right] = [a.children, childrenOf(b)];
  const length = Math.max(left.length, right.length);
  return new Branch(Array.from({ length }, (_, i) => merged(left[i], right[i], combine)));
}
