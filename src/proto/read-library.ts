/** Finds the functions in some bytes, or says what else the bytes seem to be. */
import { invalid } from "../abstract/errors.js";
import { attachPositions } from "./debug-info.js";
import type { FunctionDef } from "./schema.js";
import { decode, toText } from "./wire.js";

const NAME = /^[\w.][\w./>-]*$/;

/** With the source positions of their nodes. Undefined if the bytes are no library. */
export function functionsOfLibrary(bytes: Uint8Array): FunctionDef[] | undefined {
  const { function: functions = [], debug_info } = decode("Library", bytes) ?? {};
  if (functions.length === 0 || !functions.every((def) => def.signature?.name)) return undefined;
  if (debug_info?.length) attachPositions(functions, debug_info);
  return functions;
}

export function readLibrary(bytes: Uint8Array): FunctionDef[] {
  const functions = functionsOfLibrary(bytes);
  if (functions) return functions;
  const single = decode("Function", bytes);
  if (single && isWholeFunction(single)) return [single];
  throw invalid(
    `the bytes are no FunctionDefLibrary: ${describeBytes(bytes)}. Pass what exportFunction() ` +
      "gives, or a FunctionDefLibrary that TensorFlow serialized.",
  );
}

/** Protobuf does not say what a message is, but no other one names its outputs twice over. */
function isWholeFunction({ signature, ret, control_ret }: FunctionDef): boolean {
  if (!signature || !NAME.test(signature.name)) return false;
  const promised = [...signature.output_arg.map(({ name }) => name), ...signature.control_output];
  const given = new Set([...ret, ...control_ret].map(({ key }) => key));
  return promised.length > 0 && promised.every((name) => NAME.test(name) && given.has(name));
}

function describeBytes(bytes: Uint8Array): string {
  if (bytes.length === 0) return "they are empty";
  const nodes = decode("Graph", bytes)?.node ?? [];
  if (nodes.length > 0 && nodes.every(({ name, op }) => NAME.test(name) && NAME.test(op))) {
    return "they look like a GraphDef";
  }
  const model = decode("SavedModelOutline", bytes);
  if (model?.schema_version === 1 && model.meta_graphs.length > 0) {
    return "they look like a SavedModel";
  }
  if (/^\ufeff?[\t\n\r -~]+$/.test(toText(bytes.subarray(0, 256)))) {
    return "they look like text, such as a .pbtxt file, JSON or base64";
  }
  return `these ${bytes.length} bytes are cut short, damaged or of another format`;
}
