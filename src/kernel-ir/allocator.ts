import { aligned, ALIGNMENT } from "./plan.js";

/** A range of addresses. Blocks tile their allocator's space, and each knows its neighbours. */
export class Block {
  isFree = false;
  before: Block | null = null;
  after: Block | null = null;
  /** Its place in its bin, while it is free. */
  slot = 0;

  constructor(
    public address: number,
    public size: number,
  ) {}
}

/** How many blocks of about the right size are tried before a larger one is split. */
const MAX_PROBES = 8;

function binOf(size: number): number {
  return 31 - Math.clz32(size / ALIGNMENT);
}

/** Hands out aligned ranges of an address space in constant time, and merges those that return. */
export class Allocator {
  /** The end of the address space. */
  size = 0;
  /** Free blocks, by the power of two of their size. */
  readonly #bins: Block[][] = Array.from({ length: 32 }, () => []);
  #last: Block | null = null;

  get freeBytes(): number {
    return this.#bins.flat().reduce((sum, { size }) => sum + size, 0);
  }

  /** Null when no free block is large enough. */
  allocate(bytes: number): Block | null {
    const size = Math.max(ALIGNMENT, aligned(bytes));
    const block = this.#find(size);
    if (block === null) return null;
    this.#unlist(block);
    if (block.size > size) {
      this.#list(this.#insertAfter(block, new Block(block.address + size, block.size - size)));
      block.size = size;
    }
    return block;
  }

  /** The block must not be used afterwards. */
  free(block: Block): void {
    const { before, after } = block;
    if (after?.isFree) this.#absorbNext(block, this.#unlist(after));
    this.#list(before?.isFree ? this.#absorbNext(this.#unlist(before), block) : block);
  }

  /** By how much the space must grow for `bytes` to fit at its end. */
  shortfall(bytes: number): number {
    return Math.max(ALIGNMENT, aligned(bytes)) - (this.#last?.isFree ? this.#last.size : 0);
  }

  /** Grows the space by a multiple of the alignment. */
  extend(bytes: number): this {
    this.free(this.#insertAfter(this.#last, new Block(this.size, bytes)));
    this.size += bytes;
    return this;
  }

  #find(size: number): Block | null {
    if (size > this.size) return null;
    const first = binOf(size);
    const near = this.#bins[first];
    // The latest to be freed is the likeliest to be in the cache.
    for (let i = near.length - 1; i >= 0 && i >= near.length - MAX_PROBES; i--) {
      if (near[i].size >= size) return near[i];
    }
    for (let bin = first + 1; bin < this.#bins.length; bin++) {
      const blocks = this.#bins[bin];
      if (blocks.length > 0) return blocks[blocks.length - 1];
    }
    return near.find((block) => block.size >= size) ?? null;
  }

  #insertAfter(before: Block | null, block: Block): Block {
    block.before = before;
    block.after = before?.after ?? null;
    if (before) before.after = block;
    if (block.after) block.after.before = block;
    else this.#last = block;
    return block;
  }

  #absorbNext(block: Block, next: Block): Block {
    block.size += next.size;
    block.after = next.after;
    if (next.after) next.after.before = block;
    else this.#last = block;
    return block;
  }

  #list(block: Block): void {
    block.isFree = true;
    block.slot = this.#bins[binOf(block.size)].push(block) - 1;
  }

  #unlist(block: Block): Block {
    const bin = this.#bins[binOf(block.size)];
    const moved = bin.pop()!;
    if (moved !== block) bin[(moved.slot = block.slot)] = moved;
    block.isFree = false;
    return block;
  }
}
