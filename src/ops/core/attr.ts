/** The attributes that an op record declares. */
import { AbstractFunction, type Attrs, type AttrValue } from "../../abstract/attrs.js";
import { ALL_DTYPES, type DType } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { idOf } from "../../abstract/identity.js";
import type { PartialShape } from "../../abstract/shape.js";

export type AttrKind = "bool" | "int" | "float" | "string" | "type" | "shape" | "tensor" | "func";

export interface AttrDeclaration<T extends AttrValue = AttrValue> {
  readonly kind: AttrKind;
  readonly isList: boolean;
  /** Undefined when the attribute is required. */
  readonly defaultValue: T | undefined;
  /** What a value must be, for messages. */
  readonly expected: string;
  accepts(value: unknown): boolean;
}

export type AttrSchema = Readonly<Record<string, AttrDeclaration>>;

export type AttrsOf<S extends AttrSchema> = {
  readonly [Name in keyof S]: S[Name] extends AttrDeclaration<infer T> ? T : never;
};

type Declare<T extends AttrValue> = (defaultValue?: T) => AttrDeclaration<T>;

function single<T extends AttrValue>(
  kind: AttrKind,
  expected: string,
  accepts: (value: unknown) => boolean,
): Declare<T> {
  return (defaultValue) => ({ kind, isList: false, defaultValue, expected, accepts });
}

function listOf<T extends AttrValue>(item: AttrDeclaration): Declare<T> {
  return (defaultValue) => ({
    kind: item.kind,
    isList: true,
    defaultValue,
    expected: `a list, each item ${item.expected}`,
    accepts: (value) => Array.isArray(value) && value.every(item.accepts),
  });
}

function choice<T extends string>(kind: AttrKind, choices: readonly T[]): Declare<T> {
  const expected = `one of ${choices.map((name) => `"${name}"`).join(", ")}`;
  return single(kind, expected, (value) => choices.includes(value as T));
}

function isShape(value: unknown): boolean {
  const isDim = (dim: unknown): boolean =>
    dim === null || (Number.isInteger(dim) && Number(dim) >= 0);
  return value === null || (Array.isArray(value) && value.every(isDim));
}

const int = single<number>("int", "an integer", Number.isInteger);
const float = single<number>("float", "a number", (value) => typeof value === "number");
const string = single<string>("string", "a string", (value) => typeof value === "string");
const shape = single<PartialShape>("shape", "a shape", isShape);
const func = single<AbstractFunction>("func", "a graph", (f) => f instanceof AbstractFunction);

/** Each takes the default value, without which the attribute is required. */
export const attr = {
  bool: single<boolean>("bool", "a boolean", (value) => typeof value === "boolean"),
  int,
  /** Rounded to float32, as a FunctionDef stores it. */
  float,
  string,
  shape,
  tensor: single<EagerTensor>("tensor", "a tensor", (value) => value instanceof EagerTensor),
  func,
  ints: listOf<readonly number[]>(int()),
  floats: listOf<readonly number[]>(float()),
  strings: listOf<readonly string[]>(string()),
  types: listOf<readonly DType[]>(choice("type", ALL_DTYPES)()),
  shapes: listOf<readonly PartialShape[]>(shape()),
  funcs: listOf<readonly AbstractFunction[]>(func()),
  oneOf<const T extends string>(
    choices: readonly T[],
    defaultValue?: NoInfer<T>,
  ): AttrDeclaration<T> {
    return choice("string", choices)(defaultValue);
  },
  type<T extends DType>(choices: readonly T[], defaultValue?: NoInfer<T>): AttrDeclaration<T> {
    return choice("type", choices)(defaultValue);
  },
};

/** What `completeAttrs` gives for every op that has none. */
export const NO_ATTRS: Attrs = Object.freeze({});

/** Checks `given` and fills in the defaults, in the order of the schema. */
export function completeAttrs(schema: AttrSchema, given: Attrs): Attrs {
  for (const name in given) {
    if (!Object.hasOwn(schema, name)) throw invalid(`there is no attribute "${name}".`);
  }
  let attrs: Record<string, AttrValue> | undefined;
  for (const name in schema) {
    attrs ??= {};
    const { kind, defaultValue, expected, accepts } = schema[name];
    const value = given[name] === undefined ? defaultValue : given[name];
    if (value === undefined || !accepts(value)) {
      throw invalid(`the attribute "${name}" must be ${expected}, but is ${describeValue(value)}.`);
    }
    // A graph keeps its attributes, so it must not share an array with the caller.
    if (Array.isArray(value)) attrs[name] = [...value];
    else attrs[name] = kind === "float" ? Math.fround(value as number) : value;
  }
  return attrs ?? NO_ATTRS;
}

/** Text that is equal for equal attributes. Tensors and graphs count by identity. */
export function attrsKey(attrs: Attrs): string {
  let key = "";
  for (const name in attrs) key += `${name}=${valueKey(attrs[name])};`;
  return key;
}

function valueKey(value: AttrValue | undefined): string {
  if (Array.isArray(value)) return `[${value.map(valueKey).join()}]`;
  if (typeof value === "object" && value !== null) return `#${idOf(value)}`;
  if (typeof value === "string") return `${value.length}"${value}`;
  return Object.is(value, -0) ? "-0" : String(value);
}
