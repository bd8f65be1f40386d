/** The public pooling functions. Images are `[batch, height, width, channels]`. */
import type { Attrs } from "../../abstract/attrs.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import type { Tensor } from "../../abstract/tensor.js";
import { callAlike, type TensorLike } from "../core/call.js";
import { forAllAxes, type Padding, paddingAttrs, type PerAxis } from "./options.js";

export interface PoolOptions<P extends Padding = Padding> {
  /** How far the window moves from one output to the next. Defaults to its size. */
  strides?: PerAxis;
  /** How far the window may reach past the input. Defaults to `"valid"`. */
  padding?: P;
}

function attrsOf(size: PerAxis, { strides = size, padding = "valid" }: PoolOptions): Attrs {
  return {
    ksize: forAllAxes(size, "the window's size"),
    strides: forAllAxes(strides, "strides"),
    ...paddingAttrs(padding),
  };
}

/**
 * The greatest value in each window of each channel. As in TensorFlow, NaN is passed over, and the
 * gradient goes to the first of equal values.
 */
export const maxPool = api(
  "maxPool",
  "x, size, { strides, padding }",
  (x: TensorLike, size: PerAxis, options: PoolOptions = {}): Tensor =>
    callAlike("MaxPool", [x], attrsOf(size, options)),
);

/** The mean of each window of each channel. The padding does not count. */
export const avgPool = api(
  "avgPool",
  "x, size, { strides, padding }",
  (x: TensorLike, size: PerAxis, options: PoolOptions<"valid" | "same"> = {}): Tensor => {
    const attrs = attrsOf(size, options);
    if (attrs.padding === "EXPLICIT") {
      throw invalid(`the padding must be "valid" or "same". For any other, use pad() first.`);
    }
    return callAlike("AvgPool", [x], attrs);
  },
);
