import { NUMBERS } from "../../abstract/dtype.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import type { Tensor } from "../../abstract/tensor.js";
import { onesLike } from "../array/creation.js";
import { attr } from "../core/attr.js";
import { call, type TensorLike, toTensors } from "../core/call.js";
import { unbroadcast } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { contract } from "./contraction.js";
import {
  batchedEinsum,
  distinct,
  ELLIPSIS,
  formatEquation,
  named,
  outputShape,
  parseEquation,
  type Subscripts,
} from "./equation.js";

interface Operand {
  readonly tensor: Tensor;
  readonly labels: Subscripts;
}

function label(tensors: readonly Tensor[], subscripts: readonly Subscripts[]): Operand[] {
  return tensors.map((tensor, i) => ({ tensor, labels: subscripts[i] }));
}

function labelsOf(operands: readonly Operand[]): string[] {
  return operands.flatMap(({ labels }) => labels);
}

function combine(operands: readonly Operand[], output: Subscripts): Tensor {
  const equation = formatEquation(
    operands.map(({ labels }) => labels),
    output,
  );
  return call(
    "Einsum",
    operands.map(({ tensor }) => tensor),
    { equation },
  );
}

/** The gradient of `x`, where `factors` are the output's gradient and the other operand. */
function gradientOf(x: Operand, factors: readonly Operand[]): Tensor {
  const available = labelsOf(factors);
  const hasEllipsis = [...available, ...x.labels].includes(ELLIPSIS);
  const shared = named(x.labels).filter((name) => available.includes(name));
  if (!hasEllipsis && shared.length === x.labels.length) return combine(factors, x.labels);

  // With the ellipsis in front, its axes broadcast as any others do.
  const labels = [ELLIPSIS, ...distinct(shared)];
  const isLaidOutAlike = [labels, named(labels)].some((own) => own.join() === x.labels.join());
  const full = combine(factors, labels);
  if (isLaidOutAlike) return unbroadcast(full, x.tensor);
  const ones = { tensor: onesLike(x.tensor), labels: x.labels };
  const tensor = hasEllipsis ? unbroadcast(full, combine([ones], labels)) : full;
  // Multiplying by ones brings back the axes that only `x` has.
  return combine([{ tensor, labels }, ones], x.labels);
}

defineOp({
  name: "Einsum",
  inputs: { inputs: "N * T" },
  outputs: { output: "T" },
  types: { T: NUMBERS },
  attrs: { equation: attr.string() },
  infer(inputs, { equation }) {
    if (inputs.length > 2 || !equation.includes("->")) {
      throw invalid(`"${equation}" must have a "->", and one or two operands. Use einsum().`);
    }
    return [
      outputShape(
        parseEquation(equation, inputs.length),
        inputs.map(({ shape }) => shape),
      ),
    ];
  },
  lower: (inputs, { attrs, outputs }) => [
    contract(parseEquation(attrs.equation, inputs.length), inputs, outputs[0].shape),
  ],
  gradient(dy, { inputs, attrs }) {
    const equation = parseEquation(attrs.equation, inputs.length);
    const operands = label(inputs, equation.inputs);
    const upstream = { tensor: dy, labels: equation.output };
    return operands.map((x, i) => () => gradientOf(x, [upstream, ...operands.toSpliced(i, 1)]));
  },
  batch: (inputs, { attrs }) => [batchedEinsum(attrs.equation, inputs)],
});

/** Joins the first operand with the one it shares most labels with, until two are left. */
function combineInPairs(operands: readonly Operand[], output: Subscripts): Tensor {
  if (operands.length <= 2) return combine(operands, output);
  const [first, ...others] = operands;
  const overlaps = others.map(
    ({ labels }) => named(labels).filter((l) => first.labels.includes(l)).length,
  );
  const pair = [first, ...others.splice(overlaps.indexOf(Math.max(...overlaps)), 1)];
  const needed = [ELLIPSIS, ...output, ...labelsOf(others)];
  const labels = distinct(labelsOf(pair)).filter((name) => needed.includes(name));
  return combineInPairs([{ tensor: combine(pair, labels), labels }, ...others], output);
}

/**
 * Multiplies the operands, and sums over the axes whose letters the output lacks: `"ij,jk->ik"` is
 * a matrix product. A repeated letter takes a diagonal, and `...` stands for axes that broadcast.
 * Without `->`, the output has the letters that occur once, sorted.
 */
export const einsum = api(
  "einsum",
  "equation, ...operands",
  (equation: string, ...operands: TensorLike[]): Tensor => {
    if (typeof equation !== "string" || !/^([a-z.,\s]|->)*$/i.test(equation)) {
      throw invalid(`${describeValue(equation)} is no equation such as "ij,jk->ik".`);
    }
    const parsed = parseEquation(equation.replace(/\s/g, ""), operands.length);
    const tensors = toTensors(operands);
    // An error should show the user's equation, not that of one pair.
    if (tensors.length > 2)
      outputShape(
        parsed,
        tensors.map(({ type }) => type.shape),
      );
    return combineInPairs(label(tensors, parsed.inputs), parsed.output);
  },
);
