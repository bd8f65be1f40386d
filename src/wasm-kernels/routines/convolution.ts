/** Schedules `native/emscripten/convolution.cc`. */
import { sequence } from "../../abstract/shape.js";
import type {
  ConvolutionRoutine,
  MatMulRoutine,
  MatrixStrides,
  WindowAxis,
} from "../../kernel-ir/routine.js";
import { scheduleMatMul } from "./matmul.js";
import type { Schedule } from "./schedule.js";
import { packedMethod, scheduleProducts, wholeDepthPass, zeroPass } from "./tiling.js";
import { axisWords, coveringSteps } from "./window.js";

const MOST_FILTER_ROWS = 160;

export function scheduleConvolution(routine: ConvolutionRoutine): Schedule {
  if (routine.groups === 1 && isPointwise(routine.y) && isPointwise(routine.x)) {
    return scheduleMatMul(asMatMul(routine));
  }
  const { dtype, batch, y, x, groups, inputChannels, outputChannels } = routine;
  const [inputs, outputs] = [inputChannels / groups, outputChannels / groups];
  const [pixels, patch] = [batch * y.output * x.output, y.size * x.size * inputs];
  const tap = inputChannels * outputs;
  const words = [
    ...[...axisWords(y), ...axisWords(x), inputs],
    ...[0, x.size * tap, tap, outputChannels, 1, outputs],
    ...[0, y.output * x.output * outputChannels, x.output * outputChannels, outputChannels],
  ];
  const common = { dtype, batches: groups, columns: outputs };
  if (routine.computes === "output") {
    const method = packedMethod("convolve", dtype);
    return scheduleProducts({ ...common, rows: pixels, depth: patch }, method, words);
  }
  if (routine.computes === "inputGradient") return scheduleInputGradient(routine);
  const packed = packedMethod("convolve_filter_gradient", dtype);
  const method = { ...packed, largest: { ...packed.largest, rows: MOST_FILTER_ROWS } };
  return scheduleProducts({ ...common, rows: patch, depth: pixels }, method, words);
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
    return wholeDepthPass({ dtype, batches: groups, rows, columns: inputs, depth }, method, [
      ...[...axisWords(down.window), ...axisWords(across.window), outputs],
      down.firstTap * filterRow + across.firstTap * tap,
      ...[down.tapStep * filterRow, across.tapStep * tap, 1, outputChannels, outputs],
      down.start * resultRow + across.start * inputChannels,
      ...[y.input * resultRow, y.stride * resultRow, x.stride * inputChannels],
    ]);
  });
  const covers = passes.length === Math.min(y.stride, y.input) * Math.min(x.stride, x.input);
  const zeros = covers ? [] : [zeroPass(dtype, batch * y.input * resultRow)];
  return { scratchBytes: 0, passes: [...zeros, ...passes] };
}
