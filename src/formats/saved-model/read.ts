/** A SavedModel: one of its graphs, with that graph's signatures and assets. */
import { invalid, TraceFnError } from "../../abstract/errors.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { attachPositions } from "../../proto/debug-info.js";
import { quoteAll } from "../../proto/names.js";
import type { Entry } from "../../proto/schema.js";
import { readDType, readShape } from "../../proto/type-proto.js";
import { readFile, resolveInside } from "../file-system/files.js";
import { staysInside } from "../file-system/path.js";
import type { Endpoint } from "../graph/endpoints.js";
import { ModelGraph } from "../graph/model-graph.js";
import { DEFAULT_SIGNATURE, type Declaration, inFile, type ModelSource } from "../source.js";
import { collectionOf, INIT_SIGNATURE } from "./collections.js";
import { DEBUG_FILE, DEBUG_FOLDER } from "./files.js";
import { restoreVariables } from "./restore.js";
import {
  type MetaGraph,
  type SavedModel,
  savedModelSchema,
  type SignatureDef,
  type TensorInfo,
} from "./schema.js";

const SERVING_TAGS = ["serve"];
/** These "signatures" name an op for a loader or a trainer to run. */
const INTERNAL_SIGNATURES = [INIT_SIGNATURE, "__saved_model_train_op"];

export async function readSavedModel(
  path: string,
  model: SavedModel,
  tags: readonly string[] | undefined,
): Promise<ModelSource> {
  const meta = inFile(path, () => chooseGraph(model, tags));
  const graph = inFile(path, () => new ModelGraph(meta.graph_def!, true));
  await findPositions(path, meta);
  const signatures = new Map<string, Declaration>(
    meta.signature_def
      .filter(({ key }) => !INTERNAL_SIGNATURES.includes(key))
      .sort(byKey)
      .map(({ key, value }) => [
        key,
        {
          inputs: endpointsOf(value?.inputs, value?.defaults),
          outputs: endpointsOf(value?.outputs),
        },
      ]),
  );
  const { inputs = [], outputs = [] } = signatures.get(DEFAULT_SIGNATURE) ?? {};
  return {
    format: "SavedModel",
    path,
    graph,
    signatures,
    aliases: [...inputs, ...outputs],
    tags: tagsOf(meta),
    assets: await findAssets(path, meta),
    // A model without signatures is loaded for its variables.
    restore: (used) =>
      restoreVariables({ path, meta, graph }, used.length > 0 ? used : [...graph.nodes.values()]),
  };
}

/** They only improve messages, so a model whose debug file is missing or damaged still loads. */
async function findPositions(path: string, { graph_def }: MetaGraph): Promise<void> {
  const functions = graph_def?.library?.function ?? [];
  try {
    if (functions.length === 0) return;
    attachPositions(
      functions,
      await readFile(await resolveInside(path, `${DEBUG_FOLDER}/${DEBUG_FILE}`)),
    );
  } catch (error) {
    if (!(error instanceof TraceFnError)) throw error;
  }
}

function tagsOf({ meta_info_def }: MetaGraph): string[] {
  return meta_info_def?.tags ?? [];
}

function chooseGraph({ meta_graphs }: SavedModel, tags: readonly string[] | undefined): MetaGraph {
  const graphs = meta_graphs.filter(({ graph_def }) => graph_def);
  if (graphs.length === 0) throw invalid("the SavedModel has no graph.");
  if (tags === undefined && graphs.length === 1) return graphs[0];
  const wanted = new Set(tags ?? SERVING_TAGS);
  const chosen = graphs.find((meta) => {
    const own = new Set(tagsOf(meta));
    return own.size === wanted.size && [...own].every((tag) => wanted.has(tag));
  });
  if (chosen) return chosen;
  const choices = graphs.map((meta) => `[${quoteAll(tagsOf(meta))}]`).join(" or ");
  const reason = `no graph has the tags [${quoteAll([...wanted])}]. Pass tags: ${choices}.`;
  throw new TraceFnError("NOT_FOUND", reason);
}

/** A map's order in a file is by chance. */
function byKey(a: Entry<unknown>, b: Entry<unknown>): number {
  return a.key.localeCompare(b.key, "en", { numeric: true });
}

function endpointsOf(
  entries: readonly Entry<TensorInfo | null>[] = [],
  defaults: SignatureDef["defaults"] = [],
): Endpoint[] {
  const fallbacks = new Map(defaults.map(({ key, value }) => [key, value]));
  return entries.toSorted(byKey).map(({ key, value }) => ({
    key,
    tensor: value?.name ?? "",
    declared: typeOf(value),
    fallback: fallbacks.get(key),
  }));
}

/** The graph has the last word, so a type that tracefn cannot read is no error yet. */
function typeOf(info: TensorInfo | null): TensorType | undefined {
  try {
    const { dtype, tensor_shape } = info ?? { dtype: 0, tensor_shape: null };
    return { dtype: readDType(dtype), shape: tensor_shape && readShape(tensor_shape) };
  } catch (error) {
    if (error instanceof TraceFnError) return undefined;
    throw error;
  }
}

async function findAssets(path: string, meta: MetaGraph): Promise<Record<string, string>> {
  const collected = collectionOf(meta, "saved_model_assets")?.any_list?.value ?? [];
  const older = collected.flatMap(
    (any) => any.AssetFileDef ?? savedModelSchema.decode("Asset", any.value) ?? [],
  );
  const assets: [string, string][] = [];
  for (const { filename } of [...meta.asset_file_def, ...older]) {
    const name = staysInside(filename) ? `assets/${filename}` : filename;
    assets.push([filename, await resolveInside(path, name)]);
  }
  return Object.fromEntries(assets);
}
