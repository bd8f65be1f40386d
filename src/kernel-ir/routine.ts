/**
 * Routines: the few computations that a device implements by hand instead of as a loop nest. They
 * take float32, float64, int32 and int64 unless they say otherwise; lowering widens the rest.
 */
import type { DenseDType } from "../abstract/dtype.js";
import type { Shape } from "../abstract/shape.js";

/** One operand of a matrix product, as distances in elements. */
export interface MatrixStrides {
  /** For each axis of `batchShape`; 0 where the operand is broadcast. */
  readonly batch: readonly number[];
  readonly row: number;
  readonly column: number;
}

/** `[a, b] → [a · b]`: an `m × k` matrix times a `k × n` one, for each index of `batchShape`. */
export interface MatMulRoutine {
  readonly name: "matmul";
  readonly dtype: DenseDType;
  readonly batchShape: Shape;
  readonly m: number;
  readonly n: number;
  readonly k: number;
  readonly a: MatrixStrides;
  readonly b: MatrixStrides;
}

/** `[x] → [totals]`: running sums or products along the middle axis of `[outer, length, inner]`. */
export interface ScanRoutine {
  readonly name: "scan";
  readonly dtype: DenseDType;
  readonly outer: number;
  readonly length: number;
  readonly inner: number;
  readonly combiner: "add" | "mul";
  /** Whether each total leaves out its own element. */
  readonly exclusive: boolean;
  readonly reverse: boolean;
}

/**
 * `[x] → [values, int32 indices]`: the first `k` of each row of `[rows, length]`, once sorted. Equal
 * elements keep their order, the two zeros are equal, and NaN is greater than any number.
 */
export interface SortRoutine {
  readonly name: "sort";
  readonly dtype: DenseDType;
  readonly rows: number;
  readonly length: number;
  /** At most `length`. */
  readonly k: number;
  readonly descending: boolean;
}

/** One axis of a sliding window: tap `t` of output `o` is input `o * stride + t * dilation - padding`. */
export interface WindowAxis {
  readonly input: number;
  readonly output: number;
  /** The number of taps, at least 1. */
  readonly size: number;
  readonly stride: number;
  readonly dilation: number;
  /** Before the first input. What comes after the last follows from `output`. */
  readonly padding: number;
}

/** A window over images of `[batch, y.input, x.input, channels]`. */
export interface Windowed {
  readonly dtype: DenseDType;
  readonly batch: number;
  readonly y: WindowAxis;
  readonly x: WindowAxis;
}

/**
 * - `output`: `[input, filter] → [output]`
 * - `inputGradient`: `[output's gradient, filter] → [input's gradient]`
 * - `filterGradient`: `[input, output's gradient] → [filter's gradient]`
 */
export type ConvolutionResult = "output" | "inputGradient" | "filterGradient";

/** With a filter of `[y.size, x.size, inputChannels / groups, outputChannels]`. Not for int64. */
export interface ConvolutionRoutine extends Windowed {
  readonly name: "convolution";
  readonly computes: ConvolutionResult;
  readonly groups: number;
  readonly inputChannels: number;
  readonly outputChannels: number;
}

/** With a filter of `[y.size, x.size, channels]`. For floats only. */
export interface DepthwiseRoutine extends Windowed {
  readonly name: "depthwise";
  readonly computes: ConvolutionResult;
  readonly channels: number;
}

/**
 * The padding takes no part, and every window must hold an input.
 * - `sum`: `[input] → [output]`, for floats only
 * - `sumGradient`: `[output's gradient] → [input's gradient]`, for floats only
 * - `max`: `[input] → [output]`. It passes over NaN, and is never below the least finite number.
 * - `winners`: `[input] → [row-major positions in it]`, as signed integers of the dtype's width.
 *   Each is the first tap of its window, unless a later one is greater.
 * - `maxGradient`: `[output's gradient, winners] → [input's gradient]`
 */
export interface PoolRoutine extends Windowed {
  readonly name: "pool";
  readonly computes: "sum" | "sumGradient" | "max" | "winners" | "maxGradient";
  readonly channels: number;
}

/**
 * `[uint64 key, uint64 counter of two or more] → [numbers]`: TensorFlow's Philox stream.
 * - `bits`: the stream itself, as integers of 32 or 64 bits
 * - `normal`: standard normal float32 or float64
 * - `truncated`: the same, without those that are 2 or more from 0
 */
export interface RandomRoutine {
  readonly name: "random";
  readonly draws: "bits" | "normal" | "truncated";
  readonly dtype: DenseDType;
  readonly count: number;
}

/**
 * `[boxes, scores, IoU threshold, score threshold, sigma] → [int32 indices, scores, int32 count]`:
 * TensorFlow's non-maximum suppression in float32, padded with zeros to `limit` results.
 */
export interface SuppressionRoutine {
  readonly name: "suppression";
  readonly boxes: number;
  readonly limit: number;
}

/** Plain data. Outputs are dense and row-major, and so are inputs unless strides are given. */
export type Routine =
  | MatMulRoutine
  | ScanRoutine
  | SortRoutine
  | ConvolutionRoutine
  | DepthwiseRoutine
  | PoolRoutine
  | RandomRoutine
  | SuppressionRoutine;
