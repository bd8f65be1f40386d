/** A NaN that an op gave, and the error that it becomes if the user's code gets to see it. */
import { isFloat } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { StoppedAtNaN } from "../../abstract/errors.js";
import { formatShape, indexAt } from "../../abstract/shape.js";
import { here } from "../../abstract/source-position.js";
import { formatType } from "../../abstract/tensor-type.js";
import { differentiatedOp } from "../../abstract/user-calls.js";
import type { Op } from "../../ops/core/op.js";
import { elementsOf, formatElement, positionBefore } from "../elements.js";

export interface Suspect {
  /** The user's line on whose behalf the op ran. */
  readonly line: string | undefined;
  toError(): StoppedAtNaN;
}

/** The position of the first NaN, or -1. */
export function findNaN(tensor: EagerTensor): number {
  if (!isFloat(tensor.dtype)) return -1;
  const elements = elementsOf(tensor);
  for (let i = 0; i < elements.length; i++) if (elements[i] !== elements[i]) return i;
  return -1;
}

function at({ type }: EagerTensor, position: number): string {
  return type.shape.length === 0 ? "" : ` at ${formatShape(indexAt(type.shape, position))}`;
}

/** For an op whose result may depend on any element: the one that is the likeliest cause. */
function summarize(input: EagerTensor): string {
  const elements: ArrayLike<number | bigint> = elementsOf(input);
  const show = (i: number): string => formatElement(elements[i], input.dtype);
  let [least, greatest] = [0, 0];
  for (let i = 0; i < elements.length; i++) {
    if (elements[i] !== elements[i]) return `has NaN${at(input, i)}`;
    if (elements[i] < elements[least]) least = i;
    if (elements[i] > elements[greatest]) greatest = i;
  }
  if (elements.length <= 1) return elements.length === 0 ? "has no numbers" : `is ${show(0)}`;
  return `ranges from ${show(least)}${at(input, least)} to ${show(greatest)}${at(input, greatest)}`;
}

/** `inputs` are the values that the op read, and `output` has NaN at `position`. */
export function suspect(
  op: Op,
  inputs: readonly EagerTensor[],
  output: EagerTensor,
  position: number,
): Suspect {
  const there = (input: EagerTensor): string => {
    const element = elementsOf(input)[positionBefore(input, output.type.shape, position)];
    return `is ${formatElement(element, input.dtype)}${input.rank === 0 ? "" : " there"}`;
  };
  const facts = inputs.map((input) => (op.isElementwise ? there(input) : summarize(input)));
  const [line, forward] = [here(), differentiatedOp()];
  const lines = [
    `${forward ? `in its gradient, ${op.name}` : "it"} gave NaN${at(output, position)} ` +
      `of ${formatType(output.type)}, and stopAtNaN is on.`,
    ...facts.map((fact, i) => `input ${i} (${formatType(inputs[i].type)}) ${fact}`),
  ];
  if (facts.some((fact) => fact.includes("NaN"))) {
    lines.push("No op was seen to make the input's NaN: look at the data, or at a variable.");
  }
  const origin = { op: forward ?? op.name, location: line };
  return { line, toError: () => new StoppedAtNaN("INVALID_ARGUMENT", lines.join("\n  "), origin) };
}
