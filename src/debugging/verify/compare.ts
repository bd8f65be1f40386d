/** Whether two tensors agree. */
import { isDense, isFloat } from "../../abstract/dtype.js";
import { type EagerTensor, Strings } from "../../abstract/eager-tensor.js";
import { indexAt, sameShape } from "../../abstract/shape.js";
import { formatType } from "../../abstract/tensor-type.js";
import { List } from "../../ops/list/list.js";
import { parallelDeviceNamed } from "../../runtime/custom/parallel-device.js";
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
  /**
   * That of the first element that differs, after the number of its replica or of its item in a
   * list. Undefined if they are not tensors of one type.
   */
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

/** Undefined if they agree. */
type Compare = (
  eager: EagerTensor,
  compiled: EagerTensor,
  tolerance: Tolerance,
) => Mismatch | undefined;

/** The mismatches of the parts of two values, as one. */
function joined(parts: readonly (Mismatch | undefined)[]): Mismatch | undefined {
  const place = parts.findIndex(Boolean);
  if (place < 0) return undefined;
  const { index, eager, compiled } = parts[place]!;
  const count = parts.reduce((sum, part) => sum + (part?.count ?? 0), 0);
  const maxError = parts.reduce((most, part) => Math.max(most, part?.maxError ?? 0), 0);
  return { index: index && [place, ...index], eager, compiled, maxError, count };
}

function replicaByReplica(comparePart: Compare): Compare {
  return function compareAll(eager, compiled, tolerance): Mismatch | undefined {
    const device = parallelDeviceNamed(eager.device) ?? parallelDeviceNamed(compiled.device);
    if (device === undefined) return comparePart(eager, compiled, tolerance);
    const [a, b] = [eager, compiled].map((x) => device.unpack(x) as EagerTensor[]);
    return joined(a.map((part, i) => compareAll(part, b[i], tolerance)));
  };
}

/** It does not look into lists, of which a loop makes a new one in each turn. */
export const compare = replicaByReplica(compareElements);

/** For what a function gives, which may be lists and strings. */
export const compareDeeply = replicaByReplica((eager, compiled, tolerance) => {
  const [a, b] = [eager.payload, compiled.payload];
  if (a instanceof Strings && b instanceof Strings) {
    const [own, other] = [a, b].map(({ values }) => JSON.stringify(values));
    if (own !== other) return unlike(own, other);
  }
  const areLists = a instanceof List && b instanceof List;
  return areLists ? compareLists(a, b, tolerance) : compareElements(eager, compiled, tolerance);
});

function compareLists(eager: List, compiled: List, tolerance: Tolerance): Mismatch | undefined {
  if (eager.length !== compiled.length) return unlike(String(eager), String(compiled));
  const others = compiled.items();
  const mismatches = eager.items().map((own, i) => {
    if (own && others[i]) return compareDeeply(own, others[i], tolerance);
    // An item that was never written reads as zeros.
    const written = own ?? others[i];
    if (written === undefined || !isDense(written.dtype)) return undefined;
    return compare(eager.read(i, written.shape), compiled.read(i, written.shape), tolerance);
  });
  return joined(mismatches);
}

/** NaN, infinities, the signs of zeros and integers must be the same. */
function compareElements(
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
