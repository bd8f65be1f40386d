/** Protobuf messages from their text format and from JSON. */
import type * as Protobuf from "protobufjs";
import type * as TextFormat from "protobufjs/ext/textformat.js";
import { invalid } from "../../abstract/errors.js";
import { isPlainObject } from "../../abstract/nest.js";
import { inert } from "../../proto/names.js";
import type { GraphDef } from "../../proto/schema.js";
import { load, type Schema } from "../../proto/wire.js";

/** The parser holds a string as an array of numbers, and far longer ones would end the process. */
const MAX_TEXT_BYTES = 2 ** 28;
const MAX_LINE_LENGTH = 2 ** 26;
const SNIFFED_BYTES = 2 ** 12;
const MAX_COMPLAINT_LENGTH = 200;
/** Python writes the content of an `Any` under its type's URL. The schema has that as a field. */
const EXPANDED_ANY = /^[ \t]*\[type\.googleapis\.com\/(?:\w+\.)*(\w+)\]/gm;
const OP_NAME = /^[\w.>-]+$/;

/** Protobuf does not say what a message is, so other bytes may decode as a graph of nonsense. */
export function isGraphDef(graph: GraphDef | null | undefined): graph is GraphDef {
  return graph?.node.some(({ name, op }) => name !== "" && OP_NAME.test(op)) ?? false;
}

/** Undefined for binary data. Every binary graph has a control character in its first node. */
export function textOf(bytes: Uint8Array): string | undefined {
  const mark = Buffer.from(bytes.subarray(0, 2)).toString("hex");
  const decoder = new TextDecoder({ fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8");
  if (/[^\P{Cc}\t\n\r]/u.test(decoder.decode(bytes.subarray(0, SNIFFED_BYTES)))) return undefined;
  if (bytes.length <= MAX_TEXT_BYTES) return decoder.decode(bytes);
  throw invalid(`a model as text may have ${MAX_TEXT_BYTES / 2 ** 20} MiB. Write it as binary.`);
}

export function complaintOf(error: unknown): string {
  return inert((error as Error).message.slice(0, MAX_COMPLAINT_LENGTH));
}

export function parseText<Types, Name extends keyof Types & string>(
  schema: Schema<Types>,
  name: Name,
  text: string,
): Types[Name] {
  for (let at = 0; at + MAX_LINE_LENGTH < text.length;) {
    const next = text.lastIndexOf("\n", at + MAX_LINE_LENGTH) + 1;
    if (next <= at) throw invalid("a line is too long for a model as text. Write it as binary.");
    at = next;
  }
  const type = schema.typeOf(name);
  passOverUnknownFields(type);
  const { fromText } = load("protobufjs/ext/textformat.js") as typeof TextFormat;
  try {
    // Its inner messages are plain objects, which lack the defaults.
    return type.fromObject({ ...fromText(type, text.replace(EXPANDED_ANY, "$1")) }) as Types[Name];
  } catch (error) {
    throw invalid(`the text is truncated, or no protobuf text of a model: ${complaintOf(error)}.`);
  }
}

/** The schema has only the fields that tracefn reads, and the parser skips only reserved ones. */
function passOverUnknownFields(type: Protobuf.Type): void {
  if (Object.hasOwn(type, "isReservedName")) return;
  type.isReservedName = () => true;
  for (const field of type.fieldsArray) {
    const inner = messageTypeOf(field);
    if (inner) passOverUnknownFields(inner);
  }
}

function messageTypeOf(field: Protobuf.Field): Protobuf.Type | undefined {
  const { resolvedType } = field.resolve() as Protobuf.Field;
  return resolvedType && "fields" in resolvedType ? resolvedType : undefined;
}

/** `revise` may replace the value of any field that is no message. */
export function parseJson<Types, Name extends keyof Types & string>(
  schema: Schema<Types>,
  name: Name,
  json: unknown,
  revise: (value: unknown, fieldType: string) => unknown = (value) => value,
): Types[Name] {
  /** JSON has camelCase names, and objects where the schema has lists of entries. */
  const respell = (type: Protobuf.Type, value: unknown): unknown => {
    if (!isPlainObject(value)) return value;
    const fields = Object.entries(value).flatMap(([key, given]) => {
      const name = key.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
      if (!Object.hasOwn(type.fields, name) || given === null) return [];
      const field = type.fields[name];
      const inner = messageTypeOf(field);
      const convert = (item: unknown): unknown => {
        if (inner) return respell(inner, item);
        const isBytes = field.type === "bytes" && Array.isArray(item);
        return isBytes ? Uint8Array.from(item) : revise(item, field.type);
      };
      const items = isPlainObject(given)
        ? Object.entries(given).map(([key, value]) => ({ key, value }))
        : given;
      return [[name, field.repeated && Array.isArray(items) ? items.map(convert) : convert(given)]];
    });
    return Object.fromEntries(fields);
  };
  const type = schema.typeOf(name);
  try {
    return type.fromObject(respell(type, json) as object) as Types[Name];
  } catch (error) {
    throw invalid(`the JSON is not that of a ${name}: ${complaintOf(error)}.`);
  }
}
