/** Whether two tensors agree. */
import { isFloat } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { indexAt, sameShape } from "../../abstract/shape.js";
import { formatType } from "../../abstract/tensor-type.js";
import { elementsOf, formatElement } from "../elements.js";

export interface Tolerance {
  /**
   * Finite floats agree within `atol + rtol * |eager|`. The default is 1e-4 for float32, 1e-9 for
   * float64, 4e-3 for float16 and 3e-2 for bfloat16.
   */
  rtol?: number;
  /** The default is a tenth of the default `rtol`, times the tensor's root mean square if over 1. */
  atol?: number;
}

const RTOL: Readonly<Record<string, number>> = {
  float64: 1e-9,
  float32: 1e-4,
  float16: 4e-3,
  bfloat16: 3e-2,
};

/** How two values differ. */
export interface Mismatch {
  /** That of the first element that differs. Undefined if they are not tensors of one type. */
  readonly index: readonly number[] | undefined;
  /** The two elements, or else the two values in words. */
  readonly eager: number | bigint | string;
  readonly compiled: number | bigint | string;
  /** The greatest distance among the elements that differ. Infinity where there is no measure. */
  readonly maxError: number;
  /** How many elements differ. */
  readonly count: number;
}

export function unlike(eager: string, compiled: string): Mismatch {
  return { index: undefined, eager, compiled, maxError: Infinity, count: 0 };
}

/** The rounding of a sum goes by the size of its terms, however small the sum is. */
function scaleOf(elements: Iterable<number>): number {
  let [norm, count] = [0, 0];
  for (const x of elements)
    if (Number.isFinite(x)) [norm, count] = [Math.hypot(norm, x), count + 1];
  return Math.max(1, Math.min(norm, Number.MAX_VALUE) / Math.sqrt(count || 1));
}

/** Undefined if they agree. NaN, infinities, the signs of zeros and integers must be the same. */
export function compare(
  eager: EagerTensor,
  compiled: EagerTensor,
  tolerance: Tolerance,
): Mismatch | undefined {
  const { dtype, shape } = eager.type;
  if (dtype !== compiled.dtype || !sameShape(shape, compiled.type.shape)) {
    return unlike(formatType({ dtype, shape }), formatType(compiled.type));
  }
  // Reading the second may move the first.
  const [a, b] = [elementsOf(eager).slice(), elementsOf(compiled)];
  const { rtol = RTOL[dtype] } = tolerance;
  let { atol } = tolerance;
  let [first, count, maxError] = [-1, 0, 0];
  for (let i = 0; i < a.length; i++) {
    if (Object.is(a[i], b[i])) continue;
    const error = Math.abs(Number((a[i] as number) - (b[i] as number)));
    if (isFloat(dtype) && error > 0 && error < Infinity) {
      atol ??= (RTOL[dtype] / 10) * scaleOf(a as Iterable<number>);
      if (error <= atol + rtol * Math.abs(a[i] as number)) continue;
    }
    if (count++ === 0) first = i;
    maxError = Math.max(maxError, Number.isNaN(error) ? Infinity : error);
  }
  if (count === 0) return undefined;
  const shortest = (x: number | bigint): number | bigint =>
    isFloat(dtype) ? Number(formatElement(x, dtype)) : x;
  const index = indexAt(shape, first);
  return { index, eager: shortest(a[first]), compiled: shortest(b[first]), maxError, count };
}
