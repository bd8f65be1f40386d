/** Finds a model's file, and tells its format from its content. */
import { invalid } from "../abstract/errors.js";
import { quote, quoteAll } from "../proto/names.js";
import { functionsOfLibrary } from "../proto/read-library.js";
import { recordedTypes } from "../proto/read-parameters.js";
import type { FunctionDef, GraphDef } from "../proto/schema.js";
import { decode, graphSchema } from "../proto/wire.js";
import { fileError } from "./file-system/errors.js";
import { isFile, list, readFile, stat, supports } from "./file-system/files.js";
import { basename, dirname, join } from "./file-system/path.js";
import { describeForeign } from "./foreign-formats.js";
import { isGraphDef, parseText, textOf } from "./graph/encodings.js";
import { ModelGraph } from "./graph/model-graph.js";
import { displacedGraphIn, PREVIOUS_FOLDER } from "./saved-model/files.js";
import { readSavedModel } from "./saved-model/read.js";
import { type SavedModel, savedModelSchema } from "./saved-model/schema.js";
import { DEFAULT_SIGNATURE, inFile, type ModelSource } from "./source.js";
import { readGraphModel } from "./tfjs/read.js";

const MODEL_FILES = ["saved_model.pb", "saved_model.pbtxt", "model.json"];
const TEXT_SAVED_MODEL = /^[ \t]*(saved_model_schema_version|meta_graphs)\b/m;

export async function readSource(given: string, tags?: readonly string[]): Promise<ModelSource> {
  const found = await findModelFile(given);
  const isDisplaced = found !== given && basename(dirname(found)) === PREVIOUS_FOLDER;
  const path = isDisplaced ? join(given, basename(found)) : found;
  const bytes = await readFile(found);
  const content = inFile(path, () => decodeModel(bytes));
  if ("savedModel" in content) return readSavedModel(path, content.savedModel, tags);
  if (tags?.length) throw fileError("INVALID_ARGUMENT", path, "only a SavedModel has tags.");
  if ("json" in content) return readGraphModel(path, content.json);
  return inFile(path, () => {
    if ("functions" in content) return librarySource(path, content.functions);
    const signatures = new Map([[DEFAULT_SIGNATURE, {}]]);
    return { format: "GraphDef", path, graph: new ModelGraph(content.graph, true), signatures };
  });
}

async function findModelFile(path: string): Promise<string> {
  const status = await stat(path);
  if (status?.isDirectory === false) return path;
  // Over HTTP, nothing tells that a path is a folder.
  for (const name of MODEL_FILES) if (await isFile(join(path, name))) return join(path, name);
  if (status === undefined) return path;
  const displaced = await displacedGraphIn(path);
  if (displaced) return displaced;
  const names = (await supports(path, "list")) ? await list(path) : [];
  const remedy = names.length > 0 ? `Pass the model's own path; it holds ${quoteAll(names)}.` : "";
  const problem = `the folder has none of ${MODEL_FILES.join(", ")}. ${remedy}`;
  throw fileError("NOT_FOUND", path, problem.trim());
}

type Content =
  | { savedModel: SavedModel }
  | { graph: GraphDef }
  | { functions: FunctionDef[] }
  | { json: string };

function decodeModel(bytes: Uint8Array): Content {
  const text = textOf(bytes);
  const foreign = describeForeign(bytes, text);
  if (foreign) throw invalid(foreign);
  if (text !== undefined) {
    if (/^\s*[{[]/.test(text)) return { json: text };
    if (TEXT_SAVED_MODEL.test(text.slice(0, 2 ** 16))) {
      return { savedModel: parseText(savedModelSchema, "SavedModel", text) };
    }
    const graph = parseText(graphSchema, "Graph", text);
    if (isGraphDef(graph)) return { graph };
    throw invalid("this text is no GraphDef, no SavedModel and no model.json.");
  }
  const savedModel = savedModelSchema.decode("SavedModel", bytes);
  if (savedModel?.meta_graphs.some(({ graph_def }) => isGraphDef(graph_def))) return { savedModel };
  const graph = decode("Graph", bytes);
  if (isGraphDef(graph)) return { graph };
  const functions = functionsOfLibrary(bytes);
  if (functions) return { functions };
  throw invalid(
    `these ${bytes.length} bytes are no SavedModel and no GraphDef: the file is truncated, ` +
      "corrupt or of another format.",
  );
}

/** A graph that calls the first function of a library, as `exportFunction` writes one. */
function librarySource(path: string, functions: FunctionDef[]): ModelSource {
  const [entry] = functions;
  const { name, input_arg, output_arg } = entry.signature;
  const types = recordedTypes(entry);
  if (types.some(({ dtype }) => dtype === "resource")) {
    throw invalid(`${quote(name)} takes variables that the file lacks. Use importFunction().`);
  }
  const inputs = input_arg.map(({ name }, i) => ({ key: name, tensor: name, spec: types[i] }));
  // No argument has a slash in its name.
  const call = { name: `${name}/call`, op: name, input: inputs.map(({ key }) => key), attr: [] };
  const outputs = output_arg.map(({ name }, i) => ({ key: name, tensor: `${call.name}:${i}` }));
  const placeholders = inputs.map(({ key }) => ({
    name: key,
    op: "Placeholder",
    input: [],
    attr: [],
  }));
  const def = { node: [...placeholders, call], library: { function: functions }, versions: null };
  return {
    format: "FunctionDefLibrary",
    path,
    graph: new ModelGraph(def, true),
    signatures: new Map([[DEFAULT_SIGNATURE, { inputs, outputs }]]),
  };
}
