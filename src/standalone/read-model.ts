/** A function of an export or of a model, as the source of a module. */
import { invalid, TraceFnError } from "../abstract/errors.js";
import { isKnown } from "../abstract/shape.js";
import type { Tensor } from "../abstract/tensor.js";
import { isFile, readFile } from "../formats/file-system/files.js";
import { loadModel } from "../formats/load-model.js";
import type { LoadOptions, Model } from "../formats/model.js";
import { DEFAULT_SIGNATURE, inFile } from "../formats/source.js";
import { zeros } from "../ops/array/creation.js";
import { RANDOM_STATE_NAME } from "../ops/random/state.js";
import { Variable } from "../ops/state/variable.js";
import { importFunction } from "../proto/import.js";
import { legalFunctionName, quote, quoteAll } from "../proto/names.js";
import { readLibrary } from "../proto/read-library.js";
import { recordedTypes } from "../proto/read-parameters.js";
import type { FunctionDef } from "../proto/schema.js";
import { trace } from "../tracing/trace.js";
import { type Source, sourceOf } from "./source.js";

/** An export holds the types of the variables that it assigns, but not their values. */
function blankResources(def: FunctionDef): Record<string, Variable> {
  const entries = recordedTypes(def).flatMap(({ dtype, contents }, i) => {
    const { name } = def.signature.input_arg[i];
    if (dtype !== "resource" || name === RANDOM_STATE_NAME) return [];
    const [held] = contents ?? [];
    if (!isKnown(held?.shape)) {
      throw invalid(
        `the file does not give the shape of the variable ${quote(name)}. Compile a SavedModel.`,
      );
    }
    return [[name, new Variable(zeros(held.shape, { dtype: held.dtype }), { name })]];
  });
  return Object.fromEntries(entries);
}

/** Without a `name`, the library's first function is taken. */
export function readExport(bytes: Uint8Array, name?: string): Source {
  const library = readLibrary(bytes);
  const named = (wanted: string): FunctionDef | undefined =>
    library.find(({ signature }) => signature.name === wanted);
  const entry = name === undefined ? library[0] : (named(name) ?? named(legalFunctionName(name)));
  const resources = entry && blankResources(entry);
  return sourceOf(importFunction(bytes, { name, resources }).closure, { isUnset: true });
}

function isExport(bytes: Uint8Array): boolean {
  try {
    return readLibrary(bytes).length > 0;
  } catch (error) {
    if (error instanceof TraceFnError) return false;
    throw error;
  }
}

function chooseSignature({ signatures }: Model, wanted: string | undefined): string {
  const names = Object.keys(signatures);
  const name = wanted ?? (names.length === 1 ? names[0] : DEFAULT_SIGNATURE);
  if (names.includes(name)) return name;
  const remedy = names.length > 0 ? `Choose among ${quoteAll(names)}.` : "Name its outputs.";
  throw new TraceFnError("NOT_FOUND", `the model has no signature ${quote(name)}. ${remedy}`);
}

function readSignature(model: Model, wanted: string | undefined): Source {
  const name = chooseSignature(model, wanted);
  const signature = model.signatures[name];
  if (signature.error) throw signature.error;
  const { inputSpecs, outputSpecs } = signature;
  const keys = { inputs: Object.keys(inputSpecs), outputs: Object.keys(outputSpecs) };
  // By name, since an object puts keys such as "1" and "0" in an order of its own.
  const flat = (...args: Tensor[]): Tensor[] => {
    const results = signature(Object.fromEntries(keys.inputs.map((key, i) => [key, args[i]])));
    return keys.outputs.map((key) => results[key]);
  };
  const traced = trace(flat, { name: signature.name, signature: Object.values(inputSpecs) });
  return sourceOf(traced.concrete().closure, { keys });
}

/** `name` is that of a function in an export, and otherwise that of a signature. */
export async function readModel(
  path: string,
  name: string | undefined,
  options: LoadOptions,
): Promise<Source> {
  const isWhole = Object.values(options).every((option) => option === undefined);
  const bytes = isWhole && (await isFile(path)) ? await readFile(path) : undefined;
  if (bytes && isExport(bytes)) return inFile(path, () => readExport(bytes, name));
  return readSignature(await loadModel(path, options), name);
}
