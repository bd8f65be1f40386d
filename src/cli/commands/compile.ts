/** `tracefn compile`. */
import "../../index.js";
import type { Shape } from "../../abstract/shape.js";
import { oneLine } from "../../abstract/text.js";
import { makeDirectory } from "../../formats/file-system/files.js";
import { basename, join } from "../../formats/file-system/path.js";
import { replaceFile } from "../../formats/file-system/replace.js";
import type { LoadOptions } from "../../formats/model.js";
import { fromText } from "../../proto/wire.js";
import { compile } from "../../standalone/compile.js";
import { readModel } from "../../standalone/read-model.js";
import { UsageError } from "../failure.js";
import { print, printError, showProgress } from "../terminal.js";

interface Options extends LoadOptions {
  readonly out: string;
  readonly name?: string;
  readonly signature?: string;
  readonly shapes?: readonly string[];
  readonly relaxedSimd?: boolean;
  readonly debugInfo: boolean;
}

function parseShapes(text: string): Shape[] {
  const isShape = (x: unknown): boolean =>
    Array.isArray(x) && x.every((size) => Number.isSafeInteger(size) && size >= 0);
  try {
    const shapes: unknown = JSON.parse(text);
    if (Array.isArray(shapes) && shapes.every(isShape)) return shapes;
  } catch {
    // Reported below, with an example.
  }
  throw new UsageError(`--shapes takes a shape for each argument, as in [[8,3],[3]], not ${text}.`);
}

function nameFor(model: string, { name }: Options): string {
  if (name === undefined) return basename(model).replace(/^\.+|\..*/gs, "") || "model";
  if (/^[^\\/\0]+$/.test(name)) return name;
  throw new UsageError("--name takes a file's name, without a folder. Choose that with --out.");
}

export default async function run(model: string, options: Options): Promise<void> {
  const { out, inputs, outputs, tags, relaxedSimd, debugInfo } = options;
  const [name, shapes] = [nameFor(model, options), options.shapes?.map(parseShapes)];
  const source = await readModel(model, options.signature, { inputs, outputs, tags });
  showProgress(`Compiling ${model}`);
  const { files, warnings } = compile(source, { name, shapes, relaxedSimd, debugInfo });
  await makeDirectory(out);
  // A reader that has left, as `head` does, ends the process: so nothing prints until all is written.
  const lines: string[] = [];
  for (const [file, content] of files) {
    const bytes = typeof content === "string" ? fromText(content) : content;
    await replaceFile(join(out, file), [bytes]);
    lines.push(`${String(bytes.length).padStart(10)}  ${oneLine(join(out, file))}`);
  }
  for (const line of lines) print(line);
  for (const warning of warnings) printError(`warning: ${warning}`);
}
