/** Formulas that TensorFlow has as ops of their own. */
import type { Tensor } from "../../../abstract/tensor.js";
import { attr, type AttrsOf } from "../../../ops/core/attr.js";
import { call, toTensor } from "../../../ops/core/call.js";
import { divideNoNan, roll, stopGradient, where } from "../../../ops/functions.js";
import { translate } from "./translation.js";

translate("ApproximateEqual", {
  inputs: 2,
  attrs: { tolerance: attr.float(1e-5) },
  run: ([x, y], { tolerance }) => x.sub(y).abs().less(tolerance),
});

translate("EuclideanNorm", {
  inputs: 2,
  attrs: { keep_dims: attr.bool(false) },
  run: ([x, axes], attrs) => call("Sum", [x.square(), axes], attrs).sqrt(),
});

translate("Cross", {
  inputs: 2,
  run([a, b]) {
    const next = (x: Tensor): Tensor => roll(x, -1, -1);
    return next(a.mul(next(b)).sub(next(a).mul(b)));
  },
});

translate("AdjustContrastv2", {
  inputs: 2,
  run([images, factor]) {
    const mean = images.mean({ axis: [-3, -2], keepDims: true });
    return images.sub(mean).mul(factor.cast(images.dtype)).add(mean);
  },
});

const quantization = { num_bits: attr.int(8), narrow_range: attr.bool(false) };

/** Rounds to evenly spaced levels, one of which is zero. The gradient passes over the rounding. */
function fakeQuantize(
  [x, min, max]: readonly Tensor[],
  attrs: AttrsOf<typeof quantization>,
): Tensor {
  const [first, last] = [Number(attrs.narrow_range), 2 ** attrs.num_bits - 1];
  const step = stopGradient(max.sub(min).div(last - first));
  const zero = divideNoNan(min, step).neg().add(first).clipByValue(first, last).add(0.5).floor();
  /** `value`, with the gradient of `like`. */
  const posing = (value: Tensor, like: Tensor): Tensor =>
    stopGradient(value).add(like.sub(stopGradient(like)));
  const [low, high] = [
    posing(zero.neg().add(first).mul(step), min),
    posing(zero.neg().add(last).mul(step), max),
  ];
  const clamped = where(x.less(low), low, where(x.greater(high), high, x));
  const level = clamped.sub(low).mul(divideNoNan(1, step)).add(0.5).floor();
  return posing(level.mul(step).add(low), clamped);
}

translate(["FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"], {
  inputs: 3,
  attrs: quantization,
  run: fakeQuantize,
});

translate("FakeQuantWithMinMaxArgs", {
  inputs: 1,
  attrs: { ...quantization, min: attr.float(-6), max: attr.float(6) },
  run: ([x], attrs) => fakeQuantize([x, toTensor(attrs.min), toTensor(attrs.max)], attrs),
});
