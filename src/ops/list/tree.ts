/**
 * A persistent sparse array of tensors. A change copies the one path that leads to it and shares
 * the rest, so it takes constant time however many older versions are alive. Each function borrows
 * its arguments and returns a reference of its own.
 */
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { Payload } from "../../abstract/storage.js";

/** Each level is chosen by one hexadecimal digit of an index, so there are at most eight. */
const BITS = 4;

class Leaf extends Payload {
  readonly height = 0;

  /** Takes ownership of `item`. */
  constructor(readonly item: EagerTensor) {
    super();
  }

  protected free(): void {
    this.item.dispose();
  }
}

class Branch extends Payload {
  /** Takes over one reference to each child. It holds the indices of up to `height` digits. */
  constructor(
    readonly height: number,
    readonly children: readonly Tree[],
  ) {
    super();
  }

  protected free(): void {
    for (const child of this.children) child?.release();
  }
}

/** Undefined where no item is written. */
export type Tree = Branch | Leaf | undefined;

function digitsOf(index: number): number {
  return Math.ceil((32 - Math.clz32(index)) / BITS);
}

/** The child of a branch that holds `index`, and the index within that child. */
function locate(index: number, height: number): [slot: number, rest: number] {
  const shift = BITS * (height - 1);
  return [index >>> shift, index & ((1 << shift) - 1)];
}

/** A lower tree stands for a branch that has it as its first child. */
function childrenOf(tree: Tree, height: number): readonly Tree[] {
  return tree instanceof Branch && tree.height === height ? tree.children : [tree];
}

function branchOf(height: number, width: number, childAt: (slot: number) => Tree): Branch {
  const children = new Array<Tree>(width);
  for (let slot = 0; slot < width; slot++) children[slot] = childAt(slot);
  return new Branch(height, children);
}

/** The item at `index`, borrowed. */
export function itemAt(tree: Tree, index: number): EagerTensor | undefined {
  if (!(tree instanceof Branch)) return index === 0 ? tree?.item : undefined;
  const [slot, rest] = locate(index, tree.height);
  return itemAt(tree.children[slot], rest);
}

export function withItem(tree: Tree, index: number, item: EagerTensor): Tree {
  const height = Math.max(tree?.height ?? 0, digitsOf(index));
  if (height === 0) return new Leaf(item.alias());
  const [slot, rest] = locate(index, height);
  const old = childrenOf(tree, height);
  return branchOf(height, Math.max(old.length, slot + 1), (i) =>
    i === slot ? withItem(old[i], rest, item) : old[i]?.retain(),
  );
}

/** Without the items from `length` on. */
export function truncated(tree: Tree, length: number): Tree {
  if (length === 0) return undefined;
  if (!(tree instanceof Branch) || digitsOf(length) > tree.height) return tree?.retain();
  const [slot, rest] = locate(length, tree.height);
  return branchOf(tree.height, slot + 1, (i) =>
    i === slot ? truncated(tree.children[i], rest) : tree.children[i]?.retain(),
  );
}

export function mapItems(tree: Tree, replace: (item: EagerTensor) => EagerTensor): Tree {
  if (!(tree instanceof Branch)) return tree && new Leaf(replace(tree.item).alias());
  return branchOf(tree.height, tree.children.length, (i) => mapItems(tree.children[i], replace));
}

/** The items of both. It visits only what both have written, so adding one item is cheap. */
export function merged(
  a: Tree,
  b: Tree,
  combine: (a: EagerTensor, b: EagerTensor) => EagerTensor,
): Tree {
  if (a === undefined || b === undefined) return (a ?? b)?.retain();
  if (a instanceof Leaf && b instanceof Leaf) return new Leaf(combine(a.item, b.item).alias());
  const height = Math.max(a.height, b.height);
  const [left, right] = [childrenOf(a, height), childrenOf(b, height)];
  return branchOf(height, Math.max(left.length, right.length), (i) =>
    merged(left[i], right[i], combine),
  );
}
