/** Hue, saturation and value, which Keras's augmentation layers leave in a model. */
import type { Tensor } from "../../../abstract/tensor.js";
import { divideNoNan, floorMod, stack, unstack, where } from "../../../ops/functions.js";
import { translate } from "./translation.js";

/** The chroma is the value less the least channel. */
type Color = Readonly<Record<"hue" | "chroma" | "value", Tensor>>;

const channelsOf = (images: Tensor): Tensor[] => unstack(images, { axis: -1, num: 3 });

function colorOf(images: Tensor): Color {
  const [red, green, blue] = channelsOf(images);
  const value = red.maximum(green).maximum(blue);
  const chroma = value.sub(red.minimum(green).minimum(blue));
  const around = (sixth: number, rising: Tensor, falling: Tensor): Tensor =>
    divideNoNan(rising.sub(falling), chroma).add(sixth);
  const unlessRed = where(green.equal(value), around(2, blue, red), around(4, red, green));
  const sixths = where(red.equal(value), around(0, green, blue), unlessRed);
  return { hue: floorMod(sixths.div(6), 1), chroma, value };
}

function saturationOf({ chroma, value }: Color): Tensor {
  return divideNoNan(chroma, value.relu());
}

function imagesOf({ hue, chroma, value }: Color): Tensor {
  const distance = (sixth: number): Tensor => hue.mul(6).sub(sixth).abs();
  const lacks = [distance(3).neg().add(2), distance(2).sub(1), distance(4).sub(1)];
  const channels = lacks.map((lack) => value.sub(chroma.mul(lack.clipByValue(0, 1))));
  return stack(channels, { axis: -1 });
}

translate("RGBToHSV", {
  inputs: 1,
  run([images]) {
    const color = colorOf(images);
    return stack([color.hue, saturationOf(color), color.value], { axis: -1 });
  },
});

translate("HSVToRGB", {
  inputs: 1,
  run([images]) {
    const [hue, saturation, value] = channelsOf(images);
    return imagesOf({ hue, chroma: saturation.mul(value), value });
  },
});

translate("AdjustHue", {
  inputs: 2,
  run([images, delta]) {
    const color = colorOf(images);
    return imagesOf({ ...color, hue: floorMod(color.hue.add(delta.cast(images.dtype)), 1) });
  },
});

translate("AdjustSaturation", {
  inputs: 2,
  run([images, factor]) {
    const color = colorOf(images);
    const saturation = saturationOf(color).mul(factor.cast(images.dtype)).clipByValue(0, 1);
    return imagesOf({ ...color, chroma: saturation.mul(color.value) });
  },
});
