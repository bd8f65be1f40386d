/** Messages that mix fixed text with the values that tensors have when the program runs. */
import { EagerTensor, Strings } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import { checkDepth, isPlainObject } from "../../abstract/nest.js";
import { Tensor } from "../../abstract/tensor.js";
import { attr } from "../core/attr.js";
import { call } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { Operand } from "../core/operand.js";

function stringTensor(text: string): EagerTensor {
  return new EagerTensor({ dtype: "string", shape: [] }, new Strings([text]));
}

defineOp({
  name: "StringFormat",
  inputs: { inputs: "list(T)" },
  outputs: { output: "string" },
  attrs: { template: attr.string("%s"), placeholder: attr.string("%s"), summarize: attr.int(3) },
  infer(inputs, { template, placeholder }) {
    const holes = template.split(placeholder).length - 1;
    if (holes === inputs.length) return [[]];
    throw invalid(`the template has ${holes} placeholders for ${inputs.length} tensors.`);
  },
  run(inputs, { template, placeholder, summarize }) {
    const text = template.split(placeholder).reduce((before, after, i) => {
      const values = inputs[i - 1].formatValues(summarize);
      // Rows line up only if the first starts a line too.
      const startsLine = values.includes("\n") && /[^\n]$/.test(before);
      return (startsLine ? `${before.trimEnd()}\n` : before) + values + after;
    });
    return [stringTensor(text)];
  },
  // One message shows all the examples.
  batch: (inputs, { run }) =>
    run(inputs.map(({ tensor }) => tensor)).map((text) => Operand.shared(text)),
});

type Piece = string | Tensor;

function joined(items: readonly (readonly Piece[])[], separator: string): Piece[] {
  return items.flatMap((item, i) => (i === 0 ? item : [separator, ...item]));
}

function piecesOf(value: unknown, depth: number): Piece[] {
  checkDepth(depth);
  if (value instanceof Tensor) return [value];
  if (Array.isArray(value)) {
    const items = Array.from(value, (item) => piecesOf(item, depth + 1));
    return ["[", ...joined(items, ", "), "]"];
  }
  if (!isPlainObject(value)) return [String(value)];
  const fields = Object.keys(value).map((key) => [`${key}: `, ...piecesOf(value[key], depth + 1)]);
  return ["{", ...joined(fields, ", "), "}"];
}

/** The `string` tensor of `parts` with spaces between them. */
export function messageOf(parts: readonly unknown[]): Tensor {
  const pieces = joined(
    parts.map((part) => piecesOf(part, 0)),
    " ",
  );
  const tensors = pieces.filter((piece) => piece instanceof Tensor);
  const fixedText = pieces.filter((piece) => typeof piece === "string").join("");
  if (tensors.length === 0) return stringTensor(fixedText);
  let placeholder = "%s";
  while (fixedText.includes(placeholder)) placeholder += "_";
  const template = pieces.map((piece) => (piece instanceof Tensor ? placeholder : piece)).join("");
  return call("StringFormat", tensors, { template, placeholder });
}
