/** What `verify` finds, as data and in words. */
import { describeValue } from "../../abstract/errors.js";
import { formatShape } from "../../abstract/shape.js";
import { counted, oneLine } from "../../abstract/text.js";
import { shownAs } from "../shown.js";
import type { Mismatch } from "./compare.js";

export interface VerifyDifference extends Mismatch {
  /**
   * `"trace"` if the JavaScript no longer does what it did when it was traced, `"device"` if the op
   * alone gives another result on that device, and `"compilation"` if it differs only as part of the
   * compiled graph.
   */
  readonly cause: "trace" | "device" | "compilation";
  /** TensorFlow's name. Undefined if no op differs, but only what the function returns. */
  readonly op: string | undefined;
  /** The `file:line:column` of the user's code. */
  readonly location: string | undefined;
  /** Which value differs, such as `its result` or `the variable "bias"`. */
  readonly subject: string;
  /** What else is known of it. */
  readonly note?: string;
}

export interface VerifyReport {
  readonly ok: boolean;
  /** Where the compiled function ran. */
  readonly device: string;
  /** The first that was found. Undefined if all agrees. */
  readonly difference: VerifyDifference | undefined;
  toString(): string;
}

const ADVICE: Readonly<Record<VerifyDifference["cause"], string>> = {
  trace:
    "The trace keeps the JavaScript values and branches of the call that made it. Pass what " +
    "changes as an argument, or keep it in a Variable.",
  device: "The op differs even alone, on the same inputs.",
  compilation: "It differs only when compiled, so look at fusion or at a graph pass.",
};

export function describeMismatch({ index, eager, compiled }: Mismatch): string {
  const [a, b] = [eager, compiled].map((x) => (typeof x === "string" ? x : describeValue(x)));
  return `is ${a} eagerly and ${b} compiled${index?.length ? ` at ${formatShape(index)}` : ""}`;
}

function describe(difference: VerifyDifference, name: string, device: string): string {
  const { cause, op = name, location, subject, note, index, count, maxError } = difference;
  const distance = maxError > 0 ? `by up to ${Number(maxError.toPrecision(3))}` : "in the sign";
  const size = `${counted(count, "element")} off, ${distance}`;
  const lines = [
    `${op} differs on "${device}": ${subject} ${describeMismatch(difference)}${index ? ` (${size})` : ""}.`,
    note,
    ADVICE[cause],
    location && `(from ${location})`,
  ];
  return lines.flatMap((line) => (line ? oneLine(line) : [])).join("\n  ");
}

export function reportOf(
  name: string,
  device: string,
  difference: VerifyDifference | undefined,
): VerifyReport {
  const text = difference
    ? describe(difference, name, device)
    : oneLine(`${name} gives the same eagerly and compiled on "${device}".`);
  return shownAs({ ok: difference === undefined, device, difference }, () => text);
}
