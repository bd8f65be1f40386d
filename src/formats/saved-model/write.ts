/** Puts a SavedModel into a folder, so that whenever it is cut off a whole one is there. */
import { quoteAll } from "../../proto/names.js";
import type { KeyedClosure } from "../../proto/signature.js";
import { SHARD_SUFFIX } from "../bundle/schema.js";
import { replaceBundle, writeBundle } from "../bundle/writer.js";
import { fileError, systemError } from "../file-system/errors.js";
import * as files from "../file-system/files.js";
import { join } from "../file-system/path.js";
import { isDraftOf, withDraft } from "../file-system/replace.js";
import type { Snapshot } from "../snapshot.js";
import {
  DEBUG_FILE,
  DEBUG_FOLDER,
  GRAPH_FILE,
  GRAPH_FILES,
  graphFileIn,
  PREVIOUS_FOLDER,
  VARIABLES_FOLDER,
  variablesPrefix,
} from "./files.js";
import { encodeSavedModel } from "./write-meta-graph.js";

/** What TensorFlow writes about a model, and would be wrong about the next. */
const DERIVED_FILES = ["fingerprint.pb", "keras_metadata.pb"];

async function moveIfThere(name: string, from: string, to: string): Promise<void> {
  if (await files.stat(join(from, name))) await files.rename(join(from, name), join(to, name));
}

/** Brings back the model that a save had moved aside, unless the new one got into place. */
async function settle(folder: string): Promise<void> {
  const previous = join(folder, PREVIOUS_FOLDER);
  if (!(await files.stat(previous))) return;
  if (!(await graphFileIn(folder))) {
    const hasOld = await graphFileIn(previous);
    if (!hasOld || (await files.stat(join(previous, VARIABLES_FOLDER)))) {
      await files.remove(join(folder, VARIABLES_FOLDER));
    }
    for (const name of [VARIABLES_FOLDER, ...GRAPH_FILES]) {
      await moveIfThere(name, previous, folder);
    }
  }
  await files.remove(previous);
}

/** Of all in the folder only the graph and the variables go, and those only if they are a model's. */
async function refuseStrangers(folder: string): Promise<void> {
  for (const path of GRAPH_FILES.map((name) => join(folder, name))) {
    if ((await files.stat(path))?.isDirectory) throw systemError("EISDIR", path);
  }
  const path = join(folder, VARIABLES_FOLDER);
  const status = await files.stat(path);
  if (status === undefined) return;
  if (!status.isDirectory) throw systemError("EEXIST", path);
  const isModel = (await graphFileIn(folder)) !== undefined;
  const isOwn = (name: string): boolean =>
    ["variables.index", ".DS_Store"].includes(name) ||
    name.replace(SHARD_SUFFIX, ".") === "variables." ||
    isDraftOf(variablesPrefix(folder), name);
  const strangers = (await files.list(path)).filter((name) => !isModel || !isOwn(name));
  if (strangers.length === 0) return;
  const problem = `it holds ${quoteAll(strangers)}, which is no part of a SavedModel.`;
  throw fileError("ALREADY_EXISTS", path, `${problem} Move that, or save to another folder.`);
}

async function hasGraph(folder: string, graph: Uint8Array): Promise<boolean> {
  const path = join(folder, GRAPH_FILE);
  if ((await files.stat(path))?.size !== graph.length) return false;
  return Buffer.compare(await files.read(path, 0, graph.length), graph) === 0;
}

/** No graph is in the folder while the variables change, so no reader pairs it with the wrong ones. */
async function swap(folder: string, draft: string): Promise<void> {
  const previous = join(folder, PREVIOUS_FOLDER);
  await files.makeDirectory(previous);
  try {
    for (const name of [...GRAPH_FILES.toReversed(), VARIABLES_FOLDER]) {
      await moveIfThere(name, folder, previous);
    }
    for (const name of [VARIABLES_FOLDER, GRAPH_FILE]) await moveIfThere(name, draft, folder);
    for (const name of DERIVED_FILES) await files.remove(join(folder, name));
  } finally {
    // If this fails too, `load` still finds the model, and the next save settles it.
    await settle(folder).catch(() => {});
  }
}

async function addDebugInfo(folder: string, draft: string, bytes: Uint8Array): Promise<void> {
  await files.write(join(draft, DEBUG_FILE), bytes);
  await files.makeDirectory(join(folder, DEBUG_FOLDER));
  await files.rename(join(draft, DEBUG_FILE), join(folder, DEBUG_FOLDER, DEBUG_FILE));
}

export async function writeSavedModel(
  folder: string,
  signatures: ReadonlyMap<string, KeyedClosure>,
  values: Snapshot,
): Promise<void> {
  const { graph, debugInfo, content } = encodeSavedModel(signatures, values);
  return withDraft(join(folder, GRAPH_FILE), async (draft) => {
    await settle(folder);
    await refuseStrangers(folder);
    if (await hasGraph(folder, graph)) {
      await replaceBundle(variablesPrefix(folder), content);
    } else {
      await files.makeDirectory(join(draft, VARIABLES_FOLDER));
      await writeBundle(variablesPrefix(draft), content);
      await files.write(join(draft, GRAPH_FILE), graph);
      await swap(folder, draft);
    }
    // The model is whole without it, and a save that fails must have left the old one.
    await addDebugInfo(folder, draft, debugInfo).catch(() => {});
  });
}
