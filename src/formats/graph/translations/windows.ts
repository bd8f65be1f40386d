/** Sliding windows that tracefn has no routine for, as one strided view for each place in the window. */
import { limitsOf, isDense, INDICES } from "../../../abstract/dtype.js";
import { invalid, unimplemented } from "../../../abstract/errors.js";
import { formatShape, sequence, type Shape } from "../../../abstract/shape.js";
import type { Tensor } from "../../../abstract/tensor.js";
import { attr } from "../../../ops/core/attr.js";
import { call, type Size, toSizes, toTensor } from "../../../ops/core/call.js";
import { addN, concat, range, stack, stridedSlice, where } from "../../../ops/functions.js";
import { translate } from "./translation.js";

/** Each place is a few nodes of the graph. */
const MAX_PLACES = 2 ** 12;

export interface Window {
  readonly size: Size;
  readonly stride: number;
  readonly dilation?: number;
  readonly padding: "SAME" | "VALID";
}

export function placesIn({ size, stride, dilation = 1 }: Window): number[] {
  if (typeof size !== "number") throw unimplemented("the size of the window must be known.");
  if (size >= 1 && size <= MAX_PLACES && stride >= 1 && dilation >= 1) {
    return sequence(0, size).map((place) => place * dilation);
  }
  throw invalid(`a window cannot have size ${size}, stride ${stride} and dilation ${dilation}.`);
}

/** The padding before and after an axis of this length. */
export function marginsOf(length: Size, window: Window): Size[] {
  const { stride, padding } = window;
  if (padding === "VALID") return [0, 0];
  const overhang = placesIn(window).at(-1)! + 1 - stride;
  if (typeof length === "number" || stride === 1) {
    const slack = typeof length === "number" ? (stride - (length % stride)) % stride : 0;
    const total = Math.max(0, overhang + slack);
    return [total >> 1, total - (total >> 1)];
  }
  const total = toSizes(length).neg().floorMod(stride).add(overhang).maximum(0);
  return [total.floorDiv(2), total.sub(total.floorDiv(2))];
}

/** For each place in the window, the element there as the window moves along `axis`. */
export function slide(
  x: Tensor,
  rank: number,
  axis: number,
  window: Window,
  fill: number | bigint = 0,
): Tensor[] {
  const along = <T>(value: T, others: T): T[] => new Array<T>(rank).fill(others).with(axis, value);
  const margins = along(marginsOf(x.dim(axis), window), [0, 0]);
  const paddings = margins[axis].every((size) => typeof size === "number")
    ? toSizes(margins as never)
    : stack(margins.map(toSizes));
  const padded = call("PadV2", [x, paddings, toTensor(fill, x.dtype)]);
  const places = placesIn(window);
  const [last, everyAxis] = [places.at(-1)!, 2 ** rank - 1];
  return places.map((place) =>
    stridedSlice(padded, along(place, 0), along(place - last, 0), {
      strides: along(window.stride, 1),
      endMask: place === last ? everyAxis : everyAxis - 2 ** axis,
    }),
  );
}

export function checkLength(list: Shape, length: number): Shape {
  if (list.length === length) return list;
  throw invalid(`expected ${length} sizes, strides or rates, but got ${formatShape(list)}.`);
}

export const padding = attr.oneOf(["SAME", "VALID"]);

export function lowestOf({ dtype }: Tensor): number | bigint {
  if (isDense(dtype)) return limitsOf(dtype)[0];
  throw invalid(`it takes numbers, not a ${dtype} tensor.`);
}

/** The same over the height and the width of images, row by row. */
function slideOverImages(
  x: Tensor,
  sizes: readonly Size[],
  attrs: { strides: Shape; rates?: Shape; padding: Window["padding"] },
  fill?: number | bigint,
): Tensor[] {
  const [strides, rates] = [attrs.strides, attrs.rates ?? [1, 1, 1, 1]].map((list) =>
    checkLength(list, 4),
  );
  const along = (images: Tensor, axis: number): Tensor[] => {
    const window = { size: sizes[axis - 1], stride: strides[axis], dilation: rates[axis] };
    return slide(images, 4, axis, { ...window, padding: attrs.padding }, fill);
  };
  const rows = along(x, 1);
  if (rows.length * Number(sizes[1]) > MAX_PLACES) throw unimplemented("the window is too large.");
  return rows.flatMap((row) => along(row, 2));
}

translate("ExtractImagePatches", {
  inputs: 1,
  attrs: { ksizes: attr.ints(), strides: attr.ints(), rates: attr.ints(), padding },
  run: ([x], attrs) => concat(slideOverImages(x, checkLength(attrs.ksizes, 4).slice(1), attrs), 3),
});

translate("Dilation2D", {
  inputs: 2,
  attrs: { strides: attr.ints(), rates: attr.ints(), padding },
  run([x, filter], attrs) {
    const heights = filter.reshape([-1, filter.dim(2)]);
    return slideOverImages(x, [filter.dim(0), filter.dim(1)], attrs, lowestOf(x))
      .map((pixels, place) => pixels.add(heights.gather(place)))
      .reduce((a, b) => a.maximum(b));
  },
});

translate("MaxPoolWithArgmax", {
  inputs: 1,
  outputs: ["output", "argmax"],
  attrs: {
    ksize: attr.ints(),
    strides: attr.ints(),
    padding,
    Targmax: attr.type(INDICES, "int64"),
    include_batch_in_index: attr.bool(false),
  },
  run([x], { Targmax, include_batch_in_index, ...window }) {
    const most = call("MaxPool", [x], window);
    const shape = toSizes([include_batch_in_index ? x.dim(0) : 1, x.dim(1), x.dim(2), x.dim(3)]);
    const numbers = range(shape.prod(), undefined, { dtype: "int32" }).reshape(shape);
    const sizes = window.ksize.slice(1);
    const [values, indices] = [
      slideOverImages(x, sizes, window, lowestOf(x)),
      slideOverImages(numbers, sizes, window, -1),
    ];
    // From the last place back, so that the first of equal values wins.
    const argmax = indices.reduceRight(
      (later, index, i) =>
        where(values[i].equal(most).logicalAnd(index.greaterEqual(0)), index, later),
      toSizes(0),
    );
    return [most, argmax.cast(Targmax)];
  },
});

translate("LRN", {
  inputs: 1,
  attrs: {
    depth_radius: attr.int(5),
    bias: attr.float(1),
    alpha: attr.float(1),
    beta: attr.float(0.5),
  },
  run([x], { depth_radius, bias, alpha, beta }) {
    const squares = slide(x.square(), 4, 3, {
      size: 2 * depth_radius + 1,
      stride: 1,
      padding: "SAME",
    });
    return x.mul(addN(squares).mul(alpha).add(bias).pow(-beta));
  },
});
