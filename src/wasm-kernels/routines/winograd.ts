/** Schedules `native/emscripten/winograd.cc`. */
import type { ConvolutionRoutine, WindowAxis } from "../../kernel-ir/routine.js";
import type { Pass, RowSchedule } from "./schedule.js";
import { type Method, passOver } from "./tiling.js";

/** With fewer channels, or fewer squares of outputs, the transforms cost what they save. */
const LEAST_CHANNELS = 16;
const LEAST_SQUARES = 8;
/** Each item transforms the filter for itself, which this many squares make up for. */
const ITEM_SQUARES = 48;
const ITEM_CHANNELS = 64;
/** Nanoseconds for each square and pair of channels. */
const SQUARE_COST = 1.1;

/** All that the filter's shape decides: the `sizes` of its window, and its counts of `channels`. */
export function filterSuitsWinograd(
  sizes: readonly number[],
  channels: readonly number[],
): boolean {
  const areMany = channels.every((count) => count >= LEAST_CHANNELS && count % 4 === 0);
  return areMany && sizes.every((size) => size === 3);
}

/** The output, or the input's gradient. */
export function suitsWinograd(routine: ConvolutionRoutine): boolean {
  const { computes, dtype, batch, y, x, groups, inputChannels, outputChannels } = routine;
  const isPlain = ({ stride, dilation }: WindowAxis): boolean => stride === 1 && dilation === 1;
  const squares = batch * Math.ceil(y.output / 2) * Math.ceil(x.output / 2);
  return (
    computes !== "filterGradient" &&
    dtype === "float32" &&
    groups === 1 &&
    [y, x].every((axis) => isPlain(axis) && Math.min(axis.input, axis.output) > 1) &&
    filterSuitsWinograd([y.size, x.size], [inputChannels, outputChannels]) &&
    squares >= LEAST_SQUARES
  );
}

/** What a pass writes, and how many channels each of those values is summed over. */
export interface Images {
  readonly batch: number;
  readonly height: number;
  readonly width: number;
  readonly inputs: number;
  readonly outputs: number;
}

export function winogradPass(images: Images, words: readonly number[]): Pass {
  return passOf(images, rowsOfAnItem(images), ITEM_CHANNELS, words);
}

/** A row is one of squares. They are all alike only if the height is even. */
export function winogradRows(images: Images, words: readonly number[]): RowSchedule | null {
  const { height, width, outputs } = images;
  if (height % 2 === 1) return null;
  const rows = passOf(images, 1, outputs, words);
  const layout = { rowLength: 2 * width * outputs, grain: rowsOfAnItem(images) };
  return { scratchBytes: 0, passes: [], rows, ...layout };
}

function rowsOfAnItem({ width }: Images): number {
  return Math.ceil(ITEM_SQUARES / Math.ceil(width / 2));
}

/** With items of `rows` rows of squares, and `columns` output channels. */
function passOf(images: Images, rows: number, columns: number, words: readonly number[]): Pass {
  const { batch, height, width, inputs, outputs } = images;
  const all = { rows: batch * Math.ceil(height / 2), columns: outputs, depth: inputs };
  const tile = { ...all, rows: Math.min(rows, all.rows), columns: Math.min(columns, outputs) };
  const cost = Math.ceil(width / 2) * SQUARE_COST;
  const method: Method = { entry: "convolve_winograd", largest: tile, cuts: [], cost };
  return passOver(tile, { dtype: "float32", batches: 1, ...all }, method, words);
}
