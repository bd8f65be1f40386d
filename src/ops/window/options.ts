/** Turns the options of the public window functions into TensorFlow's attributes. */
import type { Attrs } from "../../abstract/attrs.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import type { Shape } from "../../abstract/shape.js";

/** One number for both axes, or `[height, width]`. */
export type PerAxis = number | readonly number[];

/**
 * - `"valid"`: none.
 * - `"same"`: enough for `ceil(size / stride)` outputs, with the odd pixel at the end.
 * - A number for every side, or `[[top, bottom], [left, right]]`.
 */
export type Padding = "valid" | "same" | number | readonly (readonly number[])[];

function show(value: unknown): string {
  return Array.isArray(value) ? `[${value.map(show).join(", ")}]` : describeValue(value);
}

function isPair(value: unknown): value is readonly unknown[] {
  return Array.isArray(value) && value.length === 2;
}

/** With a 1 for the batch and for the channels. */
export function forAllAxes(value: PerAxis, name: string): Shape {
  const sizes = typeof value === "number" ? [value, value] : value;
  if (isPair(sizes) && sizes.every((size) => Number.isInteger(size) && size > 0))
    return [1, ...sizes, 1];
  throw invalid(
    `${name} must be a positive integer, or one for each of [height, width], but is ${show(value)}.`,
  );
}

export function paddingAttrs(padding: Padding): Attrs {
  if (padding === "valid" || padding === "same") return { padding: padding.toUpperCase() };
  const sides: unknown =
    typeof padding === "number"
      ? [
          [padding, padding],
          [padding, padding],
        ]
      : padding;
  if (isPair(sides) && sides.every(isPair)) {
    const sizes = sides.flat() as number[];
    if (sizes.every((size) => Number.isInteger(size) && size >= 0)) {
      return { padding: "EXPLICIT", explicit_paddings: [0, 0, ...sizes, 0, 0] };
    }
  }
  throw invalid(
    `padding must be "valid", "same", a size or [[top, bottom], [left, right]], but is ${show(padding)}.`,
  );
}
