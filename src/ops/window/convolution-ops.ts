/** The plain and the depthwise convolution: three ops each, which are each other's gradients. */
import { type DType, FLOATS } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { checkShape, type Dim, dimsAgree, formatShape, type Shape } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { type Convolution, convolve } from "../../kernel-ir/convolution.js";
import { reshape } from "../../kernel-ir/views.js";
import { attr, type AttrsOf } from "../core/attr.js";
import { call } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { ifKnown, vectorValues, withRank } from "../core/shape-rules.js";
import { batchConvolution } from "./batching.js";
import {
  channelsLast,
  expectImages,
  fourSizes,
  imageShape,
  imagesIn,
  imagesOut,
  inDataFormat,
  outputSize,
  paddedWindowAttrs,
  slidesOf,
  type WindowAttrs,
  windowAxis,
} from "./geometry.js";

const commonAttrs = { ...paddedWindowAttrs, dilations: attr.ints([1, 1, 1, 1]) };
type CommonAttrs = AttrsOf<typeof commonAttrs>;

interface Family {
  readonly name: string;
  readonly dtypes: readonly DType[];
  readonly attrs: typeof commonAttrs;
  /** Checks that the filter suits an input with these channels, and gives the output's. */
  outputChannels(channels: Dim, filter: readonly Dim[]): Dim;
  groups(channels: number, filter: Shape): number;
  /** The axis of the filter along which the groups lie. */
  readonly groupAxis: number;
}

function defineFamily(family: Family): void {
  const { name } = family;
  const [byInput, byFilter] = [`${name}BackpropInput`, `${name}BackpropFilter`];
  const common = { outputs: { output: "T" }, types: { T: family.dtypes }, attrs: family.attrs };

  function outputShape(input: readonly Dim[], filter: readonly Dim[], attrs: WindowAttrs): Dim[] {
    if (filter[0] === 0 || filter[1] === 0) {
      throw invalid(`the filter ${formatShape(filter)} has no taps: its height or width is 0.`);
    }
    const sizes = slidesOf(attrs).map((slide, i) => outputSize(slide, input[i + 1], filter[i]));
    return [input[0], ...sizes, family.outputChannels(input[3], filter)];
  }

  function convolutionOf(input: Shape, filter: Shape, attrs: WindowAttrs): Convolution {
    const [y, x] = slidesOf(attrs).map((slide, i) => windowAxis(slide, input[i + 1], filter[i]));
    const [batch, , , inputChannels] = input;
    const outputChannels = family.outputChannels(inputChannels, filter)!;
    return {
      batch,
      y,
      x,
      inputChannels,
      outputChannels,
      groups: family.groups(inputChannels, filter),
    };
  }

  const inputGradient = (x: Tensor, filter: Tensor, dy: Tensor, attrs: CommonAttrs): Tensor =>
    call(byInput, [shapeOf(x), filter, dy], attrs);
  const filterGradient = (x: Tensor, filter: Tensor, dy: Tensor, attrs: CommonAttrs): Tensor =>
    call(byFilter, [x, shapeOf(filter), dy], attrs);

  defineOp({
    ...common,
    name,
    inputs: { input: "T", filter: "T" },
    infer([x, filter], attrs) {
      const input = imageShape(x, "the input", attrs);
      return [inDataFormat(outputShape(input, withRank(filter, 4, "the filter"), attrs), attrs)];
    },
    lower([x, filter], { attrs }) {
      const input = imagesIn(x, attrs);
      const convolution = convolutionOf(input.shape, filter.shape, attrs);
      return [imagesOut(convolve("output", [input, filter], convolution), attrs)];
    },
    gradient: (dy, { inputs: [x, filter], attrs }) => [
      () => inputGradient(x, filter, dy, attrs),
      () => filterGradient(x, filter, dy, attrs),
    ],
    batch: batchConvolution("output", family.groupAxis),
  });

  defineOp({
    ...common,
    name: byInput,
    inputs: { input_sizes: "int32", filter: "T", out_backprop: "T" },
    staticInputs: ["input_sizes"],
    infer([sizes, filter, dy], attrs) {
      const weights = withRank(filter, 4, "the filter");
      const [batch] = imageShape(dy, "the tensor to transpose", attrs);
      // The height and width alone are enough.
      const given = vectorValues(sizes, "the shape");
      checkShape(given);
      const input =
        given?.length === 2
          ? [batch, ...given, weights[2]]
          : channelsLast(fourSizes(sizes, "the shape"), attrs);
      expectImages(dy, "the tensor to transpose", outputShape(input, weights, attrs), attrs);
      return [inDataFormat(input.with(0, input[0] ?? batch), attrs)];
    },
    lower([, filter, dy], { attrs, outputs: [{ shape }] }) {
      const convolution = convolutionOf(channelsLast(shape, attrs), filter.shape, attrs);
      return [
        imagesOut(convolve("inputGradient", [imagesIn(dy, attrs), filter], convolution), attrs),
      ];
    },
    gradient: (dz, { inputs: [, filter, dy], attrs }) => [
      null,
      () => filterGradient(dz, filter, dy, attrs),
      () => call(name, [dz, filter], attrs),
    ],
    batch: batchConvolution("input", family.groupAxis),
  });

  defineOp({
    ...common,
    name: byFilter,
    inputs: { input: "T", filter_sizes: "int32", out_backprop: "T" },
    staticInputs: ["filter_sizes"],
    infer([x, sizes, dy], attrs) {
      const filter = fourSizes(sizes, "the filter's shape");
      const output = outputShape(imageShape(x, "the input", attrs), filter, attrs);
      expectImages(dy, "the gradient", output, attrs);
      return [filter];
    },
    lower([x, , dy], { attrs, outputs: [{ shape }] }) {
      const operands = [imagesIn(x, attrs), imagesIn(dy, attrs)];
      const convolution = convolutionOf(operands[0].shape, shape, attrs);
      return [reshape(convolve("filterGradient", operands, convolution), shape)];
    },
    gradient: (dz, { inputs: [x, , dy], attrs }) => [
      () => inputGradient(x, dz, dy, attrs),
      null,
      () => call(name, [x, dz], attrs),
    ],
    batch: batchConvolution("filter", family.groupAxis),
  });
}

function channelsDiffer(channels: Dim, filter: readonly Dim[], rule: string): Error {
  return invalid(
    `the input has ${channels} channels, but the filter ${formatShape(filter)} takes ${filter[2]}. ${rule}`,
  );
}

const plainAttrs = { ...commonAttrs, use_cudnn_on_gpu: attr.bool(true) };

defineFamily({
  name: "Conv2D",
  dtypes: [...FLOATS, "int32"],
  attrs: plainAttrs,
  outputChannels(channels, filter) {
    const [, , inputs, outputs] = filter;
    const groups = ifKnown([channels, inputs], (all, each) => all / each);
    if (groups === null) return outputs;
    if (!Number.isInteger(groups) || groups === 0) {
      const rule =
        "A filter is [height, width, inputs, outputs], and its inputs are the channels, or for groups a divisor of them, never 0.";
      throw channelsDiffer(channels, filter, rule);
    }
    if (outputs === null || outputs % groups === 0) return outputs;
    throw channelsDiffer(
      channels,
      filter,
      `That makes ${groups} groups, which cannot share ${outputs} outputs equally.`,
    );
  },
  groups: (channels, filter) => channels / filter[2],
  groupAxis: 3,
});

defineFamily({
  name: "DepthwiseConv2dNative",
  dtypes: FLOATS,
  attrs: commonAttrs,
  outputChannels(channels, filter) {
    const [, , inputs, multiplier] = filter;
    if (dimsAgree(channels, inputs))
      return ifKnown([channels ?? inputs, multiplier], (a, b) => a * b);
    throw channelsDiffer(channels, filter, "A filter is [height, width, channels, multiplier].");
  },
  // With no channels, there is one empty group.
  groups: (channels) => Math.max(1, channels),
  groupAxis: 2,
});
