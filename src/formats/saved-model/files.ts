/** Where the parts of a SavedModel are. */
import { isFile, stat } from "../file-system/files.js";
import { join } from "../file-system/path.js";

export const GRAPH_FILE = "saved_model.pb";
/** TensorFlow reads the first that is there. */
export const GRAPH_FILES = [GRAPH_FILE, "saved_model.pbtxt"];
export const DEBUG_FOLDER = "debug";
/** A `GraphDebugInfo`, with the source positions of the functions' nodes. */
export const DEBUG_FILE = "saved_model_debug_info.pb";
export const VARIABLES_FOLDER = "variables";
/** Holds the model that a save is replacing, for the moment in which the folder has none. */
export const PREVIOUS_FOLDER = ".saved_model.previous";

export function variablesPrefix(folder: string): string {
  return join(folder, VARIABLES_FOLDER, "variables");
}

export async function graphFileIn(folder: string): Promise<string | undefined> {
  for (const name of GRAPH_FILES) if (await isFile(join(folder, name))) return join(folder, name);
  return undefined;
}

/** The graph that a save had moved aside when it was cut off, and that is still the model's. */
export async function displacedGraphIn(folder: string): Promise<string | undefined> {
  if (await graphFileIn(folder)) return undefined;
  // A web server may refuse to speak of a hidden folder.
  return graphFileIn(join(folder, PREVIOUS_FOLDER)).catch(() => undefined);
}

/** The prefix, relative to `folder`, of the variables that were last saved whole. */
export async function variablesNameIn(folder: string): Promise<string> {
  const displaced = `${PREVIOUS_FOLDER}/${VARIABLES_FOLDER}`;
  const isDisplaced = (await displacedGraphIn(folder)) && (await stat(join(folder, displaced)));
  return `${isDisplaced ? displaced : VARIABLES_FOLDER}/variables`;
}
