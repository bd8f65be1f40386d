/** The public convolutions. Images are `[batch, height, width, channels]`. */
import type { Attrs } from "../../abstract/attrs.js";
import { api } from "../../abstract/public.js";
import type { Shape } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { expandDims, reshape, squeeze } from "../array/reshape.js";
import { dim } from "../array/shapes.js";
import { call, callAlike, type Sizes, type TensorLike, toSizes, toTensors } from "../core/call.js";
import { withRank } from "../core/shape-rules.js";
import { forAllAxes, type Padding, paddingAttrs, type PerAxis } from "./options.js";

export interface ConvolutionOptions {
  /** How far the filter moves from one output to the next. Defaults to 1. */
  strides?: PerAxis;
  /** The zeros around the input. Defaults to `"valid"`. */
  padding?: Padding;
  /** The distance between neighbouring taps of the filter. Defaults to 1. */
  dilations?: PerAxis;
}

export interface Conv1dOptions {
  /** How far the filter moves from one output to the next. Defaults to 1. */
  strides?: number;
  /** As for `conv2d`, with `[before, after]` for the two ends. Defaults to `"valid"`. */
  padding?: "valid" | "same" | number | readonly number[];
  /** The distance between neighbouring taps of the filter. Defaults to 1. */
  dilations?: number;
}

function attrsOf({
  strides = 1,
  padding = "valid",
  dilations = 1,
}: ConvolutionOptions): Attrs & { strides: Shape; dilations: Shape } {
  return {
    strides: forAllAxes(strides, "strides"),
    dilations: forAllAxes(dilations, "dilations"),
    ...paddingAttrs(padding),
  };
}

/**
 * Slides a filter of `[height, width, inputs, outputs]` over `[batch, height, width, channels]`.
 * With fewer inputs than there are channels, each group of that many has its own share of the outputs.
 */
export const conv2d = api(
  "conv2d",
  "x, filter, { strides, padding, dilations }",
  (x: TensorLike, filter: TensorLike, options: ConvolutionOptions = {}): Tensor =>
    callAlike("Conv2D", [x, filter], attrsOf(options)),
);

/** Slides a filter of `[width, inputs, outputs]` over `[batch, width, channels]`. */
export const conv1d = api(
  "conv1d",
  "x, filter, { strides, padding, dilations }",
  (x: TensorLike, filter: TensorLike, options: Conv1dOptions = {}): Tensor => {
    const { strides = 1, padding = "valid", dilations = 1 } = options;
    const [input, weights] = toTensors([x, filter]);
    withRank(input.type, 3, "the input");
    withRank(weights.type, 3, "the filter");
    const ends = typeof padding === "number" ? [padding, padding] : padding;
    const rows = conv2d(expandDims(input, 1), expandDims(weights, 0), {
      strides: [1, strides],
      padding: typeof ends === "string" ? ends : [[0, 0], ends],
      dilations: [1, dilations],
    });
    return squeeze(rows, { axis: 1 });
  },
);

/**
 * The transpose of the `conv2d` that takes a tensor of `outputShape` to the shape of `x`, so the
 * filter is `[height, width, outputs, inputs]`. `outputShape` may be just `[height, width]`.
 */
export const conv2dTranspose = api(
  "conv2dTranspose",
  "x, filter, outputShape, { strides, padding, dilations }",
  (
    x: TensorLike,
    filter: TensorLike,
    outputShape: Sizes,
    options: ConvolutionOptions = {},
  ): Tensor => {
    const [input, weights] = toTensors([x, filter]);
    return call("Conv2DBackpropInput", [toSizes(outputShape), weights, input], attrsOf(options));
  },
);

/**
 * Convolves each channel of `[batch, height, width, channels]` on its own, with a filter of
 * `[height, width, channels, multiplier]`. Channel `c` gives the outputs from `c * multiplier` on.
 */
export const depthwiseConv2d = api(
  "depthwiseConv2d",
  "x, filter, { strides, padding, dilations }",
  (x: TensorLike, filter: TensorLike, options: ConvolutionOptions = {}): Tensor => {
    const attrs = attrsOf(options);
    const [input, weights] = toTensors([x, filter]);
    if (attrs.strides[1] === attrs.strides[2] && attrs.dilations.every((step) => step === 1)) {
      return call("DepthwiseConv2dNative", [input, weights], attrs);
    }
    // TensorFlow's depthwise op refuses other steps. Its Conv2D, with a group for each channel, takes
    // them, and lowers to the same routine here.
    withRank(input.type, 4, "the input");
    withRank(weights.type, 4, "the filter");
    const [height, width, , multiplier] = [0, 1, 2, 3].map((axis) => dim(weights, axis));
    // This fails unless the filter has the input's channels, which Conv2D would not notice.
    const checked = reshape(weights, [height, width, dim(input, 3), multiplier]);
    return call("Conv2D", [input, reshape(checked, [height, width, 1, -1])], attrs);
  },
);
