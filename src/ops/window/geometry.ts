/** Where a sliding window goes, from the attributes that convolution and pooling share. */
import { invalid, unimplemented } from "../../abstract/errors.js";
import {
  checkShape,
  type Dim,
  formatShape,
  type Shape,
  shapesAgree,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { WindowAxis } from "../../kernel-ir/routine.js";
import type { Value } from "../../kernel-ir/value.js";
import { permute } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { vectorValues, withRank } from "../core/shape-rules.js";

export interface WindowAttrs {
  readonly strides: Shape;
  readonly padding: "SAME" | "VALID" | "EXPLICIT";
  readonly data_format: "NHWC" | "NCHW";
  readonly explicit_paddings?: Shape;
  readonly dilations?: Shape;
}

export const windowAttrs = {
  strides: attr.ints(),
  padding: attr.oneOf(["SAME", "VALID"]),
  data_format: attr.oneOf(["NHWC", "NCHW"], "NHWC"),
};

export const paddedWindowAttrs = {
  ...windowAttrs,
  padding: attr.oneOf(["SAME", "VALID", "EXPLICIT"]),
  explicit_paddings: attr.ints([]),
};

/** The rules all work with the channels last. These orders lead there from NCHW, and back. */
const TO_NHWC = [0, 2, 3, 1];
const TO_NCHW = [0, 3, 1, 2];

export function channelsLast<T>(list: readonly T[], { data_format }: WindowAttrs): readonly T[] {
  return data_format === "NCHW" ? TO_NHWC.map((axis) => list[axis]) : list;
}

export function inDataFormat<T>(list: readonly T[], { data_format }: WindowAttrs): readonly T[] {
  return data_format === "NCHW" ? TO_NCHW.map((axis) => list[axis]) : list;
}

export function imagesIn(x: Value, attrs: WindowAttrs): Value {
  return permute(x, channelsLast([0, 1, 2, 3], attrs));
}

export function imagesOut(x: Value, attrs: WindowAttrs): Value {
  return permute(x, inDataFormat([0, 1, 2, 3], attrs));
}

/** The batch, height, width and channels of an input. */
export function imageShape(type: TensorType, name: string, attrs: WindowAttrs): readonly Dim[] {
  return channelsLast(withRank(type, 4, name), attrs);
}

/** What is known of an input that holds the shape of images or of a filter. */
export function fourSizes(sizes: TensorType, name: string): readonly Dim[] {
  const shape = vectorValues(sizes, name) ?? [null, null, null, null];
  checkShape(shape);
  if (shape.length === 4) return shape;
  throw invalid(`${name} must hold 4 sizes, but is ${formatShape(shape)}.`);
}

/** Refuses a gradient, or a recorded output, that has not the shape of the forward op's result. */
export function expectImages(
  type: TensorType,
  name: string,
  expected: readonly Dim[],
  attrs: WindowAttrs,
): void {
  if (shapesAgree(imageShape(type, name, attrs), expected)) return;
  throw invalid(
    `${name} has shape ${formatShape(type.shape)}, but the other sizes, the strides and the ` +
      `padding call for ${formatShape(inDataFormat(expected, attrs))}.`,
  );
}

/** An attribute with a positive number for each of the four axes, channels last. */
export function perAxis(list: Shape, name: string, attrs: WindowAttrs): Shape {
  if (list.length === 4 && list.every((value) => value > 0)) return channelsLast(list, attrs);
  throw invalid(`${name} must be 4 positive integers, but are ${formatShape(list)}.`);
}

/** The padding before and after each of the four axes, in the attribute's own order. */
export function explicitPadding({ padding, explicit_paddings: list = [] }: WindowAttrs): Shape[] {
  if (list.length === (padding === "EXPLICIT" ? 8 : 0) && list.every((size) => size >= 0)) {
    return [0, 2, 4, 6].map((at) => [list[at] ?? 0, list[at + 1] ?? 0]);
  }
  const expected = padding === "EXPLICIT" ? "8 integers, none negative" : "empty";
  throw invalid(
    `with ${padding} padding, the explicit paddings must be ${expected}, but are ${formatShape(list)}.`,
  );
}

/** How a window moves along one axis. */
export interface Slide {
  readonly name: "height" | "width";
  readonly stride: number;
  readonly dilation: number;
  /** Before and after the input, or null for as much as keeps one output for each stride. */
  readonly padding: Shape | null;
}

export function slidesOf(attrs: WindowAttrs): Slide[] {
  const strides = perAxis(attrs.strides, "the strides", attrs);
  const dilations = perAxis(attrs.dilations ?? [1, 1, 1, 1], "the dilations", attrs);
  const paddings = channelsLast(explicitPadding(attrs), attrs);
  if ([0, 3].some((axis) => strides[axis] !== 1 || dilations[axis] !== 1)) {
    throw unimplemented("the strides and dilations must be 1 along the batch and the channels.");
  }
  if ([...paddings[0], ...paddings[3]].some((size) => size !== 0)) {
    throw invalid("the batch and the channels take no padding. Use pad() first.");
  }
  return (["height", "width"] as const).map((name, i) => ({
    name,
    stride: strides[i + 1],
    dilation: dilations[i + 1],
    padding: attrs.padding === "SAME" ? null : paddings[i + 1],
  }));
}

/** The number of places that a window of `size` taps takes. */
export function outputSize(slide: Slide, input: Dim, size: Dim): Dim {
  if (input === null) return null;
  if (size !== null) return windowAxis(slide, input, size).output;
  return slide.padding ? null : Math.ceil(input / slide.stride);
}

export function windowAxis(slide: Slide, input: number, size: number): WindowAxis {
  const { name, stride, dilation } = slide;
  const span = (size - 1) * dilation + 1;
  const [before, after] = slide.padding ?? samePadding(input, span, stride);
  const padded = before + input + after;
  // As in TensorFlow, a window that is too large by less than two strides gives an empty result.
  const output = Math.trunc((padded - span + stride) / stride);
  if (output < 0) {
    throw invalid(
      `the window's ${name} is ${span}, but the input's is only ${padded}, with its padding. ` +
        `Use a smaller window, or "same" padding.`,
    );
  }
  if (padded + span + stride + dilation >= 2 ** 31) {
    throw unimplemented(`the padded ${name}, the window and its steps add up to 2^31 or more.`);
  }
  return { input, output: Math.max(0, output), size, stride, dilation, padding: before };
}

/** The odd one goes at the end. */
function samePadding(input: number, span: number, stride: number): Shape {
  const total = Math.max(0, (Math.ceil(input / stride) - 1) * stride + span - input);
  return [Math.floor(total / 2), Math.ceil(total / 2)];
}
