/** Resizing with a kernel, one axis after the other. */
import type { Tensor } from "../../../abstract/tensor.js";
import { attr } from "../../../ops/core/attr.js";
import { type Size, toSizes } from "../../../ops/core/call.js";
import {
  addN,
  divideNoNan,
  einsum,
  range,
  rint,
  stopGradient,
  where,
} from "../../../ops/functions.js";
import { translate } from "./translation.js";

export function floatOf(size: Size): Tensor {
  return toSizes(size).cast("float32");
}

/** 0, 1, 2 and so on, as float32. */
export function countTo(size: Size): Tensor {
  return range(toSizes(size)).cast("float32");
}

/** `step` resizes one axis, 1 or 2, from `from` pixels to `to`. */
function resizeBoth(
  images: Tensor,
  size: Tensor,
  step: (x: Tensor, axis: number, from: Size, to: Tensor) => Tensor,
): Tensor {
  const sizes = size.unstack({ num: 2 });
  return [2, 1].reduce(
    (x, axis) => step(x, axis, images.dim(axis), sizes[axis - 1]),
    images.cast("float32"),
  );
}

/** `weights` has a row for each new pixel, and a column for each old one. */
function mix(x: Tensor, axis: number, weights: Tensor): Tensor {
  return einsum(axis === 1 ? "bhwc,nh->bnwc" : "bhwc,nw->bhnc", x, weights);
}

/** The distance between two new pixels, in old ones. */
function pitchOf(from: Size, to: Tensor, alignCorners: boolean): Tensor {
  const [old, wanted] = [floatOf(from), floatOf(to)];
  const plain = old.div(wanted);
  return alignCorners ? where(wanted.greater(1), old.sub(1).div(wanted.sub(1)), plain) : plain;
}

function polynomial(x: Tensor, [first, second, ...rest]: readonly number[]): Tensor {
  return rest.reduce((sum, term) => sum.mul(x).add(term), x.mul(first).add(second));
}

/** Of a distance: one polynomial up to 1, another up to 2, and then zero. */
function cubic(near: readonly number[], far: readonly number[]): (x: Tensor) => Tensor {
  return (x) => where(x.less(1), polynomial(x, near), where(x.less(2), polynomial(x, far), 0));
}

function keysCubic(a: number): (x: Tensor) => Tensor {
  return cubic([a + 2, -(a + 3), 0, 1], [a, -5 * a, 8 * a, -4 * a]);
}

function lanczos(radius: number): (x: Tensor) => Tensor {
  return (x) => {
    const angle = x.mul(Math.PI);
    const lobes = angle.sin().mul(angle.div(radius).sin()).mul(radius).div(angle.square());
    return where(x.lessEqual(1e-3), 1, where(x.lessEqual(radius), lobes, 0));
  };
}

const KERNELS = {
  lanczos1: lanczos(1),
  lanczos3: lanczos(3),
  lanczos5: lanczos(5),
  gaussian: (x: Tensor) => where(x.less(1.5), x.square().mul(-2).exp(), 0),
  box: (x: Tensor) => x.neg().add(0.5).sign().add(1).mul(0.5),
  triangle: (x: Tensor) => x.neg().add(1).relu(),
  keyscubic: keysCubic(-0.5),
  mitchellcubic: cubic([7 / 6, -2, 0, 8 / 9], [-7 / 18, 2, -10 / 3, 16 / 9]),
};

translate("ScaleAndTranslate", {
  inputs: 4,
  attrs: {
    kernel_type: attr.oneOf(Object.keys(KERNELS) as (keyof typeof KERNELS)[], "lanczos3"),
    antialias: attr.bool(true),
  },
  run: ([images, size, scales, shifts], { kernel_type, antialias }) =>
    resizeBoth(images, size, (x, axis, from, to) => {
      const pitch = stopGradient(scales.gather(axis - 1)).reciprocal();
      const shift = stopGradient(shifts.gather(axis - 1));
      const centres = countTo(to).add(0.5).mul(pitch).sub(pitch.mul(shift)).expandDims(1);
      const distances = countTo(from).add(0.5).sub(centres).abs();
      const weights = KERNELS[kernel_type](antialias ? distances.div(pitch.maximum(1)) : distances);
      const isInside = centres.greaterEqual(0).logicalAnd(centres.lessEqual(floatOf(from)));
      const shares = divideNoNan(weights, weights.sum({ axis: 1, keepDims: true }));
      return mix(x, axis, where(isInside, shares, 0));
    }),
});

const align_corners = attr.bool(false);

translate("ResizeArea", {
  inputs: 2,
  attrs: { align_corners },
  run: ([images, size], attrs) =>
    resizeBoth(images, size, (x, axis, from, to) => {
      const pitch = pitchOf(from, to, attrs.align_corners);
      const [starts, pixels] = [countTo(to).expandDims(1), countTo(from)];
      // What lies past the edge counts as the last pixel.
      const ends = where(pixels.add(1).less(floatOf(from)), pixels.add(1), Infinity);
      const overlaps = starts
        .add(1)
        .mul(pitch)
        .minimum(ends)
        .sub(starts.mul(pitch).maximum(pixels));
      return mix(x, axis, overlaps.relu().div(pitch));
    }),
});

/** TensorFlow looks the weights up in a table with this many steps from pixel to pixel. */
const BICUBIC_STEPS = 1024;

translate("ResizeBicubic", {
  inputs: 2,
  attrs: { align_corners, half_pixel_centers: attr.bool(false) },
  run: ([images, size], { align_corners, half_pixel_centers }) =>
    resizeBoth(images, size, (x, axis, from, to) => {
      const half = half_pixel_centers ? 0.5 : 0;
      const at = countTo(to)
        .add(half)
        .mul(pitchOf(from, to, align_corners))
        .sub(half);
      const fraction = rint(at.sub(at.floor()).mul(BICUBIC_STEPS)).div(BICUBIC_STEPS);
      const taps = [-1, 0, 1, 2].map((offset) => {
        const wanted = at.floor().add(offset);
        const index = wanted.clipByValue(0, floatOf(from).sub(1));
        const weight = keysCubic(half_pixel_centers ? -0.5 : -0.75)(fraction.sub(offset).abs());
        // The newer form leaves out what lies past the edge, where the older repeats the edge.
        return {
          index,
          weight: half_pixel_centers ? where(index.equal(wanted), weight, 0) : weight,
        };
      });
      const total = addN(taps.map(({ weight }) => weight));
      const line = axis === 1 ? [-1, 1, 1] : [-1, 1];
      return addN(
        taps.map(({ index, weight }) =>
          x.gather(index.cast("int32"), { axis }).mul(weight.div(total).reshape(line)),
        ),
      );
    }),
});
