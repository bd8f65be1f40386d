/** A concrete function as the bytes of a `FunctionDefLibrary`. */
import { describeValue, invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { Variable } from "../ops/state/variable.js";
import type { Graph } from "../tracing/graph.js";
import { writeDebugInfo } from "./debug-info.js";
import { freeze, mutableCaptures } from "./freeze.js";
import { legalFunctionName } from "./names.js";
import type { Draft, FunctionDef } from "./schema.js";
import { type AnyConcreteFunction, closureOf } from "./signature.js";
import { checkMessageSize } from "./tensor-proto.js";
import { encode } from "./wire.js";
import { writeFunction } from "./write-function.js";
import { LibraryWriter } from "./write-library.js";

/** The entry, and then each function that it reaches. */
function writeLibrary(entry: Graph, keepsPositions: boolean): Draft<FunctionDef>[] {
  const library = new LibraryWriter(keepsPositions);
  const first = writeFunction(entry, legalFunctionName(entry.name), library.nameOf);
  return [first, ...library.functions];
}

export interface ExportOptions {
  /** Whether the bytes hold each node's source position, and so file paths. The default is true. */
  debugInfo?: boolean;
}

/**
 * The bytes of a `FunctionDefLibrary` whose first function is `fn`. Captured tensors, and variables
 * that it only reads, become constants; `resourcesOf(fn)` become its last arguments.
 */
export const exportFunction = api(
  "exportFunction",
  "fn, { debugInfo }",
  (fn: AnyConcreteFunction, { debugInfo = true }: ExportOptions = {}): Uint8Array => {
    if (typeof debugInfo !== "boolean") {
      throw invalid(`debugInfo must be a boolean, not ${describeValue(debugInfo)}.`);
    }
    const functions = writeLibrary(freeze(closureOf(fn)), debugInfo);
    const debug_info = debugInfo ? writeDebugInfo(functions) : undefined;
    return checkMessageSize(encode("Library", { function: functions, debug_info }));
  },
);

/** The bytes of a `GraphDebugInfo` with the source position of each node of `exportFunction(fn)`. */
export const exportDebugInfo = api("exportDebugInfo", "fn", (fn: AnyConcreteFunction): Uint8Array =>
  writeDebugInfo(writeLibrary(freeze(closureOf(fn)), true)),
);

/** The variables that the export of `fn` takes as its last arguments, in that order. */
export const resourcesOf = api("resourcesOf", "fn", (fn: AnyConcreteFunction): Variable[] => {
  return mutableCaptures(closureOf(fn)).map(({ handle }) => Variable.ofHandle(handle));
});
