import { invalid, TraceFnError } from "./errors.js";

export type Shape = readonly number[];

/** The size of one axis, or null where it is not known while tracing. */
export type Dim = number | null;

/** What is known of a shape while tracing: null when even the rank is unknown. */
export type PartialShape = readonly Dim[] | null;

/** TensorFlow's limit. */
export const MAX_RANK = 254;

export function isKnown(shape: PartialShape | undefined): shape is Shape {
  return shape != null && !shape.includes(null);
}

export function sizeOf(shape: Shape): number;
export function sizeOf(shape: PartialShape): Dim;
export function sizeOf(shape: PartialShape): Dim {
  if (shape === null) return null;
  let size: Dim = 1;
  for (let axis = 0; axis < shape.length; axis++) {
    const dim = shape[axis];
    if (dim === 0) return 0;
    size = dim === null || size === null ? null : size * dim;
  }
  return size;
}

export function formatShape(shape: PartialShape): string {
  if (shape === null) return "[...]";
  // A list of axes or sizes that is refused may have any length.
  const more = shape.length > MAX_RANK ? ", …" : "";
  return `[${shape.slice(0, MAX_RANK).map(String).join(", ")}${more}]`;
}

export function unknownShape(rank: Dim): PartialShape {
  return rank === null ? null : new Array<Dim>(rank).fill(null);
}

export function sameShape(a: PartialShape, b: PartialShape): boolean {
  if (a === null || b === null) return a === b;
  return a.length === b.length && a.every((dim, axis) => dim === b[axis]);
}

export function dimsAgree(a: Dim, b: Dim): boolean {
  return a === null || b === null || a === b;
}

/** Whether some tensor could have both shapes. */
export function shapesAgree(a: PartialShape, b: PartialShape): boolean {
  if (a === null || b === null) return true;
  return a.length === b.length && a.every((dim, axis) => dimsAgree(dim, b[axis]));
}

/** All that is known of a shape that is both `a` and `b`. */
export function mergeShapes(a: PartialShape, b: PartialShape, what = "the shapes"): PartialShape {
  if (!shapesAgree(a, b)) {
    throw invalid(`${what} must be equal, but are ${formatShape(a)} and ${formatShape(b)}.`);
  }
  return a && b ? a.map((dim, axis) => dim ?? b[axis]) : (a ?? b);
}

/** All that is known of a shape that is either `a` or `b`. */
export function joinShapes(a: PartialShape, b: PartialShape): PartialShape {
  if (a === null || b === null || a.length !== b.length) return null;
  return a.map((dim, axis) => (dim === b[axis] ? dim : null));
}

/** NumPy's broadcasting. */
export function broadcastShapes(a: Shape, b: Shape): Shape;
export function broadcastShapes(a: PartialShape, b: PartialShape): PartialShape;
export function broadcastShapes(a: PartialShape, b: PartialShape): PartialShape {
  if (a === null || b === null) return null;
  const [long, short] = a.length >= b.length ? [a, b] : [b, a];
  const lead = long.length - short.length;
  return long.map((dim, axis) => {
    const other = axis < lead ? 1 : short[axis - lead];
    if (dim === 1 || other === 1) return dim === 1 ? other : dim;
    if (dimsAgree(dim, other)) return dim ?? other;
    throw invalid(
      `shapes ${formatShape(a)} and ${formatShape(b)} do not broadcast. ` +
        `Counted from the last axis, each pair of sizes must be equal or hold a 1: reshape one side.`,
    );
  });
}

/** Turns a negative axis into a positive one, and refuses one that is out of range. */
export function normalizeAxis(axis: number, rank: number): number {
  if (!Number.isInteger(axis) || axis < -rank || axis >= rank) {
    const remedy = rank > 0 ? `Use an integer from ${-rank} to ${rank - 1}.` : "A scalar has none.";
    throw invalid(`axis ${axis} is out of range for rank ${rank}. ${remedy}`);
  }
  return axis < 0 ? axis + rank : axis;
}

/** Refuses sizes that no tensor can have. */
export function checkShape(shape: PartialShape): void {
  if (shape === null) return;
  if (shape.some((dim) => dim !== null && !(Number.isSafeInteger(dim) && dim >= 0))) {
    throw invalid(`${formatShape(shape)} is no shape: sizes must be integers, zero or more.`);
  }
  if (shape.length > MAX_RANK) throw invalid(`rank ${shape.length} is over ${MAX_RANK}.`);
}

/** The distance, in elements, between neighbours on each axis of a row-major array. */
export function stridesOf(shape: Shape): number[] {
  const strides = new Array<number>(shape.length);
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
    strides[axis] = stride;
  }
  return strides;
}

/** Far longer arrays exhaust JavaScript's heap, which ends the process instead of throwing. */
const MAX_SEQUENCE = 2 ** 24;

/** Comes before making an array whose length an input decides. */
export function checkCount(count: number): void {
  if (count <= MAX_SEQUENCE) return;
  const reason = `${count} items are too many to handle one by one. Use fewer.`;
  throw new TraceFnError("RESOURCE_EXHAUSTED", reason);
}

/** The integers from `start` up to, but without, `end`. */
export function sequence(start: number, end: number): number[] {
  checkCount(end - start);
  return Array.from({ length: Math.max(0, end - start) }, (_, i) => start + i);
}

/** The index of the element at a row-major position. */
export function indexAt(shape: Shape, position: number): number[] {
  return stridesOf(shape).map((stride, axis) => Math.floor(position / stride) % shape[axis]);
}
