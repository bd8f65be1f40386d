/** Schedules `native/emscripten/winograd.cc`. */
import type { ConvolutionRoutine, WindowAxis } from "../../kernel-ir/routine.js";
import type { Pass } from "./schedule.js";
import { type Method, passOver } from "./tiling.js";

/** With fewer channels, or fewer squares of outputs, the transforms cost what they save. */
const LEAST_CHANNELS = 16;
const LEAST_SQUARES = 8;
/** Each item transforms the filter for itself, which this many squares make up for. */
export const ITEM_SQUARES = 48;
const ITEM_CHANNELS = 64;
/** Nanoseconds for each square and pair of channels. */
const SQUARE_COST = 1.1;

/** The output, or the input's gradient. */
export function suitsWinograd(routine: ConvolutionRoutine): boolean {
  const { computes, dtype, batch, y, x, groups, inputChannels, outputChannels } = routine;
  const isPlain = ({ size, stride, dilation }: WindowAxis): boolean =>
    size === 3 && stride === 1 && dilation === 1;
  const squares = batch * Math.ceil(y.output / 2) * Math.ceil(x.output / 2);
  return (
    computes !== "filterGradient" &&
    dtype === "float32" &&
    groups === 1 &&
    [y, x].every((axis) => isPlain(axis) && Math.min(axis.input, axis.output) > 1) &&
    [inputChannels, outputChannels].every((count) => count >= LEAST_CHANNELS && count % 4 === 0) &&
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

/** Images count as having an even height, so that no item ends inside a square. */
export function winogradPass(images: Images, words: readonly number[]): Pass {
  const height = 2 * Math.ceil(images.height / 2);
  const rows = 2 * Math.ceil(ITEM_SQUARES / Math.ceil(images.width / 2));
  return passOf({ ...images, height }, rows, ITEM_CHANNELS, words);
}

export function winogradRows(images: Images, words: readonly number[]): Pass {
  return passOf(images, 1, images.outputs, words);
}

function passOf(images: Images, rows: number, columns: number, words: readonly number[]): Pass {
  const { batch, height, width, inputs, outputs } = images;
  const all = { rows: batch * height, columns: outputs, depth: height };
  const tile = { ...all, rows: Math.min(rows, all.rows), columns: Math.min(columns, outputs) };
  const method: Method = { entry: "convolve_winograd", largest: tile, cuts: [], cost: 0 };
  const pass = passOver(tile, { dtype: "float32", batches: 1, ...all }, method, words);
  return { ...pass, itemCost: ((tile.rows * width) / 4) * inputs * tile.columns * SQUARE_COST };
}
