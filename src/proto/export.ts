/** A concrete function as the bytes of a `FunctionDefLibrary`. */
import type * as Crypto from "node:crypto";
import { describeValue, invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { Variable } from "../ops/state/variable.js";
import { Closure, type ConcreteFunction } from "../tracing/concrete-function.js";
import type { Graph } from "../tracing/graph.js";
import { writeDebugInfo } from "./debug-info.js";
import { freeze, mutableCaptures } from "./freeze.js";
import { legalFunctionName } from "./names.js";
import type { Draft, FunctionDef } from "./schema.js";
import { MAX_BYTES } from "./tensor-proto.js";
import { encode, fromText, load } from "./wire.js";
import { writeFunction } from "./write-function.js";

const HASH_DIGITS = 16;
const HASH_SUFFIX = new RegExp(`_[0-9a-f]{${HASH_DIGITS}}$`);

function hashOf(bytes: Uint8Array): string {
  const { createHash } = load("node:crypto") as typeof Crypto;
  return createHash("sha256").update(bytes).digest("hex").slice(0, HASH_DIGITS);
}

function positionsOf({ node_def = [] }: Draft<FunctionDef>): string {
  return node_def.map(({ position }) => position).join("\n");
}

/** The entry, and then each function that it reaches, once, under a name that its content decides. */
function writeLibrary(entry: Graph, keepsPositions: boolean): Draft<FunctionDef>[] {
  const names = new Map<Graph, string>();
  const nested = new Map<string, Draft<FunctionDef>>();
  const nameOf = (graph: Graph): string => {
    if (!names.has(graph)) {
      const base = legalFunctionName(graph.name.replace(HASH_SUFFIX, ""));
      const def = writeFunction(graph, base, nameOf);
      let name = `${base}_${hashOf(encode("Function", def))}`;
      // Equal functions from different lines stay apart, so that an error shows the right one.
      while (keepsPositions && positionsOf(nested.get(name) ?? def) !== positionsOf(def)) {
        name = `${base}_${hashOf(fromText(name))}`;
      }
      names.set(graph, name);
      nested.set(name, { ...def, signature: { ...def.signature, name } });
    }
    return names.get(graph)!;
  };
  return [writeFunction(entry, legalFunctionName(entry.name), nameOf), ...nested.values()];
}

type AnyConcreteFunction = ConcreteFunction<never, unknown>;

function closureOf(fn: AnyConcreteFunction): Closure {
  if (fn?.closure instanceof Closure) return fn.closure;
  if (typeof fn === "function" && "concrete" in fn) {
    throw invalid(
      "a traced function has a graph for each kind of arguments. Choose one with " +
        "its concrete(), as in fn.concrete(tf.spec([null, 784])).",
    );
  }
  throw invalid(
    `expected a concrete function, but got ${describeValue(fn)}. ` +
      "Make one with trace(fn).concrete(tf.spec(…)).",
  );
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
    const bytes = encode("Library", { function: functions, debug_info });
    if (bytes.length <= MAX_BYTES) return bytes;
    throw invalid(
      `the library takes ${bytes.length} bytes, but protobuf allows less than 2 GiB. ` +
        "Pass the largest tensors as arguments.",
    );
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
