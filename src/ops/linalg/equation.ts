/** Einsum's equations, such as `"...ij,...jk->...ik"`. */
import { invalid } from "../../abstract/errors.js";
import {
  broadcastShapes,
  type Dim,
  dimsAgree,
  formatShape,
  MAX_RANK,
  type PartialShape,
  sequence,
} from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { call } from "../core/call.js";
import type { Operand } from "../core/operand.js";

export const ELLIPSIS = "...";

/** The labels of one operand: single characters, and at most one ellipsis. */
export type Subscripts = readonly string[];

export interface Equation {
  readonly inputs: readonly Subscripts[];
  readonly output: Subscripts;
}

function parseSubscripts(text: string): Subscripts {
  const labels: Subscripts = text.match(/\.\.\.|[^]/g) ?? [];
  if (named(labels).length > MAX_RANK) throw invalid(`a tensor has at most ${MAX_RANK} labels.`);
  if (!labels.includes(".") && labels.indexOf(ELLIPSIS) === labels.lastIndexOf(ELLIPSIS)) {
    return labels;
  }
  throw invalid(`"${text}" may hold one "...", and no other dots.`);
}

/** Without `->`, the output is the ellipsis and then the labels that occur once, sorted. */
export function parseEquation(text: string, operands: number): Equation {
  const [left, right, ...extra] = text.split("->");
  if (extra.length > 0) throw invalid(`"${text}" has more than one "->".`);
  const inputs = left.split(",").map(parseSubscripts);
  if (inputs.length !== operands) {
    throw invalid(`"${text}" names ${inputs.length} operands, but ${operands} were given.`);
  }
  const all = inputs.flat();
  const once = named(all).filter((label) => all.indexOf(label) === all.lastIndexOf(label));
  const implicit = [...(all.includes(ELLIPSIS) ? [ELLIPSIS] : []), ...once.sort()];
  const output = right === undefined ? implicit : parseSubscripts(right);
  const stranger = named(output).find((label) => !all.includes(label));
  if (stranger) throw invalid(`the output of "${text}" has "${stranger}", which no operand has.`);
  return { inputs, output };
}

export function formatEquation(inputs: readonly Subscripts[], output: Subscripts): string {
  return `${inputs.map((labels) => labels.join("")).join()}->${output.join("")}`;
}

/** Runs the equation with a new first label on the output and on each batched operand. */
export function batchedEinsum(text: string, operands: readonly Operand[]): Tensor {
  const { inputs, output } = parseEquation(text, operands.length);
  let code = "A".charCodeAt(0);
  while (text.includes(String.fromCharCode(code))) code++;
  const label = String.fromCharCode(code);
  const labelled = inputs.map((labels, i) => (operands[i].isBatched ? [label, ...labels] : labels));
  const tensors = operands.map(({ tensor }) => tensor);
  return call("Einsum", tensors, { equation: formatEquation(labelled, [label, ...output]) });
}

/** The labels without the ellipsis. */
export function named(labels: Subscripts): string[] {
  return labels.filter((label) => label !== ELLIPSIS);
}

export function distinct(labels: Subscripts): string[] {
  return [...new Set(labels)];
}

/** A label for each axis. Those of the ellipsis are numbered from the last, as they broadcast. */
export function labelAxes(labels: Subscripts, rank: number): string[] {
  const count = rank - named(labels).length;
  return labels.flatMap((label) =>
    label === ELLIPSIS ? sequence(-count, 0).map((axis) => ELLIPSIS + axis) : label,
  );
}

/** Checks the shapes of the operands against the equation. */
export function outputShape(
  { inputs, output }: Equation,
  shapes: readonly PartialShape[],
): PartialShape {
  const equation = formatEquation(inputs, output);
  const mismatch = (problem: string): Error =>
    invalid(`"${equation}" does not fit ${shapes.map(formatShape).join(" and ")}: ${problem}.`);
  const sizes = new Map<string, Dim>();
  const ellipses = inputs.map((labels, i): PartialShape => {
    const [shape, hasEllipsis] = [shapes[i], labels.includes(ELLIPSIS)];
    if (shape === null) return hasEllipsis ? null : [];
    const spare = shape.length - named(labels).length;
    if (hasEllipsis ? spare < 0 : spare !== 0) {
      throw mismatch(`"${labels.join("")}" must have a label for each of ${shape.length} axes`);
    }
    const axes = labelAxes(labels, shape.length);
    axes.forEach((label, axis) => {
      if (label.startsWith(ELLIPSIS)) return;
      const size = sizes.get(label) ?? shape[axis];
      if (!dimsAgree(size, shape[axis])) throw mismatch(`"${label}" is ${size} and ${shape[axis]}`);
      sizes.set(label, size);
    });
    return shape.filter((_, axis) => axes[axis].startsWith(ELLIPSIS));
  });
  const batch = ellipses.reduce((a, b) => broadcastShapes(a, b));
  if (output.includes(ELLIPSIS)) {
    if (batch === null) return null;
  } else if (batch?.length) {
    throw mismatch(`the output needs a "..." for the axes ${formatShape(batch)}`);
  }
  return output.flatMap((label) => (label === ELLIPSIS ? batch! : (sizes.get(label) ?? null)));
}
