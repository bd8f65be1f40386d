/** Messages to and from bytes. protobufjs loads on first use, so that importing tracefn is quick. */
import { createRequire } from "node:module";
import type * as Protobuf from "protobufjs";
import { describeValue, invalid } from "../abstract/errors.js";
import { type Draft, type Int64, type Messages, SCHEMA } from "./schema.js";

export const load: (name: string) => unknown = createRequire(import.meta.url);

let root: Protobuf.Root | undefined;

function typeOf(name: keyof Messages): Protobuf.Type {
  root ??= (load("protobufjs") as typeof Protobuf).parse(SCHEMA, { keepCase: true }).root;
  return root.lookupType(name);
}

export function encode<Name extends keyof Messages>(
  name: Name,
  message: Draft<Messages[Name]>,
): Uint8Array {
  // The writer's buffer may be a slice of a shared pool.
  return new Uint8Array(typeOf(name).encode(message).finish());
}

/** Undefined if the bytes are not such a message. Its byte fields are views of `bytes`. */
export function decode<Name extends keyof Messages>(
  name: Name,
  bytes: Uint8Array,
): Messages[Name] | undefined {
  const type = typeOf(name);
  try {
    return type.decode(bytes) as unknown as Messages[Name];
  } catch {
    return undefined;
  }
}

export type Bytes = Uint8Array | ArrayBuffer;

/** Checks by tag, since bytes may come from another realm, such as a test runner's. */
export function toBytes(value: Bytes): Uint8Array {
  if (ArrayBuffer.isView(value)) {
    return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  }
  if (value?.[Symbol.toStringTag] === "ArrayBuffer") return new Uint8Array(value);
  const remedy = typeof value === "string" ? " Read the file, without an encoding." : "";
  throw invalid(`the bytes must be a Uint8Array, but are ${describeValue(value)}.${remedy}`);
}

/** Signed; storing it in an unsigned array restores a uint64. */
export function toBigInt(value: Int64): bigint {
  if (typeof value === "number") return BigInt(value);
  return (BigInt(value.high | 0) << 32n) | BigInt(value.low >>> 0);
}

const [utf8Encoder, utf8Decoder] = [
  new TextEncoder(),
  new TextDecoder("utf-8", { ignoreBOM: true }),
];

export function fromText(text: string): Uint8Array {
  return utf8Encoder.encode(text);
}

export function toText(bytes: Uint8Array): string {
  return utf8Decoder.decode(bytes);
}
