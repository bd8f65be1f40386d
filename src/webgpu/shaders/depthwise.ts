/** Depthwise convolution and its two gradients. */
import type { ReduceKernel } from "../../kernel-ir/kernel.js";
import type { Place } from "../../kernel-ir/plan.js";
import type { DepthwiseRoutine } from "../../kernel-ir/routine.js";
import { Scalar } from "../../kernel-ir/scalar.js";
import { Channelwise, inputOf } from "./channelwise.js";
import type { Adapter, Dispatch, Target } from "./dispatch.js";
import type { Epilogue } from "./epilogue.js";
import { reduceDispatch } from "./reduce.js";
import { scratchFor } from "./shader.js";
import { constant } from "./values.js";

/** The filter's gradient sums chunks of the output's pixels, and then the chunks. */
const MIN_CHUNK = 64;
const MAX_CHUNKS = 1024;

export function depthwiseDispatches(
  routine: DepthwiseRoutine,
  inputs: readonly Place[],
  [output]: readonly Place[],
  epilogue: Epilogue | undefined,
  target: Target,
): Dispatch[] {
  if (routine.computes === "filterGradient") return filterGradient(routine, inputs, output, target);
  const [source, filter] = inputs;
  const images = new Channelwise(routine, [...inputs, output], target, epilogue);
  const { pixel, eachTap } = images.sweep(routine.computes === "inputGradient");
  const sums = images.variables(constant(0, routine.dtype));
  eachTap((at) =>
    addProducts(images, sums, images.load(source, at.pixel), images.load(filter, at.tap)),
  );
  images.store(output, pixel, sums);
  return [images.shader.finish()];
}

function addProducts(images: Channelwise, sums: string[], a: string[], b: string[]): void {
  images.update(sums, (sum, lane) => `fma(${a[lane]}, ${b[lane]}, ${sum})`);
}

function filterGradient(
  routine: DepthwiseRoutine,
  [input, gradient]: readonly Place[],
  output: Place,
  target: Target,
): Dispatch[] {
  const { dtype, batch, y, x, channels } = routine;
  const [pixels, weights] = [batch * y.output * x.output, y.size * x.size * channels];
  const size = Math.max(MIN_CHUNK, Math.ceil(pixels / MAX_CHUNKS));
  const chunks = Math.ceil(pixels / size);
  const partials = chunks > 1 ? scratchFor(target, chunks * weights, dtype) : output;

  const images = new Channelwise(routine, [input, gradient, partials], target);
  const { shader } = images;
  const p = (value: number): string => shader.parameter(value);
  const { pixel: result, indices } = images.launch([chunks, y.size, x.size]);
  const [chunk, tapY, tapX] = indices;
  const sums = images.variables(constant(0, dtype));
  const begin = shader.let(`${chunk} * ${p(size)}`);
  shader.expectTurns(size);
  shader.count(begin, shader.let(`min(${begin} + ${p(size)}, ${p(pixels)})`), (pixel) => {
    const [image, row, column] = shader.unravel(pixel, [batch, y.output, x.output]);
    const [atY, atX] = [inputOf(shader, y, row, tapY), inputOf(shader, x, column, tapX)];
    shader.block(`if (${atY} < ${p(y.input)} && ${atX} < ${p(x.input)})`, () => {
      const at = `(${image} * ${p(y.input)} + ${atY}) * ${p(x.input)} + ${atX}`;
      addProducts(images, sums, images.load(input, at), images.load(gradient, pixel));
    });
  });
  images.store(partials, result, sums);
  if (chunks === 1) return [shader.finish()];
  return [shader.finish(), sumRows(partials, [chunks, weights], output, target)];
}

/** Adds up the rows of a float32 matrix. */
function sumRows(
  matrix: Place,
  [rows, columns]: number[],
  output: Place,
  adapter: Adapter,
): Dispatch {
  const access = { dtype: "float32", stride: "next" } as const;
  const kernel: ReduceKernel = {
    ...{ kind: "reduce", combiner: "add", acrossLanes: false, rank: 1 },
    ...{ accesses: [access, access], uniforms: [], body: new Scalar("load", "float32", [], 1) },
  };
  const operands = [output, matrix].map(({ buffer, byteOffset }, i) => ({
    buffer,
    offset: byteOffset / Float32Array.BYTES_PER_ELEMENT,
    strides: [1, i * columns],
  }));
  const step = { kind: "loop", kernel, sizes: [columns, rows], operands, uniforms: [] } as const;
  return reduceDispatch(step, kernel, adapter);
}
