/** Attributes to and from `AttrValue`. */
import type { AttrValue } from "../abstract/attrs.js";
import type { DType } from "../abstract/dtype.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { invalid } from "../abstract/errors.js";
import type { PartialShape } from "../abstract/shape.js";
import type { AttrKind } from "../ops/core/attr.js";
import { quote } from "./names.js";
import type { AttrEntries, AttrItems, AttrProto, Draft } from "./schema.js";
import { readTensor, writeTensor } from "./tensor-proto.js";
import { readDType, readShape, writeDType, writeShape } from "./type-proto.js";
import { fromText, toBigInt, toText } from "./wire.js";

/** The value of each kind of attribute. On the wire a function is its name. */
interface Values {
  bool: boolean;
  int: number;
  float: number;
  string: string;
  type: DType;
  shape: PartialShape;
  tensor: EagerTensor;
  func: string;
}

interface Codec<Value> {
  readonly field: keyof AttrItems;
  read(item: unknown): Value;
  write(value: Value): unknown;
}

function codec<Field extends keyof AttrItems, Value>(
  field: Field,
  read: (item: AttrItems[Field]) => Value,
  write: (value: Value) => Draft<AttrItems[Field]>,
): Codec<Value> {
  return { field, read, write };
}

const CODECS: { readonly [Kind in AttrKind]: Codec<Values[Kind]> } = {
  bool: codec("b", Boolean, Boolean),
  int: codec("i", (item) => Number(toBigInt(item)), Number),
  float: codec("f", Number, Number),
  string: codec("s", toText, fromText),
  type: codec("type", readDType, writeDType),
  shape: codec("shape", readShape, writeShape),
  tensor: codec("tensor", readTensor, writeTensor),
  func: codec(
    "func",
    ({ name }) => name,
    (name) => ({ name }),
  ),
};

export interface AttrForm {
  readonly kind: AttrKind;
  readonly isList: boolean;
}

export function writeAttr({ kind, isList }: AttrForm, value: AttrValue): Draft<AttrProto> {
  const { field, write } = CODECS[kind] as Codec<unknown>;
  if (!isList) return { [field]: write(value) };
  return { list: { [field]: (value as unknown[]).map((item) => write(item)) } };
}

/** The attributes of a node, a function or an argument. Each getter gives undefined for none. */
export class AttrReader {
  readonly #attrs: ReadonlyMap<string, AttrProto | null>;

  constructor(entries: AttrEntries) {
    this.#attrs = new Map(entries.map(({ key, value }) => [key, value]));
  }

  one<Kind extends AttrKind>(name: string, kind: Kind): Values[Kind] | undefined {
    const proto = this.#attrs.get(name);
    if (proto === undefined) return undefined;
    const { field, read } = CODECS[kind];
    if (proto?.value !== field) throw invalid(`the attribute ${quote(name)} holds no ${kind}.`);
    return read(proto[field]);
  }

  list<Kind extends AttrKind>(name: string, kind: Kind): Values[Kind][] | undefined {
    const proto = this.#attrs.get(name);
    if (proto === undefined) return undefined;
    // Old writers leave an empty list out altogether.
    if (proto?.value === undefined) return [];
    const { field, read } = CODECS[kind];
    const isOtherKind = (other: Codec<unknown>): boolean =>
      other.field !== field && proto.list[other.field].length > 0;
    if (proto.value !== "list" || Object.values(CODECS).some(isOtherKind)) {
      throw invalid(`the attribute ${quote(name)} holds no list of ${kind}s.`);
    }
    return proto.list[field].map((item) => read(item));
  }

  get(name: string, { kind, isList }: AttrForm): AttrValue | undefined {
    return isList ? this.list(name, kind) : this.one(name, kind);
  }
}
