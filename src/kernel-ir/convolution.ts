/** Convolution and its two gradients, on the routine that suits the channels. */
import { isFloat } from "../abstract/dtype.js";
import { type Shape, sizeOf } from "../abstract/shape.js";
import { arithmeticDType, callRoutine, convert, reduce, uniform } from "./compute.js";
import type { ConvolutionResult, ConvolutionRoutine } from "./routine.js";
import type { Value } from "./value.js";
import { broadcast, reshape } from "./views.js";

export type Convolution = Omit<ConvolutionRoutine, "name" | "dtype" | "computes">;

/** The operands are those of `ConvolutionResult`. The filter may have any shape of its size. */
export function convolve(
  computes: ConvolutionResult,
  operands: readonly Value[],
  convolution: Convolution,
): Value {
  const dtype = arithmeticDType(operands[0].dtype);
  const shape = shapeOf(computes, convolution);
  if (operands.some((x) => sizeOf(x.shape) === 0)) return uniform(0, dtype, shape);
  const inputs = operands.map((x) => convert(x, dtype));
  const { groups, inputChannels } = convolution;
  if (groups > 1 && groups === inputChannels && isFloat(dtype)) {
    return convolveDepthwise(computes, inputs, convolution);
  }
  const routine = { name: "convolution", dtype, computes, ...convolution } as const;
  return callRoutine(routine, inputs, [{ dtype, shape }])[0];
}

function shapeOf(computes: ConvolutionResult, convolution: Convolution): Shape {
  const { batch, y, x, groups, inputChannels, outputChannels } = convolution;
  return {
    output: [batch, y.output, x.output, outputChannels],
    inputGradient: [batch, y.input, x.input, inputChannels],
    filterGradient: [y.size, x.size, inputChannels / groups, outputChannels],
  }[computes];
}

/** The routine pairs the channels off, so each input channel is repeated for each of its outputs. */
function convolveDepthwise(
  computes: ConvolutionResult,
  [first, second]: readonly Value[],
  convolution: Convolution,
): Value {
  const { batch, y, x, inputChannels, outputChannels: channels } = convolution;
  const { dtype } = first;
  const input = [batch, y.input, x.input, inputChannels];
  const repeated = [...input, channels / inputChannels];
  const routine = { name: "depthwise", dtype, computes, batch, y, x, channels } as const;
  if (computes === "inputGradient") {
    const [gradient] = callRoutine(routine, [first, second], [{ dtype, shape: repeated }]);
    return reduce("add", gradient, [4]);
  }
  const inputs = [broadcast(reshape(first, [...input, 1]), repeated), second];
  return callRoutine(routine, inputs, [{ dtype, shape: shapeOf(computes, convolution) }])[0];
}
