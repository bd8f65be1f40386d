/** The JavaScript values that a trace does not know: symbolic primitives, and unions. */
import type { DType } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import type { Element } from "../../abstract/elements.js";
import { describeValue } from "../../abstract/errors.js";
import { INSPECT } from "../../abstract/format.js";
import { isPlainObject, Wrapper } from "../../abstract/nest.js";
import { StandIn } from "../../abstract/stand-in.js";
import { Tensor } from "../../abstract/tensor.js";
import { encodeAs, toTensor } from "../../ops/core/call.js";
import { booleanEdges, DeferredElement } from "../../tracing/conversion.js";
import { SymbolicTensor } from "../../tracing/symbolic-tensor.js";
import { mention } from "./failures.js";
import { fresh, isObject, refuse, state } from "./state.js";

export type Kind = "number" | "boolean" | "bigint";

export const DTYPES = { number: "float64", boolean: "bool", bigint: "int64" } as const;

/** The options of a union that remain where a boolean is true, and where it is false. */
export interface Fact {
  readonly tag: Tensor;
  readonly ifTrue: readonly number[];
  readonly ifFalse: readonly number[];
}

/** A number, boolean or bigint, as a scalar tensor that carries no gradient. */
export class Symbolic extends DeferredElement {
  constructor(
    readonly wrapped: Tensor,
    readonly fact?: Fact,
  ) {
    super();
    if (wrapped instanceof SymbolicTensor) booleanEdges.add(wrapped.edge);
  }

  get kind(): Kind {
    const { dtype } = this.wrapped;
    return dtype === "bool" ? "boolean" : dtype === "int64" ? "bigint" : "number";
  }

  /** A call's result is a real value, unless another trace made the call. */
  rewrap(value: Tensor): Wrapper<Tensor> {
    if (value instanceof EagerTensor) return value.item() as unknown as Wrapper<Tensor>;
    return forCaller(new Symbolic(value), value);
  }

  toTensor(dtype: DType): Tensor {
    return encodeAs(this.wrapped, dtype);
  }

  [Symbol.toPrimitive](): string {
    return (
      mention(this.wrapped) ??
      refuse(
        `${describe(this)} has no value while tracing, so it cannot go into a string, an index or ` +
          "unconverted code. Show it with tf.print(), pass it to an op, or return it.",
      )
    );
  }

  [INSPECT](): string {
    return `[${describe(this)}]`;
  }
}

/** A traced function gives its results to whoever called it, which may be unconverted code. */
function forCaller<T>(value: T, tensor: unknown): T {
  const { caller } = state;
  if (typeof caller === "string" || !(tensor instanceof StandIn) || !tensor.context.isOpen)
    return value;
  return refuseForeign(value, caller.foreign);
}

export function refuseForeign(value: unknown, callee: string): never {
  return refuse(
    `${describe(value)} has no value while tracing, and ${callee} is unconverted code that would ` +
      "misread it. Compute this with operators, Math or ops, show it with tf.print(), or return it.",
  );
}

type UnionParts = [tag: Tensor, options: [number, unknown][]];

/** One of several values of different kinds. Its int32 `tag` is the key of the option that it is. */
export class Union extends Wrapper<UnionParts> {
  constructor(
    readonly tag: Tensor,
    readonly options: ReadonlyMap<number, unknown>,
  ) {
    super();
  }

  get wrapped(): UnionParts {
    return [this.tag, [...this.options]];
  }

  rewrap([tag, entries]: UnionParts): Wrapper<UnionParts> {
    const options = new Map(entries);
    if (tag instanceof EagerTensor) return options.get(tag.item()) as this;
    return forCaller(new Union(tag, options), tag);
  }

  /** What it is, given that its tag is one of `keys`. */
  only(keys: readonly number[]): unknown {
    const options = [...this.options].filter(([key]) => keys.includes(key));
    if (options.length === this.options.size || options.length === 0) return this;
    return options.length === 1 ? options[0][1] : new Union(this.tag, new Map(options));
  }

  [Symbol.toPrimitive](): never {
    return refuseUnion(this);
  }
}

/** `value` without the options that the conditions around this code rule out. */
export function narrowed(value: unknown): unknown {
  if (!(value instanceof Union)) return value;
  const keys = state.trace?.narrowings.get(value.tag);
  return keys ? value.only(keys) : value;
}

export function optionsOf(value: unknown): unknown[] {
  return value instanceof Union ? [...value.options.values()] : [value];
}

export function refuseUnion(union: Union): never {
  const remedy = optionsOf(union).some((option) => option == null)
    ? "It is set in one branch only, or in a loop that may not run. Give it a value on every path."
    : "Use it inside the branches, or give it one type on every path.";
  return refuse(`depending on a tensor, this value is ${describe(union)}. ${remedy}`);
}

export function describe(value: unknown): string {
  if (value instanceof Union) return optionsOf(value).map(describe).join(" or ");
  if (value instanceof Symbolic) return `a symbolic ${value.kind}`;
  return value instanceof Tensor ? `a ${value.dtype} tensor` : describeValue(value);
}

/** A size from `dim()` is a number in eager code, so it is one here. */
export function isSize(value: unknown): value is Tensor {
  return value instanceof StandIn && value.isWeak;
}

export function isSymbolic(value: unknown): value is Symbolic | Union {
  return value instanceof Symbolic || value instanceof Union;
}

export function isUndecided(value: unknown): boolean {
  return isSymbolic(value) || isSize(value);
}

/** What `typeof` gives for anything but a union. */
export function kindOf(value: unknown): string {
  if (value instanceof Symbolic) return value.kind;
  return isSize(value) ? "number" : typeof value;
}

export function isKind(kind: string): kind is Kind {
  return Object.hasOwn(DTYPES, kind);
}

/** The tensor of a number, boolean or bigint, symbolic or not, in its kind's dtype. */
export function tensorOf(value: unknown): Tensor {
  if (value instanceof Symbolic) return value.wrapped;
  if (isSize(value)) return value.cast("float64");
  if (typeof value === "bigint" && value !== BigInt.asIntN(64, value)) {
    refuse(`${value}n does not fit the 64 bits of a symbolic bigint. Use a smaller one.`);
  }
  return toTensor(value as Element, DTYPES[typeof value as Kind]);
}

export function isStructure(value: unknown): value is Record<string, unknown> {
  return Array.isArray(value) || isPlainObject(value);
}

/** The values that an object holds, as far as they can be seen without running its code. */
export function membersOf(object: object): unknown[] {
  if (object instanceof Tensor || ArrayBuffer.isView(object) || typeof object === "function")
    return [];
  if (object instanceof Wrapper) return [object.wrapped];
  if (object instanceof Map || object instanceof Set) return [...object.values()];
  if (Array.isArray(object)) return object;
  return Object.values(Object.getOwnPropertyDescriptors(object)).map(({ value }) => value);
}

/** The first value that `matches`, in `value` or in the objects that it `enters`. */
export function findIn(
  value: unknown,
  matches: (value: unknown) => boolean,
  enters: (object: object) => boolean = () => true,
): unknown {
  const seen = new Set([value]);
  for (const item of seen) {
    if (matches(item)) return item;
    if (!isObject(item) || !enters(item)) continue;
    for (const member of membersOf(item)) if (isObject(member)) seen.add(member);
  }
  return undefined;
}

/** Visits `value`, and the objects in those that it `enters`. */
export function forEachIn(
  value: unknown,
  visit: (value: unknown) => unknown,
  enters: (object: object) => boolean,
): void {
  findIn(value, (part) => (visit(part), false), enters);
}

/** Notes that the library, which copies the structures that it is given, just made this one. */
export function freshStructure<T>(value: T): T {
  forEachIn(value, (item) => isStructure(item) && fresh(item), isStructure);
  return value;
}
