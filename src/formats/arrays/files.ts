/** Files of tensors. Their content tells a reader the format, and their name tells a writer. */
import { isDense } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { quote, quoteAll } from "../../proto/names.js";
import { keyOf } from "../bundle/bytes.js";
import { BundleReader } from "../bundle/reader.js";
import { findCheckpoint } from "../checkpoint/location.js";
import { isBookkeeping, VALUE_SUFFIX } from "../checkpoint/object-graph.js";
import { fileError } from "../file-system/errors.js";
import { isFile, read, readRange, refusePointer, sizeOfFile } from "../file-system/files.js";
import { basename } from "../file-system/path.js";
import { replaceFile } from "../file-system/replace.js";
import { checkFitsNumPy, NPY_MAGIC, npyParts, readNpy } from "./npy.js";
import { METADATA_KEY, readSafetensors, safetensorsParts } from "./safetensors.js";

export type Tensors = ReadonlyMap<string, EagerTensor>;
export type ArrayFormat = "npy" | "npz" | "safetensors" | "checkpoint";

/** The name that NumPy gives an array that has none. */
const UNNAMED = "arr_0";

export async function arrayFormatOf(path: string): Promise<ArrayFormat | undefined> {
  const head = (await isFile(path)) ? keyOf(await read(path, 0, 9)) : "";
  if (head.startsWith(NPY_MAGIC)) return "npy";
  if (head.startsWith("PK\x03\x04") || head.startsWith("PK\x05\x06")) return "npz";
  // A length of less than 4 GiB, and then JSON. A name stands in for a length that is damaged.
  const isNamed = head.length === 9 && /\.safetensors$/i.test(basename(path));
  if (head[8] === "{" && (isNamed || head.slice(4, 8) === "\0\0\0\0")) return "safetensors";
  return (await findCheckpoint(path)) ? "checkpoint" : undefined;
}

async function readCheckpoint(path: string): Promise<Tensors> {
  const bundle = await BundleReader.open((await findCheckpoint(path))!);
  const tensors = new Map<string, EagerTensor>();
  for (const key of bundle.names) {
    if (isBookkeeping(key) || !isDense(bundle.typeOf(key).dtype)) continue;
    const name = key.replace(VALUE_SUFFIX, "");
    tensors.set(bundle.has(name) ? key : name, await bundle.read(key));
  }
  return tensors;
}

export async function readTensors(path: string): Promise<Tensors> {
  const format = await arrayFormatOf(path);
  if (format === "checkpoint") return readCheckpoint(path);
  const source = {
    path,
    size: await sizeOfFile(path),
    read: (offset: number, length: number) => readRange(path, offset, length),
  };
  if (format === "npy") return new Map([[UNNAMED, await readNpy(source)]]);
  if (format === "npz") return (await import("./npz.js")).readNpz(source);
  if (format === "safetensors") return readSafetensors(source);
  await refusePointer(path);
  const kinds = "a .npy, .npz or safetensors file, nor a checkpoint";
  const problem = source.size === 0 ? "the file is empty" : `this is neither ${kinds}`;
  throw fileError("INVALID_ARGUMENT", path, `${problem}. Write it with numpy.save(), for one.`);
}

export async function readTensor(path: string): Promise<EagerTensor> {
  const tensors = await readTensors(path);
  if (tensors.size === 1) return [...tensors.values()][0];
  const held = `${tensors.size} tensors (${quoteAll([...tensors.keys()])})`;
  throw fileError("INVALID_ARGUMENT", path, `it holds ${held}, not one. Use loadTensors().`);
}

export async function writeTensor(path: string, tensor: EagerTensor): Promise<void> {
  if (/\.(npz|safetensors)$/i.test(basename(path))) {
    return writeTensors(path, new Map([[UNNAMED, tensor]]));
  }
  checkFitsNumPy(path, tensor);
  return replaceFile(path, npyParts(tensor));
}

export async function writeTensors(path: string, tensors: Tensors): Promise<void> {
  const refusal = (problem: string): Error => fileError("INVALID_ARGUMENT", path, problem);
  if (/\.safetensors$/i.test(basename(path))) {
    if (tensors.has(METADATA_KEY)) throw refusal(`the name ${METADATA_KEY} is the format's own.`);
    return replaceFile(path, safetensorsParts(tensors));
  }
  if (!/\.npz$/i.test(basename(path))) throw refusal("the name must end in .npz or .safetensors.");
  for (const [name, tensor] of tensors) {
    checkFitsNumPy(path, tensor);
    // The archive would give it back under another name, or unpack it outside its folder.
    if (/^[\s/]|\\|\0|(^|\/)\.\.\//.test(name)) throw refusal(`rename the tensor ${quote(name)}.`);
  }
  return replaceFile(path, (await import("./npz.js")).npzParts(tensors));
}
