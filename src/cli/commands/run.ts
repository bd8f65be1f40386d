/** `tracefn run`. */
import { oneLine, tableLines } from "../../abstract/text.js";
import { withDevice } from "../../index.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { formatType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { writeTensor, writeTensors } from "../../formats/arrays/files.js";
import { join } from "../../formats/file-system/path.js";
import { Namespace, quoteAll } from "../../proto/names.js";
import { UsageError } from "../failure.js";
import { type InputOptions, readInputs } from "../inputs/read-inputs.js";
import { describeInputs, type ModelOptions, openModel, runnableSignature } from "../model.js";
import { print, showProgress } from "../terminal.js";

interface Options extends ModelOptions, InputOptions {
  readonly output?: string;
  readonly json?: boolean;
  readonly device: string;
}

const MAX_NAME_LENGTH = 100;

/** A name from the model never leads out of the folder, nor to the file of another output. */
function fileNamesFor(keys: readonly string[]): string[] {
  const taken = new Namespace((name) => name);
  return keys.map((key) => {
    const plain = key.replace(/[^\w.-]|^[.-]/g, "_").slice(0, MAX_NAME_LENGTH) || "_";
    const safe = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i.test(plain) ? `_${plain}` : plain;
    // Some file systems ignore case.
    return `${safe}${taken.claim(safe.toLowerCase()).slice(safe.length)}.npy`;
  });
}

function forNumPy(tensor: Tensor): EagerTensor {
  return (tensor.dtype === "bfloat16" ? tensor.cast("float32") : tensor) as EagerTensor;
}

/** Gives where each result went. */
async function write(output: string, results: readonly [string, Tensor][]): Promise<string[]> {
  showProgress(`Writing ${output}`);
  if (/\.(npz|safetensors)$/i.test(output)) {
    await writeTensors(output, new Map(results.map(([key, tensor]) => [key, forNumPy(tensor)])));
    return results.map(() => output);
  }
  const isOneFile = /\.npy$/i.test(output);
  if (isOneFile && results.length > 1) {
    throw new UsageError(
      `the model has ${results.length} outputs. Give --output a folder or a .npz file.`,
    );
  }
  const paths = isOneFile
    ? [output]
    : fileNamesFor(results.map(([key]) => key)).map((name) => join(output, name));
  for (const [i, [, tensor]] of results.entries()) await writeTensor(paths[i], forNumPy(tensor));
  return paths;
}

export default async function run(path: string, options: Options): Promise<void> {
  const signature = runnableSignature(await openModel(path, options), options.signature);
  const inputs = await readInputs(signature.inputSpecs, options);
  const missing = Object.keys(signature.inputSpecs).filter((key) => !inputs.has(key));
  if (missing.length > 0) {
    const usage = describeInputs(signature.inputSpecs);
    throw new UsageError(`--input NAME=FILE is missing for ${quoteAll(missing)}. ${usage}`);
  }
  showProgress("Running");
  const results = Object.entries(
    withDevice(options.device, () => signature(Object.fromEntries(inputs))),
  );
  const paths = options.output === undefined ? undefined : await write(options.output, results);
  if (options.json) return print(JSON.stringify(Object.fromEntries(results)));
  if (paths) {
    const rows = results.map(([key, { type }], i) => [key, formatType(type), paths[i]]);
    return tableLines(rows).forEach((line) => print(line.trimStart()));
  }
  for (const [key, tensor] of results) {
    print(`${oneLine(key)}: ${formatType(tensor.type)}\n${tensor.formatValues()}`);
  }
}
