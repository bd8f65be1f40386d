/**
 * One parallel pass of a routine. `entry` is exported by `native/emscripten/` as
 * `void entry(const Args* args, uint32_t begin, uint32_t end)`, and is called on any threads with
 * ranges that together cover `[0, items)`. `Args` is a pointer for each input, for each output and
 * for the scratch buffer, followed by the 32-bit `words`.
 */
export interface Pass {
  readonly entry: string;
  readonly words: readonly number[];
  readonly items: number;
  /** Roughly the nanoseconds that one item takes. It decides whether waking threads pays. */
  readonly itemCost: number;
}

/** How a routine runs: its passes one after the other, sharing one scratch buffer. */
export interface Schedule {
  readonly scratchBytes: number;
  readonly passes: readonly Pass[];
}
