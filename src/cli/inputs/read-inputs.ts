/** From `--input name=file` to tensors that fit a signature. */
import { isDense, isFloat } from "../../abstract/dtype.js";
import { TraceFnError } from "../../abstract/errors.js";
import {
  formatShape,
  isKnown,
  type PartialShape,
  sameShape,
  type Shape,
  shapesAgree,
  sizeOf,
} from "../../abstract/shape.js";
import type { TensorSpec } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { arrayFormatOf, readTensors } from "../../formats/arrays/files.js";
import { showPath } from "../../formats/file-system/errors.js";
import { readFile } from "../../formats/file-system/files.js";
import { basename } from "../../formats/file-system/path.js";
import { fromValues } from "../../ops/core/from-values.js";
import { quote, quoteAll } from "../../proto/names.js";
import { Failure, UsageError } from "../failure.js";
import { assignToInputs, type Specs } from "../model.js";
import { showProgress } from "../terminal.js";
import { type CsvOptions, readCsv } from "./csv.js";
import { parseJson, valuesFor } from "./json.js";
import { decodeText } from "./text.js";

export interface InputOptions extends CsvOptions {
  readonly input?: readonly string[];
}

/** JavaScript's strings end not far beyond. */
const MAX_TEXT_BYTES = 2 ** 28;

/** The first reading of a table that the input allows. No reading changes the order of values. */
function shapeOfTable(rows: number, columns: number, wanted: PartialShape): Shape {
  const [table, size] = [[rows, columns], rows * columns];
  if (shapesAgree(table, wanted)) return table;
  const example = wanted!.slice(1);
  const squeezed = (shape: Shape): Shape => shape.filter((length) => length !== 1);
  const readings: Shape[] = [];
  if (size === 1) readings.push(wanted!.map(() => 1));
  if (rows === 1 || columns === 1) readings.push([size]);
  if (isKnown(example) && sizeOf(example) === columns) readings.push([rows, ...example]);
  const isOneExample = isKnown(example) && sameShape(squeezed(example), squeezed(table));
  if (isOneExample) readings.push([1, ...example]);
  return readings.find((shape) => shapesAgree(shape, wanted)) ?? table;
}

function fromText(
  text: string,
  path: string,
  key: string,
  spec: TensorSpec,
  options: CsvOptions,
): Tensor {
  const name = basename(path);
  const isJson = /\.json[l5]?$/i.test(name) || (!/\.[ct]sv$/i.test(name) && /^\s*[[{]/.test(text));
  if (isJson) return fromValues(valuesFor(key, parseJson(text)), spec.dtype);
  const { shape } = spec;
  const isOneColumn =
    shape !== null &&
    (shape.length === 1 ? text.trim().includes("\n") : sizeOf(shape.slice(1)) === 1);
  const rows = readCsv(text, isOneColumn, options);
  return fromValues(rows, spec.dtype, shapeOfTable(rows.length, rows[0].length, shape));
}

/** A float takes any number, but an integer or a bool only one that it holds exactly. */
function converted(tensor: Tensor, { dtype }: TensorSpec): Tensor {
  if (tensor.dtype === dtype) return tensor;
  if (isFloat(dtype)) return tensor.cast(dtype);
  return fromValues(tensor.dataSync(), dtype, tensor.shape as Shape);
}

/** Reads the file, and gives what picks an input from it. */
async function open(
  path: string,
  options: CsvOptions,
): Promise<(key: string, spec: TensorSpec) => Tensor> {
  showProgress(`Reading ${path}`);
  if ((await arrayFormatOf(path)) || /\.(np[yz]|safetensors)$/i.test(basename(path))) {
    const tensors = await readTensors(path);
    return (key, spec) => {
      const tensor = tensors.size === 1 ? [...tensors.values()][0] : tensors.get(key);
      if (tensor) return converted(tensor, spec);
      throw new Failure(`it holds ${quoteAll([...tensors.keys()])}, and none of that name.`);
    };
  }
  const text = decodeText(await readFile(path, MAX_TEXT_BYTES));
  return (key, spec) => {
    if (text.includes("\0"))
      throw new Failure("this is no .npy, .npz, safetensors, JSON or CSV file.");
    return fromText(text, path, key, spec, options);
  };
}

/** The inputs that the options give. A file without a name serves all that no other file does. */
export async function readInputs(
  specs: Specs,
  options: InputOptions,
): Promise<Map<string, Tensor>> {
  const tensors = new Map<string, Tensor>();
  const { named, unnamed } = assignToInputs("--input", options.input ?? [], specs);
  const rest = Object.keys(specs).filter((key) => !named.has(key));
  const jobs = Array.from(named, ([key, path]): [string, string[]] => [path, [key]]);
  if (unnamed !== undefined) {
    if (rest.length > 1 && !(await holdsNames(unnamed))) {
      throw new UsageError(
        `say which of ${quoteAll(rest)} it is, as in --input ${rest[0]}=${unnamed}`,
      );
    }
    jobs.push([unnamed, rest]);
  }
  for (const [path, keys] of jobs) {
    const pick = await open(path, options);
    for (const key of keys) tensors.set(key, checked(path, key, specs[key], pick));
  }
  return tensors;
}

async function holdsNames(path: string): Promise<boolean> {
  const format = await arrayFormatOf(path);
  if (format) return format !== "npy" && (await readTensors(path)).size > 1;
  return /^\s*(\[\s*)?\{/.test(decodeText(await readFile(path, MAX_TEXT_BYTES)));
}

function checked(
  path: string,
  key: string,
  spec: TensorSpec,
  pick: (key: string, spec: TensorSpec) => Tensor,
): Tensor {
  try {
    if (!isDense(spec.dtype)) throw new Failure(`tracefn cannot feed a ${spec.dtype} tensor.`);
    const tensor = pick(key, spec);
    if (shapesAgree(tensor.shape, spec.shape)) return tensor;
    const remedy = shapesAgree([1, ...tensor.shape], spec.shape)
      ? "Add an axis for the batch."
      : "Reshape it.";
    throw new Failure(
      `its shape is ${formatShape(tensor.shape)}, but must be ${formatShape(spec.shape)}. ${remedy}`,
    );
  } catch (error) {
    if (!(error instanceof Failure || error instanceof TraceFnError)) throw error;
    const reason = error instanceof Failure ? error.message : error.reason;
    throw new Failure(`${showPath(path)}, as the input ${quote(key)}: ${reason}`);
  }
}
