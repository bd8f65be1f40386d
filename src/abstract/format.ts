/** A tensor's elements as text: nested, aligned, and elided when many. */
import { type DType, isFloat, isHalf, type TypedArray } from "./dtype.js";
import { decodeHalf, encodeHalf } from "./half.js";
import { sequence, type Shape, stridesOf } from "./shape.js";

/** The method that `console.log` calls, in Node and in Deno. */
export const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/** A tensor with more elements than this shows only the ends of each axis. */
const MAX_SHOWN = 100;
const LINE_WIDTH = 100;
const GAP = "...";

/** `edge` is how many entries stay at each end of an elided axis; if negative, nothing is elided. */
export function formatElements(elements: TypedArray, dtype: DType, shape: Shape, edge = 3): string {
  if (elements.length === 0) return "[]";
  const isElided = edge >= 0 && elements.length > MAX_SHOWN;
  const shown = shape.map((size) =>
    isElided && size > 2 * edge
      ? [...sequence(0, edge), null, ...sequence(size - edge, size)]
      : sequence(0, size),
  );
  const strides = stridesOf(shape);
  const render = (axis: number, offset: number, textAt: (position: number) => string): string => {
    if (axis === shape.length) return textAt(offset);
    const entries = shown[axis].map((index) =>
      index === null ? GAP : render(axis + 1, offset + index * strides[axis], textAt),
    );
    return `[${joinEntries(entries, axis, shape.length)}]`;
  };

  // A first pass finds the widest element.
  const textAt = (position: number): string => formatElement(elements[position], dtype);
  let width = 0;
  const plain = render(0, 0, (position) => {
    const text = textAt(position);
    width = Math.max(width, text.length);
    return text;
  });
  return plain.includes("\n") ? render(0, 0, (at) => textAt(at).padStart(width)) : plain;
}

/** `label` and then `text`, which starts a line of its own if it has several. */
export function labelled(label: string, text: string): string {
  return label + (text.includes("\n") ? "\n" : " ") + text;
}

function joinEntries(entries: readonly string[], axis: number, rank: number): string {
  const indent = " ".repeat(axis + 1);
  if (axis < rank - 1) return entries.join((axis < rank - 2 ? ",\n\n" : ",\n") + indent);
  if (entries.includes(GAP)) return entries.join(", ");
  const widest = entries.reduce((width, entry) => Math.max(width, entry.length), 0);
  const perLine = Math.max(1, Math.floor((LINE_WIDTH - rank) / (widest + ", ".length)));
  return sequence(0, Math.ceil(entries.length / perLine))
    .map((line) => entries.slice(line * perLine, (line + 1) * perLine).join(", "))
    .join(`,\n${indent}`);
}

function formatElement(element: number | bigint, dtype: DType): string {
  if (dtype === "bool") return String(element !== 0);
  if (Object.is(element, -0)) return "-0";
  const value = Number(element);
  const isShort = Number.isInteger(value) && Math.abs(value) < 1e9;
  if (!isFloat(dtype) || dtype === "float64" || isShort || !Number.isFinite(value)) {
    return String(element);
  }
  // The fewest digits that stand for this very value in its own dtype.
  const round = isHalf(dtype)
    ? (x: number) => decodeHalf(encodeHalf(x, dtype), dtype)
    : Math.fround;
  for (let digits = 1; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (round(short) === value)
      return Math.abs(short) < 1e9 ? String(short) : short.toExponential();
  }
}
