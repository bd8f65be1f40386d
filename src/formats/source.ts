/** What the reader of each format hands on to become a model. */
import { TraceFnError } from "../abstract/errors.js";
import type { Variable } from "../ops/state/variable.js";
import type { NodeDef } from "../proto/schema.js";
import { showPath } from "./file-system/errors.js";
import type { Endpoint } from "./graph/endpoints.js";
import type { ModelGraph } from "./graph/model-graph.js";
import type { ModelFormat } from "./model.js";

export const DEFAULT_SIGNATURE = "serving_default";

/** What is left out follows from the graph. */
export interface Declaration {
  readonly inputs?: readonly Endpoint[];
  readonly outputs?: readonly Endpoint[];
}

export interface ModelSource {
  readonly format: ModelFormat;
  /** The file that holds the graph. */
  readonly path: string;
  readonly graph: ModelGraph;
  readonly signatures: ReadonlyMap<string, Declaration>;
  /** Other names by which a user may ask for tensors. */
  readonly aliases?: readonly Endpoint[];
  readonly tags?: readonly string[];
  readonly assets?: Readonly<Record<string, string>>;
  /** Gives the graph the variables among `used`, and lists them. */
  restore?(used: readonly NodeDef[]): Promise<Variable[]>;
}

/** The error, with the file and what else led to it before its reason. */
export function errorIn(path: string, error: TraceFnError, place = ""): TraceFnError {
  const { code, op, reason, location, cause } = error;
  const text = `${showPath(path)}: ${place}${op ? `${op}: ` : ""}${reason}`;
  return new TraceFnError(code, text, { location, cause });
}

export function inFile<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw error instanceof TraceFnError ? errorIn(path, error) : error;
  }
}
