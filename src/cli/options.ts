/** Options that several commands have. */
import { type Command, InvalidArgumentError, Option } from "commander";

export const MODEL = "a SavedModel, a GraphDef or a TF.js model.json, by path or URL";

/** What `convert` writes. */
export const FORMATS = [
  "saved-model",
  "graph-def",
  "function",
  "checkpoint",
  "npy",
  "npz",
  "safetensors",
] as const;

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function count(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1 on.");
}

function collectNames(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(",").map((name) => name.trim())];
}

export function inputOption(): Option {
  const help = "an input, from a .npy, .npz, safetensors, CSV or JSON file; repeatable";
  return new Option("-i, --input <name=file>", help).argParser(collect);
}

export function deviceOption(): Option {
  return new Option("--device <name>", "where to run, such as gpu").default("cpu");
}

export function addModelOptions(command: Command): void {
  command
    .optionsGroup("Part of the model:")
    .option("-s, --signature <name>", "which signature")
    .option("--tags <a,b>", "which graph of a SavedModel", collectNames)
    .option("--inputs <a,b>", "the tensors to feed, in place of a signature's", collectNames)
    .option("--outputs <a,b>", "the tensors to compute, in place of a signature's", collectNames);
}

export function addCsvOptions(command: Command): void {
  command
    .optionsGroup("For a CSV file that is ambiguous:")
    .addOption(new Option("--decimal <mark>", "its decimal mark").choices([".", ","]))
    .option("--header", "its first row is a header, though it holds numbers")
    .option("--no-header", "its first row is data");
}
