/** Between the objects that a signature takes and gives, and the flat lists of its graph. */
import { isInteger } from "../abstract/dtype.js";
import { describeValue, invalid } from "../abstract/errors.js";
import { isPlainObject } from "../abstract/nest.js";
import { formatType, type TensorType, typesAgree } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { type TensorLike, toTensor } from "../ops/core/call.js";
import { quote, quoteAll } from "../proto/names.js";
import { readTensor } from "../proto/tensor-proto.js";
import type { Endpoint } from "./graph/endpoints.js";

export interface NamedInput extends Pick<Endpoint, "key" | "fallback"> {
  readonly type: TensorType;
}

/** `"x"` and `"x:0"` name one tensor. */
function otherSpelling(key: string): string {
  return key.endsWith(":0") ? key.slice(0, -2) : `${key}:0`;
}

interface Leniency {
  readonly castsIntegers: boolean;
  /** What may be passed although nothing reads it. */
  readonly spare: ReadonlySet<string>;
}

export function conformInputs(
  inputs: readonly NamedInput[],
  given: Readonly<Record<string, TensorLike>>,
  { castsIntegers, spare }: Leniency,
): Tensor[] {
  const usage = (): string => {
    const pairs = inputs.map(({ key, type }) => `${quote(key)}: ${formatType(type)}`);
    return `It takes { ${pairs.join(", ")} }.`;
  };
  if (!isPlainObject(given)) {
    throw invalid(`pass the inputs by name, not ${describeValue(given)}. ${usage()}`);
  }
  const names = inputs.map(({ key }) => (Object.hasOwn(given, key) ? key : otherSpelling(key)));
  const strangers = Object.keys(given).filter((name) => !names.includes(name) && !spare.has(name));
  if (strangers.length > 0) throw invalid(`it has no input ${quoteAll(strangers)}. ${usage()}`);
  return inputs.map(({ key, type, fallback }, i) => {
    const value = given[names[i]] ?? (fallback && readTensor(fallback));
    if (value == null) throw invalid(`the input ${quote(key)} is missing. ${usage()}`);
    let tensor = toTensor(value, type.dtype);
    if (castsIntegers && tensor.dtype === "int32" && isInteger(type.dtype)) {
      tensor = tensor.cast(type.dtype);
    }
    if (typesAgree(type, tensor.type)) return tensor;
    throw invalid(
      `the input ${quote(key)} must be ${formatType(type)}, but is ${formatType(tensor.type)}. ` +
        "Cast or reshape it.",
    );
  });
}

/** A result that was asked for as `"y:0"` also answers to `"y"`. */
export function nameResults(
  keys: readonly string[],
  tensors: readonly Tensor[],
): Record<string, Tensor> {
  const results = Object.fromEntries(keys.map((key, i) => [key, tensors[i]]));
  keys.forEach((key, i) => {
    if (!key.endsWith(":0") || otherSpelling(key) in results) return;
    Object.defineProperty(results, otherSpelling(key), { value: tensors[i] });
  });
  return results;
}
