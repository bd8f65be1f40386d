import type { Routine } from "../../kernel-ir/routine.js";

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
  readonly packing?: Packing;
  /** How many times over the passes pack the second input, if it is not packed for them. */
  readonly repacks?: number;
}

/**
 * A form of a routine's second input that it reads faster, to the same bits. Without it each call
 * packs what it needs for itself, which takes about as long as computing eight more rows.
 */
export interface Packing {
  /** Equal keys give equal bytes from the same input. */
  readonly key: string;
  readonly bytes: number;
  /** Reads the second input, and writes the packed form as the output. */
  readonly pass: Pass;
  /** Set if the input is a dense array of `bytes`, all of which `unpack` can restore. */
  readonly original?: { readonly bytes: number; unpack(packed: Uint8Array): Uint8Array };
}

/**
 * A routine that has a `Packing` can run as two. The stage `pack` gives the packed form, and the
 * stage `packed` takes that for its second input.
 */
export type StagedRoutine = Routine & { readonly stage?: "pack" | "packed" };

/**
 * How a routine runs band by band. After `passes`, which prepare the scratch buffer and read only
 * the second input, `rows.entry(args, begin, end)` computes those rows of the output, whole, on the
 * calling thread. Threads may do so at once, and where the cuts fall changes no bit of the result.
 *
 * A row is `rowLength` consecutive elements: a row of a matrix or a pixel of a pointwise convolution,
 * and otherwise a row or two of an image, counted through the whole batch. Nothing but the rows of the call
 * is written, so the output's pointer may be shifted to put them anywhere.
 */
export interface RowSchedule extends Schedule {
  readonly rows: Pass;
  readonly rowLength: number;
  /** Bands run best at multiples of this many rows. */
  readonly grain: number;
  /** Set if row `r` reads of the first input only this many elements, from `r` times as many on. */
  readonly inputRowLength?: number;
}
