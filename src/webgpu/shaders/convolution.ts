/** Convolution and its gradients as products whose factors are gathered on the fly. A group is a batch. */
import { sequence } from "../../abstract/shape.js";
import type { Place } from "../../kernel-ir/plan.js";
import type { ConvolutionRoutine, WindowAxis } from "../../kernel-ir/routine.js";
import type { Factor, Locator, Product } from "./factors.js";
import { stridedFactor } from "./matmul.js";
import type { Shader } from "./shader.js";
import { RUN } from "./storage.js";

type Plain = Omit<Product, "epilogue">;

/** The numbers `first + step * i`, for each `i` below `count`. */
interface Progression {
  readonly first: number;
  readonly step: number;
  readonly count: number;
}

export function convolutionProducts(
  routine: ConvolutionRoutine,
  [first, second]: readonly Place[],
  [place]: readonly Place[],
): Plain[] {
  const { dtype, computes, batch, y, x, groups, inputChannels, outputChannels } = routine;
  if (computes === "inputGradient") {
    return phasesOf(y).flatMap((down) =>
      phasesOf(x).map((across) => phaseProduct(routine, down, across, [first, second, place])),
    );
  }
  const [inputs, outputs] = [inputChannels / groups, outputChannels / groups];
  const [pixels, taps] = [batch * y.output * x.output, y.size * x.size * inputs];
  const [m, k] = computes === "output" ? [pixels, taps] : [taps, pixels];
  const a = patches(first, y, x, inputs, groups);
  // The second factor and the result both have a column for each output channel.
  const b = stridedFactor(
    second,
    groups > 1 ? [{ size: groups, stride: outputs }] : [],
    { size: outputs, stride: 1 },
    { size: k, stride: outputChannels },
  );
  const locator: Locator = (shader) => {
    const [width, own] = parametersOf(shader, [outputChannels, outputs]);
    return (group, row, column) => ({ at: `${row} * ${width} + ${group} * ${own} + ${column}` });
  };
  const sizes = { batches: groups, m, n: outputs, k };
  return [
    {
      dtype,
      ...sizes,
      a: computes === "output" ? a : transposed(a),
      b,
      result: { place, locator },
    },
  ];
}

function parametersOf(shader: Shader, values: readonly number[]): string[] {
  return values.map((value) => shader.parameter(value));
}

/** Gives the writer of a row-major position's three indices, for these last two sizes. */
function unraveller(shader: Shader, middle: number, last: number): (position: string) => string[] {
  // A phase may have no taps, and is then never asked.
  const [height, width] = parametersOf(shader, [middle || 1, last || 1]);
  return (position) => {
    const line = shader.let(`${position} / ${width}`);
    const plane = shader.let(`${line} / ${height}`);
    return [plane, `(${line} - ${plane} * ${height})`, `(${position} - ${line} * ${width})`];
  };
}

/** A row for each window, with its taps and their channels. Padding wraps around to a large index. */
function patches(
  place: Place,
  y: WindowAxis,
  x: WindowAxis,
  channels: number,
  groups: number,
): Factor {
  const locator: Locator = (shader) => {
    const [pixelOf, tapOf] = [
      unraveller(shader, y.output, x.output),
      unraveller(shader, x.size, channels),
    ];
    const [height, width, depth, own] = parametersOf(shader, [
      y.input,
      x.input,
      channels * groups,
      channels,
    ]);
    const [down, across] = [y, x].map((axis) => {
      const [stride, dilation, padding] = parametersOf(shader, [
        axis.stride,
        axis.dilation,
        axis.padding,
      ]);
      return (window: string, tap: string) =>
        shader.let(`${window} * ${stride} - ${padding} + ${tap} * ${dilation}`);
    });
    return (group, window, k) => {
      const [[image, windowY, windowX], [tapY, tapX, channel]] = [pixelOf(window), tapOf(k)];
      const [row, column] = [down(windowY, tapY), across(windowX, tapX)];
      const pixel = `(${image} * ${height} + ${row}) * ${width} + ${column}`;
      return {
        at: `(${pixel}) * ${depth} + ${group} * ${own} + ${channel}`,
        exists: `${row} < ${height} && ${column} < ${width}`,
      };
    };
  };
  return { place, locator, isAlongK: true, hasRuns: channels % RUN === 0 };
}

function transposed(factor: Factor): Factor {
  const locator: Locator = (shader) => {
    const locate = factor.locator(shader);
    return (batch, i, k) => locate(batch, k, i);
  };
  return { ...factor, locator, isAlongK: !factor.isAlongK };
}

/** Inputs a stride apart, which the same taps reach, and the window over the outputs that they see. */
interface Phase {
  readonly inputs: Progression;
  readonly taps: Progression;
  readonly window: WindowAxis;
}

/** Each phase is a convolution of its own, so no work goes into the zeros between strides. */
function phasesOf({ input, output, size, stride, dilation, padding }: WindowAxis): Phase[] {
  return sequence(0, Math.min(stride, input)).map((first) => {
    const reaching = sequence(0, size).filter(
      (t) => (first + padding - t * dilation) % stride === 0,
    );
    const [firstTap = 0, nextTap = firstTap] = reaching;
    const inputs = { first, step: stride, count: Math.ceil((input - first) / stride) };
    const taps = { first: firstTap, step: nextTap - firstTap, count: reaching.length };
    const window = {
      ...{ input: output, output: inputs.count, size: taps.count, stride: 1 },
      dilation: (-taps.step * dilation) / stride,
      padding: (firstTap * dilation - first - padding) / stride,
    };
    return { inputs, taps, window };
  });
}

function phaseProduct(
  { dtype, batch, y, x, groups, inputChannels, outputChannels }: ConvolutionRoutine,
  down: Phase,
  across: Phase,
  [gradient, filter, place]: readonly Place[],
): Plain {
  const [inputs, outputs] = [inputChannels / groups, outputChannels / groups];
  const pickerOf = (shader: Shader, { first, step }: Progression): ((i: string) => string) => {
    const [start, stride] = parametersOf(shader, [first, step]);
    return (i) => `(${start} + ${i} * ${stride})`;
  };
  const filterLocator: Locator = (shader) => {
    const tapOf = unraveller(shader, across.taps.count, outputs);
    const [row, column] = [down, across].map(({ taps }) => pickerOf(shader, taps));
    const [width, depth, all, own] = parametersOf(shader, [
      x.size,
      inputs,
      outputChannels,
      outputs,
    ]);
    return (group, input, k) => {
      const [tapY, tapX, output] = tapOf(k);
      const tap = `${row(tapY)} * ${width} + ${column(tapX)}`;
      return { at: `((${tap}) * ${depth} + ${input}) * ${all} + ${group} * ${own} + ${output}` };
    };
  };
  const resultLocator: Locator = (shader) => {
    const pixelOf = unraveller(shader, down.inputs.count, across.inputs.count);
    const [row, column] = [down, across].map((phase) => pickerOf(shader, phase.inputs));
    const [height, width, all, own] = parametersOf(shader, [
      y.input,
      x.input,
      inputChannels,
      inputs,
    ]);
    return (group, i, channel) => {
      const [image, pixelY, pixelX] = pixelOf(i);
      const pixel = `(${image} * ${height} + ${row(pixelY)}) * ${width} + ${column(pixelX)}`;
      return { at: `(${pixel}) * ${all} + ${group} * ${own} + ${channel}` };
    };
  };
  return {
    dtype,
    batches: groups,
    m: batch * down.inputs.count * across.inputs.count,
    n: inputs,
    k: down.taps.count * across.taps.count * outputs,
    a: patches(gradient, down.window, across.window, outputs, groups),
    b: { place: filter, locator: filterLocator, isAlongK: true, hasRuns: outputs % RUN === 0 },
    result: { place, locator: resultLocator },
  };
}
