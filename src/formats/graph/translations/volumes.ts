/** Convolution and pooling in 3D: the window slides along the depth, and the 2D op does the rest. */
import { sequence, type Shape } from "../../../abstract/shape.js";
import type { Tensor } from "../../../abstract/tensor.js";
import { attr } from "../../../ops/core/attr.js";
import { call, toSizes } from "../../../ops/core/call.js";
import { addN, ones, range, unsortedSegmentSum, where } from "../../../ops/functions.js";
import { translate } from "./translation.js";
import {
  checkLength,
  lowestOf,
  marginsOf,
  padding,
  placesIn,
  slide,
  type Window,
} from "./windows.js";

const volumeAttrs = {
  strides: attr.ints(),
  padding,
  data_format: attr.oneOf(["NDHWC", "NCDHW"], "NDHWC"),
};
const dilations = attr.ints([1, 1, 1, 1, 1]);
const [TO_NDHWC, TO_NCDHW] = [
  [0, 2, 3, 4, 1],
  [0, 4, 1, 2, 3],
];

class Volumes {
  readonly #isChannelsFirst: boolean;

  constructor({ data_format }: { data_format: string }) {
    this.#isChannelsFirst = data_format === "NCDHW";
  }

  /** The entry for the depth, and the four for images. */
  split(list: Shape): [number, Shape] {
    checkLength(list, 5);
    const last = this.#isChannelsFirst ? TO_NDHWC.map((axis) => list[axis]) : list;
    return [last[1], last.toSpliced(1, 1)];
  }

  sizes(shape: Tensor): Tensor[] {
    return toSizes(shape)
      .gather(this.#isChannelsFirst ? TO_NDHWC : sequence(0, 5))
      .unstack({ num: 5 });
  }

  in(x: Tensor): Tensor {
    return this.#isChannelsFirst ? x.transpose(TO_NDHWC) : x;
  }

  out(x: Tensor): Tensor {
    return this.#isChannelsFirst ? x.transpose(TO_NCDHW) : x;
  }
}

/** Applies an op on images to each layer of each volume. */
function byLayers(x: Tensor, apply: (images: Tensor) => Tensor): Tensor {
  const y = apply(x.reshape([-1, x.dim(2), x.dim(3), x.dim(4)]));
  return y.reshape([x.dim(0), x.dim(1), y.dim(1), y.dim(2), y.dim(3)]);
}

function convolutionOf(
  filter: Tensor,
  attrs: { strides: Shape; dilations: Shape; padding: Window["padding"] },
  volumes: Volumes,
): [depth: Window, images: typeof attrs] {
  const [[stride, strides], [dilation, dilations]] = [
    volumes.split(attrs.strides),
    volumes.split(attrs.dilations),
  ];
  const { padding } = attrs;
  return [
    { size: filter.dim(0), stride, dilation, padding },
    { strides, dilations, padding },
  ];
}

translate("Conv3D", {
  inputs: 2,
  attrs: { ...volumeAttrs, dilations },
  run([x, filter], attrs) {
    const volumes = new Volumes(attrs);
    const [depth, planar] = convolutionOf(filter, attrs, volumes);
    const terms = slide(volumes.in(x), 5, 1, depth).map((layers, place) =>
      byLayers(layers, (images) => call("Conv2D", [images, filter.gather(place)], planar)),
    );
    return volumes.out(addN(terms));
  },
});

translate("Conv3DBackpropInputV2", {
  inputs: 3,
  attrs: { ...volumeAttrs, dilations },
  run([shape, filter, given], attrs) {
    const volumes = new Volumes(attrs);
    const [depth, planar] = convolutionOf(filter, attrs, volumes);
    const [[, length, ...image], dy] = [volumes.sizes(shape), volumes.in(given)];
    const starts = range(toSizes(dy.dim(1)))
      .mul(depth.stride)
      .sub(marginsOf(length, depth)[0]);
    const terms = placesIn(depth).map((offset, place) => {
      const layers = byLayers(dy, (images) => {
        const inputs = [toSizes([images.dim(0), ...image]), filter.gather(place), images];
        return call("Conv2DBackpropInput", inputs, planar);
      });
      // A negative number drops a layer that fell into the padding.
      const targets = starts.add(offset);
      return unsortedSegmentSum(
        layers.transpose([1, 0, 2, 3, 4]),
        where(targets.less(length), targets, -1),
        length,
      );
    });
    return volumes.out(addN(terms).transpose([1, 0, 2, 3, 4]));
  },
});

for (const kind of ["Max", "Avg"]) {
  translate(`${kind}Pool3D`, {
    inputs: 1,
    attrs: { ...volumeAttrs, ksize: attr.ints() },
    run([given], attrs) {
      const volumes = new Volumes(attrs);
      const [[size, ksize], [stride, strides]] = [
        volumes.split(attrs.ksize),
        volumes.split(attrs.strides),
      ];
      const { padding } = attrs;
      const x = byLayers(volumes.in(given), (images) =>
        call(`${kind}Pool`, [images], { ksize, strides, padding }),
      );
      const layersOf = (y: Tensor, fill?: number | bigint): Tensor[] =>
        slide(y, 5, 1, { size, stride, padding }, fill);
      if (kind === "Max")
        return volumes.out(layersOf(x, lowestOf(x)).reduce((a, b) => a.maximum(b)));
      const counts = addN(layersOf(ones([1, x.dim(1), 1, 1, 1], { dtype: x.dtype })));
      return volumes.out(addN(layersOf(x)).div(counts));
    },
  });
}
