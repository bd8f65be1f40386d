/** What the commands that take a model share. */
import { formatShape, type Shape, shapesAgree } from "../abstract/shape.js";
import type { TensorSpec } from "../abstract/tensor-type.js";
import { load } from "../formats/load.js";
import type { LoadOptions, Model, Signature } from "../formats/model.js";
import { DEFAULT_SIGNATURE } from "../formats/source.js";
import { quote, quoteAll } from "../proto/names.js";
import { Failure, UsageError } from "./failure.js";
import { showProgress } from "./terminal.js";

export interface ModelOptions extends LoadOptions {
  readonly signature?: string;
}

export type Specs = Readonly<Record<string, TensorSpec>>;

export function openModel(path: string, { inputs, outputs, tags }: LoadOptions): Promise<Model> {
  showProgress(`Loading ${path}`);
  return load(path, { inputs, outputs, tags });
}

/** The one that was asked for, or else the default or the only one. */
export function chooseSignatureName({ signatures }: Model, wanted: string | undefined): string {
  const names = Object.keys(signatures);
  const name = wanted ?? (names.length === 1 ? names[0] : DEFAULT_SIGNATURE);
  if (names.includes(name)) return name;
  if (names.length === 0)
    throw new Failure("the model has no signature. Name tensors with --outputs.");
  throw new UsageError(
    `the model has no signature ${quote(name)}. Give --signature one of ${quoteAll(names)}.`,
  );
}

export function runnableSignature(model: Model, wanted: string | undefined): Signature {
  const signature = model.signatures[chooseSignatureName(model, wanted)];
  if (signature.error) throw signature.error;
  return signature;
}

export function describeInputs(specs: Specs): string {
  const list = Object.entries(specs).map(([key, spec]) => `${quote(key)} (${spec})`);
  return `The model takes ${list.join(", ") || "no input"}.`;
}

/** Takes apart the values of an option, each of which is `input=value` or, once, only a value. */
export function assignToInputs(
  option: string,
  values: readonly string[],
  specs: Specs,
): { named: Map<string, string>; unnamed: string | undefined } {
  const named = new Map<string, string>();
  let unnamed: string | undefined;
  const refusal = (problem: string): Error =>
    new UsageError(`${option} ${problem}. ${describeInputs(specs)}`);
  for (const value of values) {
    // A path or a URL may hold "=" too.
    const name = /^([^=]*)=/.exec(value)?.[1];
    const spellings = name === undefined ? [] : [name, `${name}:0`, name.replace(/:0$/, "")];
    const key = spellings.find((spelling) => Object.hasOwn(specs, spelling));
    if (key !== undefined) {
      if (named.has(key)) throw refusal(`gives ${quote(key)} twice`);
      if (value === `${name}=`) throw refusal(`gives nothing for ${quote(key)}`);
      named.set(key, value.slice(name!.length + 1));
    } else if (name !== undefined && !/[\\/]/.test(name)) {
      throw refusal(`names ${quote(name)}, which is no input`);
    } else if (unnamed === undefined) {
      unnamed = value;
    } else {
      throw refusal("needs the form NAME=VALUE when there are several");
    }
  }
  if (unnamed === undefined || named.size < Object.keys(specs).length) return { named, unnamed };
  throw refusal(`gives ${quote(unnamed)}, but no input is left for it`);
}

/** The shapes that `--shape` gives. */
export function parseShapes(values: readonly string[] = [], specs: Specs): Map<string, Shape> {
  const { named, unnamed } = assignToInputs("--shape", values, specs);
  for (const key of Object.keys(specs)) if (unnamed && !named.has(key)) named.set(key, unnamed);
  return new Map(
    Array.from(named, ([key, text]) => {
      const shape = text.match(/\d+/g)?.map(Number) ?? [];
      if (!/^[[(]?[\d\s,x×]*[\])]?$/.test(text)) {
        throw new UsageError(`--shape takes sizes such as 8,224,224,3, not ${quote(text)}.`);
      }
      if (shapesAgree(shape, specs[key].shape)) return [key, shape];
      throw new UsageError(
        `${quote(key)} is ${specs[key]}, so it cannot be ${formatShape(shape)}.`,
      );
    }),
  );
}
