/** `tracefn convert`. */
import { oneLine } from "../../abstract/text.js";
import {
  exportFunction,
  exportGraphDef,
  save,
  saveCheckpoint,
  saveTensors,
  spec,
  Variable,
} from "../../index.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import type { Tensor } from "../../abstract/tensor.js";
import { arrayFormatOf, readTensors, writeTensor } from "../../formats/arrays/files.js";
import { isFile, stat } from "../../formats/file-system/files.js";
import { basename, join } from "../../formats/file-system/path.js";
import { replaceFile } from "../../formats/file-system/replace.js";
import type { Model } from "../../formats/model.js";
import { GRAPH_FILE, graphFileIn } from "../../formats/saved-model/files.js";
import { Namespace, quote, quoteAll } from "../../proto/names.js";
import { Failure, UsageError } from "../failure.js";
import { type InputOptions, readInputs } from "../inputs/read-inputs.js";
import { type ModelOptions, openModel, runnableSignature } from "../model.js";
import type { FORMATS } from "../options.js";
import { print, printError, showProgress } from "../terminal.js";

type Format = (typeof FORMATS)[number];

interface Options extends ModelOptions, Omit<InputOptions, "input"> {
  readonly to?: Format;
  readonly force?: boolean;
}

const EXTENSIONS = new Map<string, Format>([
  ["pb", "graph-def"],
  ["ckpt", "checkpoint"],
  ["npy", "npy"],
  ["npz", "npz"],
  ["safetensors", "safetensors"],
]);
const GRAPH_FORMATS: readonly Format[] = ["saved-model", "graph-def", "function"];

function formatOf(output: string): Format {
  const extension = /\.([a-z][a-z\d]*)$/i.exec(basename(output))?.[1].toLowerCase();
  if (extension === undefined || /[\\/]$/.test(output)) return "saved-model";
  if (basename(output) === GRAPH_FILE) throw new UsageError("for a SavedModel, give its folder.");
  if (EXTENSIONS.has(extension)) return EXTENSIONS.get(extension)!;
  throw new UsageError(
    `no format that tracefn writes ends in .${extension}. Choose one with --to.`,
  );
}

async function refuseToReplace(output: string, format: Format): Promise<void> {
  const isThere =
    {
      "saved-model": () => graphFileIn(output),
      checkpoint: async () =>
        (await isFile(`${output}.index`)) || isFile(join(output, "ckpt.index")),
    }[format as string] ?? (() => stat(output));
  if (await isThere()) throw new Failure(`${output} exists. Add --force to replace it.`);
}

function signaturesOf(model: Model, wanted: string | undefined): Model["signatures"] {
  const all = Object.entries(model.signatures);
  const whole = all.filter(([, { error }]) => error === undefined);
  if (wanted !== undefined || whole.length === 0) {
    return { [wanted ?? ""]: runnableSignature(model, wanted) };
  }
  for (const [name, { error }] of all) {
    if (error) printError(`warning: ${quote(name)} is left out: ${error.message}`);
  }
  return Object.fromEntries(whole);
}

async function writeGraph(
  model: Model,
  output: string,
  format: Format,
  wanted?: string,
): Promise<void> {
  showProgress(`Writing ${output}`);
  if (format === "saved-model") return save(output, { signatures: signaturesOf(model, wanted) });
  const encode = format === "function" ? exportFunction : exportGraphDef;
  return replaceFile(output, [encode(runnableSignature(model, wanted))]);
}

async function tensorsIn(input: string, options: Options): Promise<ReadonlyMap<string, Tensor>> {
  showProgress(`Reading ${input}`);
  if (/\.([ct]sv|txt|jsonl?)$/i.test(input) && basename(input) !== "model.json") {
    return readInputs({ values: spec(null) }, { ...options, input: [`values=${input}`] });
  }
  if (!(await graphFileIn(input)) && (await arrayFormatOf(input))) return readTensors(input);
  const { variables } = await openModel(input, options);
  if (variables.length === 0)
    throw new Failure(`${input} has no variables: its weights are constants.`);
  const names = new Namespace((name) => name);
  return new Map(variables.map((variable) => [names.claim(variable.name), variable.read()]));
}

async function writeArrays(
  tensors: ReadonlyMap<string, Tensor>,
  output: string,
  format: Format,
): Promise<void> {
  showProgress(`Writing ${output}`);
  if (format === "checkpoint") {
    const variables = Array.from(
      tensors,
      ([name, value]) => [name, new Variable(value, { name })] as const,
    );
    return void (await saveCheckpoint(output, new Map(variables)));
  }
  if (!output.toLowerCase().endsWith(`.${format}`))
    throw new UsageError(`the output's name must end in .${format}.`);
  if (format !== "npy") return saveTensors(output, Object.fromEntries(tensors));
  if (tensors.size === 1) return writeTensor(output, [...tensors.values()][0] as EagerTensor);
  throw new UsageError(
    `a .npy file holds one tensor, not ${quoteAll([...tensors.keys()])}. Use .npz.`,
  );
}

export default async function convert(
  input: string,
  output: string,
  options: Options,
): Promise<void> {
  const format = options.to ?? formatOf(output);
  if (!options.force) await refuseToReplace(output, format);
  if (GRAPH_FORMATS.includes(format)) {
    await writeGraph(await openModel(input, options), output, format, options.signature);
  } else {
    await writeArrays(await tensorsIn(input, options), output, format);
  }
  print(`Wrote ${oneLine(output)} (${format})`);
}
