/** Messages to and from bytes. protobufjs loads on first use, so that importing tracefn is quick. */
import { createRequire } from "node:module";
import type * as Protobuf from "protobufjs";
import { describeValue, invalid } from "../abstract/errors.js";
import { type Draft, type Int64, type Messages, SCHEMA } from "./schema.js";

export const load: (name: string) => unknown = createRequire(import.meta.url);

/** The messages of one .proto text, by the names that `Types` gives them. */
export class Schema<Types> {
  #root: Protobuf.Root | undefined;

  constructor(private readonly text: string) {}

  typeOf(name: keyof Types & string): Protobuf.Type {
    this.#root ??= (load("protobufjs") as typeof Protobuf).parse(this.text, {
      keepCase: true,
    }).root;
    return this.#root.lookupType(name);
  }

  encode<Name extends keyof Types & string>(name: Name, message: Draft<Types[Name]>): Uint8Array {
    const writer = this.typeOf(name).encode(message as object);
    // The writer's buffer may be a slice of a shared pool.
    return new Uint8Array(writer.finish());
  }

  /** Undefined if the bytes are not such a message. Its byte fields are views of `bytes`. */
  decode<Name extends keyof Types & string>(
    name: Name,
    bytes: Uint8Array,
  ): Types[Name] | undefined {
    const type = this.typeOf(name);
    try {
      return type.decode(bytes) as Types[Name];
    } catch {
      return undefined;
    }
  }
}

export const graphSchema = new Schema<Messages>(SCHEMA);
export const encode = graphSchema.encode.bind(graphSchema);
export const decode = graphSchema.decode.bind(graphSchema);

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
