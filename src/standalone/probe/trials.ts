/** The arguments that a function is tried on. They only decide which calls will be fast. */
import { type DenseDType, isFloat } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { allocateElements, encodeElements } from "../../abstract/elements.js";
import {
  type PartialShape,
  sequence,
  type Shape,
  sizeOf,
  unknownShape,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";

/**
 * Lowering tells apart sizes of 0 and 1, of less than a vector, of less than what is folded or
 * walked in strips, and of more than a block of a sum, with a remainder and without.
 */
const SIZES = [5, 1, 0, 2, 3, 4, 16, 67, 128, 259, 1024, 1031, 8192, 8195];
const RANKS = [2, 1, 0, 3, 4];
const RANDOM_TRIALS = 48;
const MAX_ELEMENTS = 2 ** 26;
/** A larger argument is left at zero, since no plan that reads it is run. */
const MAX_FILLED = 2 ** 16;

/** An unknown size, by its number among all of them, and its axis from the first and the last. */
type Sizer = (unknown: number, axis: number, axisFromEnd: number) => number;

/** The same numbers below `limit` on every run, so that compiling again gives the same files. */
export function seededDraws(): (limit: number) => number {
  let state = 1;
  return (limit) => (state = (state * 48271) % (2 ** 31 - 1)) % limit;
}

function fill(shapes: readonly PartialShape[], sizer: Sizer, rank: number): Shape[] {
  let unknown = 0;
  return shapes.map((shape) =>
    (shape ?? unknownShape(rank)!).map(
      (size, axis, { length }) => size ?? sizer(unknown++, axis, length - 1 - axis),
    ),
  );
}

/** Sizes often have to be equal, across all axes or along one, and kernels change where one is odd. */
function sizers(unknowns: number, hints: readonly number[]): Sizer[] {
  const draw = seededDraws();
  const distinct = (i: number): number => 5 + i;
  const byGroup = sequence(0, 3).flatMap((group): Sizer[] => [
    (...place) => distinct(place[group]),
    ...sequence(0, Math.min(unknowns, 6)).flatMap((odd) =>
      [1, 0, 2, ...SIZES.slice(-3)].map(
        (size): Sizer =>
          (...place) =>
            place[group] === odd ? size : distinct(place[group]),
      ),
    ),
  ]);
  const choices = [...SIZES, ...hints];
  const random = sequence(0, unknowns > 1 ? RANDOM_TRIALS : 0).map((trial): Sizer => {
    const sizes = sequence(0, unknowns + RANKS.length).map(() => choices[draw(choices.length)]);
    return (...place) => sizes[place[trial % 3] % sizes.length];
  });
  return [...choices.map((size) => () => size), ...byGroup, ...random];
}

/** `hints` are sizes that the graph mentions, which its unknown ones may have to match. */
export function trialShapes(
  shapes: readonly PartialShape[],
  hints: readonly number[],
  largest: number,
): Shape[][] {
  const trials = (shapes.includes(null) ? RANKS : [0]).flatMap((rank) => {
    const unknowns = shapes.flatMap((x) => x ?? unknownShape(rank)).filter((x) => x === null);
    return sizers(unknowns.length, hints).map((sizer) =>
      fill(shapes, (...place) => Math.min(largest, sizer(...place)), rank),
    );
  });
  const distinct = new Map(trials.map((trial) => [JSON.stringify(trial), trial]));
  return [...distinct.values()].filter((trial) => trial.every((x) => sizeOf(x) <= MAX_ELEMENTS));
}

/** Data can decide sizes too: through a mask, or as a count. Each level gives other ones. */
export const DATA_LEVELS = [5, 1, 0, 2, 67];

export function madeUp(
  { dtype }: TensorType,
  shape: Shape,
  level: number,
  draw: (limit: number) => number,
): EagerTensor {
  const [dense, size] = [dtype as DenseDType, sizeOf(shape)];
  if (size > MAX_FILLED) return EagerTensor.of(allocateElements(dense, size), dense, shape);
  const element = (): number => {
    if (level <= 1) return level;
    if (dtype === "bool") return draw(2);
    if (size === 1) return level;
    return isFloat(dtype) ? (draw(4001) - 2000) / 1000 : draw(level);
  };
  return EagerTensor.of(encodeElements(Array.from({ length: size }, element), dense), dense, shape);
}
