/** Schedules `native/emscripten/convolution.cc`. */
import { sequence } from "../../abstract/shape.js";
import type {
  ConvolutionRoutine,
  MatMulRoutine,
  MatrixStrides,
  WindowAxis,
} from "../../kernel-ir/routine.js";
import { scheduleMatMul, scheduleMatMulRows } from "./matmul.js";
import { packingOf } from "./panels.js";
import type { Packing, RowSchedule, Schedule } from "./schedule.js";
import {
  packedMethod,
  type Products,
  rowPass,
  scheduleProducts,
  wholeDepthPass,
  zeroPass,
} from "./tiling.js";
import { axisWords, coveringSteps } from "./window.js";
import { type Images, suitsWinograd, winogradPass, winogradRows } from "./winograd.js";

/** Whole strips of either height. */
const MOST_FILTER_ROWS = 168;

export function scheduleConvolution(routine: ConvolutionRoutine): Schedule {
  if (isMatMul(routine)) return scheduleMatMul(asMatMul(routine));
  if (routine.computes === "inputGradient") return scheduleInputGradient(routine);
  const [products, words] = [patchesByFilter(routine), wordsOf(routine)];
  if (suitsWinograd(routine)) {
    return { scratchBytes: 0, passes: [winogradPass(outputImages(routine), words)] };
  }
  if (routine.computes === "output") {
    const method = packedMethod("convolve", routine.dtype);
    return scheduleProducts(products, method, words, filterPacking(routine));
  }
  const packed = packedMethod("convolve_filter_gradient", routine.dtype);
  const method = { ...packed, largest: { ...packed.largest, rows: MOST_FILTER_ROWS } };
  const transposed = { ...products, rows: products.depth, depth: products.rows };
  return scheduleProducts(transposed, method, words);
}

export function scheduleConvolutionRows(routine: ConvolutionRoutine): RowSchedule | null {
  if (isMatMul(routine)) return scheduleMatMulRows(asMatMul(routine));
  const { computes, dtype, groups, x, outputChannels } = routine;
  if (computes !== "output" || groups > 1) return null;
  const words = wordsOf(routine);
  if (suitsWinograd(routine)) return winogradRows(outputImages(routine), words);
  const rows = rowPass(patchesByFilter(routine), packedMethod("convolve", dtype), words, x.output);
  const layout = { rowLength: x.output * outputChannels, grain: Math.ceil(16 / x.output) };
  return rows && { scratchBytes: 0, passes: [], packing: filterPacking(routine), rows, ...layout };
}

function outputImages({ batch, y, x, inputChannels, outputChannels }: ConvolutionRoutine): Images {
  return {
    batch,
    height: y.output,
    width: x.output,
    inputs: inputChannels,
    outputs: outputChannels,
  };
}

function patchesByFilter(routine: ConvolutionRoutine): Products {
  const { dtype, batch, y, x, groups, inputChannels, outputChannels } = routine;
  const [rows, depth] = [batch * y.output * x.output, (y.size * x.size * inputChannels) / groups];
  return { dtype, batches: groups, rows, columns: outputChannels / groups, depth };
}

function wordsOf({ y, x, groups, inputChannels, outputChannels }: ConvolutionRoutine): number[] {
  const outputs = outputChannels / groups;
  const tap = inputChannels * outputs;
  return [
    ...[...axisWords(y), ...axisWords(x), inputChannels / groups],
    ...[0, x.size * tap, tap, outputChannels, 1, outputs],
    ...[0, y.output * x.output * outputChannels, x.output * outputChannels, outputChannels],
  ];
}

/** The filter is a matrix for each group, and these lie side by side. */
function filterPacking(routine: ConvolutionRoutine): Packing | undefined {
  const { dtype, batches, rows: m, columns: n, depth: k } = patchesByFilter(routine);
  const b = { batch: [n], row: routine.outputChannels, column: 1 };
  return packingOf({ name: "matmul", dtype, batchShape: [batches], m, n, k, a: b, b });
}

function isMatMul({ groups, y, x }: ConvolutionRoutine): boolean {
  return groups === 1 && isPointwise(y) && isPointwise(x);
}

function isPointwise({ input, output, size, stride, padding }: WindowAxis): boolean {
  return size === 1 && stride === 1 && padding === 0 && input === output;
}

/** The patches of a pointwise convolution are its input. */
function asMatMul(routine: ConvolutionRoutine): MatMulRoutine {
  const { dtype, batch, y, x, inputChannels: inputs, outputChannels: outputs } = routine;
  const pixels = batch * y.input * x.input;
  const plain = (row: number): MatrixStrides => ({ batch: [], row, column: 1 });
  const transposed = (column: number): MatrixStrides => ({ batch: [], row: 1, column });
  const product = {
    output: { m: pixels, k: inputs, n: outputs, a: plain(inputs), b: plain(outputs) },
    inputGradient: { m: pixels, k: outputs, n: inputs, a: plain(outputs), b: transposed(outputs) },
    filterGradient: { m: inputs, k: pixels, n: outputs, a: transposed(inputs), b: plain(outputs) },
  }[routine.computes];
  return { name: "matmul", dtype, batchShape: [], ...product };
}

/**
 * The inputs from `start` on, a stride apart. The same taps meet them all, so their gradient is a
 * convolution of the output's with stride 1, and no zeros are multiplied to make up the stride.
 */
interface Phase {
  readonly start: number;
  readonly window: WindowAxis;
  /** The taps of the filter that the taps of `window` stand for. */
  readonly firstTap: number;
  readonly tapStep: number;
}

/** Leaves out the phases that no tap meets. */
function phasesOf(axis: WindowAxis): Phase[] {
  const { input, output, size, stride, dilation, padding } = axis;
  const steps = coveringSteps(axis);
  return sequence(Math.max(0, size - steps.taps), size).flatMap((lastTap) => {
    const offset = lastTap * dilation - padding;
    const start = ((offset % stride) + stride) % stride;
    const window = {
      input: output,
      output: Math.ceil((input - start) / stride),
      size: Math.floor(lastTap / steps.taps) + 1,
      stride: 1,
      dilation: steps.outputs,
      padding: (offset - start) / stride,
    };
    return start < input ? [{ start, window, firstTap: lastTap, tapStep: -steps.taps }] : [];
  });
}

function scheduleInputGradient(routine: ConvolutionRoutine): Schedule {
  const { dtype, batch, y, x, groups, inputChannels, outputChannels } = routine;
  const [inputs, outputs] = [inputChannels / groups, outputChannels / groups];
  const tap = inputChannels * outputs;
  const [filterRow, resultRow] = [x.size * tap, x.input * inputChannels];
  const method = packedMethod("convolve", dtype);
  const phases = phasesOf(y).flatMap((down) => phasesOf(x).map((across) => [down, across]));

  const passes = (batch * outputs * inputs === 0 ? [] : phases).map(([down, across]) => {
    const rows = batch * down.window.output * across.window.output;
    const depth = down.window.size * across.window.size * outputs;
    const words = [
      ...[...axisWords(down.window), ...axisWords(across.window), outputs],
      down.firstTap * filterRow + across.firstTap * tap,
      ...[down.tapStep * filterRow, across.tapStep * tap, 1, outputChannels, outputs],
      down.start * resultRow + across.start * inputChannels,
      ...[y.input * resultRow, y.stride * resultRow, x.stride * inputChannels],
    ];
    const images = { batch, height: y.input, width: x.input, inputs: outputs, outputs: inputs };
    return suitsWinograd(routine)
      ? winogradPass(images, words)
      : wholeDepthPass({ dtype, batches: groups, rows, columns: inputs, depth }, method, words);
  });
  const covers = passes.length === Math.min(y.stride, y.input) * Math.min(x.stride, x.input);
  const zeros = covers ? [] : [zeroPass(dtype, batch * y.input * resultRow)];
  return { scratchBytes: 0, passes: [...zeros, ...passes] };
}
