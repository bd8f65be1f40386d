/** Where the pixels of a resized image lie in the original, by TensorFlow's float32 arithmetic. */
import { type Shape, stridesOf } from "../../abstract/shape.js";
import { lookup, map, scatter, uniform } from "../../kernel-ir/compute.js";
import type { Scalar } from "../../kernel-ir/scalar.js";
import type { Value } from "../../kernel-ir/value.js";
import { iota } from "../../kernel-ir/views.js";
import { addresses } from "../indexing/addresses.js";

export type Grid = { readonly align_corners: boolean; readonly half_pixel_centers: boolean };

/** Resizes one axis of an array of `shape` to `size`. */
export class Sampling {
  readonly #resized: Shape;

  constructor(
    private readonly shape: Shape,
    private readonly axis: number,
    size: number,
    private readonly grid: Grid,
  ) {
    this.#resized = shape.with(axis, size);
  }

  /** For each new pixel, the index of the nearest old one. */
  nearest(): Value {
    return this.#index(0, (at) =>
      this.grid.align_corners
        ? at.sub(at.floor()).lt(0.5).select(at.floor(), at.ceil())
        : at.floor(),
    );
  }

  /** For each new pixel, the indices of the old ones around it, and the weight of the upper. */
  neighbours(): { lower: Value; upper: Value; weight: Value } {
    const shift = this.grid.half_pixel_centers ? 0.5 : 0;
    return {
      lower: this.#index(shift, (at) => at.floor()),
      upper: this.#index(shift, (at) => at.ceil()),
      weight: map([this.#coordinates(shift)], (at) => at.sub(at.floor())),
    };
  }

  /** Gives each new pixel the old one at `index`. */
  read(original: Value, index: Value): Value {
    return lookup(original, this.#addresses(index));
  }

  /** The transpose of `read`: adds each new pixel to the old one at `index`. */
  add(resized: Value, index: Value, totals = uniform(0, resized.dtype, this.shape)): Value {
    return scatter(totals, this.#addresses(index), resized, "add");
  }

  #coordinates(shift: number): Value {
    const { axis, grid } = this;
    const [from, to] = [this.shape[axis], this.#resized[axis]];
    const scale = grid.align_corners && to > 1 ? (from - 1) / (to - 1) : from / to;
    const line = this.#resized.map((size, i) => (i === axis ? size : 1));
    const terms = [grid.half_pixel_centers ? 0.5 : 0, Math.fround(scale), shift];
    return map(
      [iota(line, axis), ...terms.map((x) => uniform(x, "float32"))],
      (i, centre, step, back) => i.cast("float32").add(centre).mul(step).sub(back),
    );
  }

  #index(shift: number, round: (at: Scalar) => Scalar): Value {
    const last = uniform(this.shape[this.axis] - 1, "int32");
    return map([this.#coordinates(shift), last], (at, most) =>
      round(at).cast("int32").min(most).max(0),
    );
  }

  #addresses(index: Value): Value {
    const strides = stridesOf(this.shape);
    const others = { shape: this.#resized, offset: 0, strides: strides.with(this.axis, 0) };
    return addresses(index, strides[this.axis], others);
  }
}
