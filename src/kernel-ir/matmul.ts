import { broadcastShapes, type Shape, sizeOf } from "../abstract/shape.js";
import { callRoutine, convert, uniform, wrappingDType } from "./compute.js";
import { denseLayout } from "./layout.js";
import type { MatrixStrides } from "./routine.js";
import type { Value } from "./value.js";
import { broadcast, slice, reshape } from "./views.js";

/** The matrix product over the last two axes. The axes before them broadcast. */
export function multiplyMatrices(a: Value, b: Value): Value {
  const [m, k] = a.shape.slice(-2);
  const n = b.shape.at(-1)!;
  const batchShape = broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2));
  const shape = [...batchShape, m, n];
  const dtype = wrappingDType(a.dtype);
  if (sizeOf(shape) === 0 || k === 0) return uniform(0, dtype, shape);
  if (sizeOf(b.shape) === k * n && sizeOf(batchShape) > 1 && a.kind !== "view") {
    // Matrices that share their right factor are one tall matrix.
    return reshape(
      multiplyMatrices(reshape(a, [sizeOf(a.shape) / k, k]), reshape(b, [k, n])),
      shape,
    );
  }
  const [left, right] = [a, b].map((x) => asStrided(convert(x, dtype), batchShape));
  const routine = {
    name: "matmul",
    dtype,
    batchShape,
    m,
    n,
    k,
    a: left.strides,
    b: right.strides,
  } as const;
  return callRoutine(routine, [left.array, right.array], [{ dtype, shape }])[0];
}

/** Sees through a transpose, slice or broadcast, which the routine then reads in place. */
function asStrided(x: Value, batchShape: Shape): { array: Value; strides: MatrixStrides } {
  const full = broadcast(x, [...batchShape, ...x.shape.slice(-2)]);
  const isDirect = full.kind === "view" && full.strides.every((stride) => stride >= 0);
  if (!isDirect) {
    const dense = denseLayout(x.shape).strides;
    const lead = batchShape.length + 2 - x.shape.length;
    const batch = batchShape.map((_, axis) =>
      (x.shape[axis - lead] ?? 1) === 1 ? 0 : dense[axis - lead],
    );
    return { array: x, strides: { batch, row: dense.at(-2)!, column: 1 } };
  }
  const { source, offset, strides } = full;
  const size = sizeOf(source.shape);
  return {
    array: slice(reshape(source, [size]), [offset], [size - offset]),
    strides: { batch: strides.slice(0, -2), row: strides.at(-2)!, column: strides.at(-1)! },
  };
}
