/** `tracefn inspect`. */
import "../../index.js";
import { formatType } from "../../abstract/tensor-type.js";
import { counted, oneLine, tableLines } from "../../abstract/text.js";
import { arrayFormatOf, readTensors } from "../../formats/arrays/files.js";
import { basename } from "../../formats/file-system/path.js";
import { replaceFile } from "../../formats/file-system/replace.js";
import { displacedGraphIn, graphFileIn } from "../../formats/saved-model/files.js";
import { fromText } from "../../proto/wire.js";
import { UsageError } from "../failure.js";
import { chooseSignatureName, type ModelOptions, openModel, parseShapes } from "../model.js";
import { describeTensor, summarize, summaryLines } from "../summary.js";
import { print, showProgress } from "../terminal.js";

interface Options extends ModelOptions {
  readonly json?: boolean;
  /** True stands for the standard output. */
  readonly html?: string | true;
  readonly shape?: readonly string[];
}

/** Undefined unless the path holds tensors alone. Any other archive is for `load` to explain. */
async function formatOfTensors(path: string): Promise<string | undefined> {
  if ((await graphFileIn(path)) || (await displacedGraphIn(path))) return undefined;
  const format = await arrayFormatOf(path);
  return format === "npz" && !/\.npz$/i.test(basename(path)) ? undefined : format;
}

async function inspectTensors(path: string, format: string, options: Options): Promise<void> {
  if (options.html) throw new UsageError(`${path} holds no graph for --html to draw.`);
  showProgress(`Reading ${path}`);
  const tensors = Array.from(await readTensors(path), ([name, x]) => ({
    name,
    ...describeTensor(x),
  }));
  if (options.json) return print(JSON.stringify({ format, tensors }, null, 2));
  const rows = tensors.map((tensor) => [tensor.name, formatType(tensor)]);
  print([`${format}, ${counted(rows.length, "tensor")}`, ...tableLines(rows)].join("\n"));
}

export default async function inspect(path: string, options: Options): Promise<void> {
  const { html, json } = options;
  if (html === true && json) throw new UsageError("with --json, --html needs a file's name.");
  const format = await formatOfTensors(path).catch(() => undefined);
  if (format) return inspectTensors(path, format, options);
  const model = await openModel(path, options);
  const names =
    options.signature === undefined
      ? Object.keys(model.signatures)
      : [chooseSignatureName(model, options.signature)];
  const summary = summarize(model, names);
  if (html) {
    showProgress("Drawing");
    const { pageOf } = await import("../picture/page.js");
    const shapes =
      options.shape &&
      parseShapes(
        options.shape,
        model.signatures[chooseSignatureName(model, options.signature)].inputSpecs,
      );
    const page = pageOf(basename(path), model, summary, shapes ?? new Map());
    if (html === true) return print(page);
    await replaceFile(html, [fromText(page)]);
  }
  if (json) return print(JSON.stringify(summary, null, 2));
  print(html ? `Wrote ${oneLine(html)}` : summaryLines(summary).join("\n"));
}
