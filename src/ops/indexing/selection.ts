/** What the bounds and masks of a strided slice select. */
import { invalid } from "../../abstract/errors.js";
import {
  type Dim,
  formatShape,
  mergeShapes,
  type PartialShape,
  sequence,
  unknownShape,
} from "../../abstract/shape.js";
import { attr, type AttrsOf } from "../core/attr.js";
import { ifKnown } from "../core/shape-rules.js";

/** Bit `i` of each speaks of entry `i` of the bounds. */
export const MASKS = {
  begin_mask: attr.int(0),
  end_mask: attr.int(0),
  ellipsis_mask: attr.int(0),
  new_axis_mask: attr.int(0),
  shrink_axis_mask: attr.int(0),
};

export type Masks = AttrsOf<typeof MASKS>;

/** TensorFlow's masks have 32 bits, and it keeps one for the ellipsis that is implied. */
const MAX_ENTRIES = 31;

/** The elements that are taken from one axis of the input. */
interface Run {
  readonly start: Dim;
  readonly size: Dim;
  readonly step: Dim;
}

export interface Selection {
  readonly starts: readonly Dim[];
  readonly sizes: readonly Dim[];
  readonly steps: readonly Dim[];
  /** `sizes`, with the new axes and without the dropped ones. */
  readonly shape: readonly Dim[];
}

/** As in Python, a bound counts from the end if negative, is clamped, and may be left out. */
function rangeOf(length: Dim, begin: Dim | undefined, end: Dim | undefined, step: Dim): Run {
  if (step === 0) throw invalid("a step must not be 0.");
  if (length === null || step === null) return { start: null, size: null, step };
  const [low, high] = step > 0 ? [0, length] : [-1, length - 1];
  const clamp = (bound: Dim): Dim =>
    ifKnown([bound], (i) => Math.min(Math.max(i < 0 ? i + length : i, low), high));
  const start = begin === undefined ? (step > 0 ? low : high) : clamp(begin);
  const stop = end === undefined ? (step > 0 ? high : low) : clamp(end);
  const size = ifKnown([start, stop], (a, b) => Math.max(0, Math.ceil((b - a) / step)));
  // A step that is never taken may be of any size, and must not reach a kernel.
  return { start, size, step: size !== null && size <= 1 ? 1 : step };
}

function elementOf(shape: readonly Dim[], axis: number, index: Dim, step: Dim): Run {
  if (step !== null && step <= 0) throw invalid(`a single index cannot have the step ${step}.`);
  const start = ifKnown([shape[axis], index], (length, i) => {
    if (i >= -length && i < length) return i < 0 ? i + length : i;
    throw invalid(`index ${i} is out of range for axis ${axis} of ${formatShape(shape)}.`);
  });
  return { start, size: 1, step: 1 };
}

/** `bounds` are begin, end and strides. Null while their length or the rank is not known. */
export function select(
  whole: PartialShape,
  bounds: readonly PartialShape[],
  masks: Masks,
): Selection | null {
  const entries = bounds
    .map((list): PartialShape => list && [list.length])
    .reduce((a, b) => mergeShapes(a, b, "the lengths of begin, end and strides"))?.[0];
  if ((masks.ellipsis_mask & (masks.ellipsis_mask - 1)) !== 0) {
    throw invalid("an index may hold only one ellipsis.");
  }
  if (entries == null || whole === null) return null;
  if (entries > MAX_ENTRIES) throw invalid(`an index may have ${MAX_ENTRIES} entries at most.`);
  const [begin, end, strides] = bounds.map((list) => list ?? unknownShape(entries)!);
  const has = (mask: keyof Masks, i: number): boolean => ((masks[mask] >> i) & 1) === 1;
  const named = sequence(0, entries).filter(
    (i) => !has("ellipsis_mask", i) && !has("new_axis_mask", i),
  ).length;
  if (named > whole.length) {
    throw invalid(`${named} axes are indexed, but ${formatShape(whole)} has ${whole.length}.`);
  }

  const runs: Run[] = [];
  const shape: Dim[] = [];
  const keep = (run: Run): void => {
    runs.push(run);
    shape.push(run.size);
  };
  const keepWhole = (count: number): void =>
    whole
      .slice(runs.length, runs.length + count)
      .forEach((size) => keep({ start: 0, size, step: 1 }));
  for (let i = 0; i < entries; i++) {
    if (has("ellipsis_mask", i)) {
      keepWhole(whole.length - named);
    } else if (has("new_axis_mask", i)) {
      shape.push(1);
    } else if (has("shrink_axis_mask", i)) {
      runs.push(elementOf(whole, runs.length, begin[i], strides[i]));
    } else {
      const from = has("begin_mask", i) ? undefined : begin[i];
      const to = has("end_mask", i) ? undefined : end[i];
      keep(rangeOf(whole[runs.length], from, to, strides[i]));
    }
  }
  keepWhole(whole.length - runs.length);
  return {
    starts: runs.map((run) => run.start),
    sizes: runs.map((run) => run.size),
    steps: runs.map((run) => run.step),
    shape,
  };
}
