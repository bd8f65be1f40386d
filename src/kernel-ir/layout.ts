/** Affine index maps. */
import { type Shape, sizeOf, stridesOf } from "../abstract/shape.js";

/** Sends the index `i` to the flat position `offset + Σ strides[axis] * i[axis]`. */
export interface Access {
  readonly offset: number;
  readonly strides: readonly number[];
}

/** An access together with the sizes of the indices that it takes. */
export interface Layout extends Access {
  readonly shape: Shape;
}

export function denseLayout(shape: Shape): Layout {
  return { shape, offset: 0, strides: stridesOf(shape) };
}

/** Whether the layout walks consecutive positions in order. */
export function isContiguous({ shape, strides }: Layout): boolean {
  const dense = stridesOf(shape);
  return shape.every((size, axis) => size === 1 || strides[axis] === dense[axis]);
}

/** Whether the layout visits some position more than once along an axis. */
export function repeats({ shape, strides }: Layout): boolean {
  return shape.some((size, axis) => size > 1 && strides[axis] === 0);
}

/** Drops axes of size 1, and merges neighbours that every access walks as if they were one. */
export function collapse<const A extends readonly Access[]>(
  shape: Shape,
  accesses: A,
): { shape: number[]; accesses: Access[] } {
  const sizes: number[] = [];
  const merged = accesses.map(({ offset }) => ({ offset, strides: [] as number[] }));
  shape.forEach((size, axis) => {
    if (size === 1) return;
    const last = sizes.length - 1;
    const joins =
      last >= 0 &&
      accesses.every(({ strides }, i) => merged[i].strides[last] === strides[axis] * size);
    const target = joins ? last : last + 1;
    sizes[target] = joins ? sizes[last] * size : size;
    accesses.forEach(({ strides }, i) => (merged[i].strides[target] = strides[axis]));
  });
  return { shape: sizes, accesses: merged };
}

/**
 * The layout that reads through `outer` and then `inner`, where `outer` gives row-major positions
 * in `inner.shape`. Null when that is not affine: when a step along `outer` would carry from one
 * axis of `inner` into the next.
 */
export function compose(outer: Layout, inner: Layout): Layout | null {
  const { shape } = outer;
  if (sizeOf(shape) === 0) return denseLayout(shape);
  const collapsed = collapse(inner.shape, [inner]);
  const [{ strides: innerStrides }] = collapsed.accesses;
  const radices = stridesOf(collapsed.shape);
  const unravel = (position: number): number[] =>
    radices.map((radix, axis) => Math.floor(position / radix) % collapsed.shape[axis]);
  const project = (index: number[]): number =>
    index.reduce((sum, step, axis) => sum + step * innerStrides[axis], 0);

  const origin = unravel(outer.offset);
  const [lowest, highest] = [[...origin], [...origin]];
  const strides = shape.map((size, outerAxis) => {
    if (size === 1) return 0;
    const steps = unravel(outer.offset + outer.strides[outerAxis]).map(
      (i, axis) => i - origin[axis],
    );
    steps.forEach((step, axis) => ((step < 0 ? lowest : highest)[axis] += step * (size - 1)));
    return project(steps);
  });
  const carries = collapsed.shape.some((size, axis) => lowest[axis] < 0 || highest[axis] >= size);
  return carries ? null : { shape, offset: inner.offset + project(origin), strides };
}
