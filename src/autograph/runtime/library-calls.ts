/** The library takes a symbolic value as a tensor that, like a number, has no dtype of its own. */
import { MutableTensor } from "../../abstract/context.js";
import type { DType } from "../../abstract/dtype.js";
import { TraceFnError } from "../../abstract/errors.js";
import { isPlainObject } from "../../abstract/nest.js";
import { StandIn } from "../../abstract/stand-in.js";
import { spec } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { encodeAs } from "../../ops/core/call.js";
import * as ops from "../../ops/functions.js";
import { asScalar } from "../../tracing/control/arguments.js";
import { whileLoop } from "../../tracing/control/index.js";
import { fromUnsigned } from "./bigints.js";
import { overDefined } from "./branch.js";
import { callerFor, nameOf } from "./callees.js";
import { guardContents, objectsIn, symbolicIn } from "./contents.js";
import { isWhole } from "./numbers.js";
import { fresh, Refusal, refuse, state, within } from "./state.js";
import * as symbolic from "./symbolic.js";
import { isStructure, Symbolic, Union } from "./symbolic.js";

/** The value that a tensor was made for, in case the library hands it back. */
const sources = new WeakMap<object, Symbolic>();

/** Any weak tensor that reaches the user's code counts as a number, so only an `isOperand` is more. */
function asTensor(value: Symbolic, isOperand = false): Tensor {
  const tensor = ops.identity(value.wrapped);
  tensor.isWeak = isOperand || value.kind === "number";
  sources.set(tensor, value);
  return tensor;
}

export function restore(value: unknown): unknown {
  return sources.get(value as object) ?? value;
}

/** `value` with `replace` of each symbolic value in it. The parts that have none are not copied. */
function replaceSymbolic(value: unknown, replace: (part: Symbolic | Union) => unknown): unknown {
  if (symbolic.isSymbolic(value)) return replace(value);
  if (!isStructure(value) || symbolicIn([value]) === undefined) return value;
  if (Array.isArray(value)) return value.map((item) => replaceSymbolic(item, replace));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, replaceSymbolic(item, replace)]),
  );
}

/** `action` of `value` with no union in it, in a branch for each way that they can turn out. */
function withoutUnions(value: unknown, action: (value: unknown) => unknown): unknown {
  const union = symbolic.findIn(value, (part) => part instanceof Union, isStructure);
  if (union === undefined) return action(value);
  return overDefined(union, (option) => {
    const chosen = replaceSymbolic(value, (part) => (part === union ? option : part));
    return withoutUnions(chosen, action);
  });
}

/** What the library gets for the result of a converted function. */
export function forLibrary(result: unknown): unknown {
  const read = (option: unknown): unknown =>
    option instanceof MutableTensor ? ops.identity(option) : option;
  return replaceSymbolic(result, (part) => {
    if (part instanceof Symbolic) return asTensor(part);
    const value = overDefined(part, read);
    return value instanceof Union ? symbolic.refuseUnion(value) : forLibrary(value);
  });
}

function item(x: Tensor): Symbolic {
  const values = x instanceof MutableTensor ? ops.identity(x) : x;
  const scalar = asScalar(values, "the tensor of item()", "Reduce it first.");
  if (scalar.dtype === "bool" || scalar.dtype === "int64")
    return new Symbolic(ops.identity(scalar));
  if (scalar.dtype === "uint64") return new Symbolic(fromUnsigned(scalar));
  return new Symbolic(ops.stopGradient(scalar).cast("float64"));
}

/** Each element costs the graph a few nodes. */
const MAX_LISTED_ELEMENTS = 256;

function itemsOf(x: Tensor): unknown {
  return x.rank === 0 ? item(x) : fresh(Array.from(x, itemsOf));
}

const DEFAULT_DTYPES = { number: "float32", boolean: "bool", bigint: "int64" } as const;

/** `tf.tensor` of values among which some are symbolic. */
function tensorFrom(values: unknown, options: { shape?: number[]; dtype?: DType } = {}): Tensor {
  const kinds = new Set([values].flat(Infinity).map(symbolic.kindOf).filter(symbolic.isKind));
  if (kinds.size > 1 && !options.dtype)
    refuse(`the values mix ${[...kinds].join(" and ")}. Pass a dtype.`);
  const dtype = options.dtype ?? DEFAULT_DTYPES[[...kinds][0]];
  const build = (part: unknown): Tensor => {
    if (symbolic.isUndecided(part)) return encodeAs(symbolic.tensorOf(part), dtype);
    if (!Array.isArray(part) || !hasUndecided(part)) return ops.tensor(part as number, { dtype });
    return ops.stack(part.map(build));
  };
  return options.shape ? build(values).reshape(options.shape) : build(values);
}

function hasUndecided(value: unknown): boolean {
  return symbolic.findIn(value, symbolic.isUndecided, Array.isArray) !== undefined;
}

/** The library would take a tensor for `true`. */
function checkOptions(fn: object, args: readonly unknown[]): void {
  const options = args.at(-1);
  if (fn === whileLoop || fn === ops.print || args.length < 2 || !isPlainObject(options)) return;
  for (const [key, value] of Object.entries(options)) {
    if (!(value instanceof Symbolic) || value.kind !== "boolean") continue;
    refuse(
      `the option ${key} of ${nameOf(fn)} cannot depend on a tensor. Make two calls under an if.`,
    );
  }
}

/** Eagerly the values of its arguments give `range` its dtype. A trace has to take them for whole. */
function checkWhole([start, limit, options]: readonly unknown[]): void {
  const { delta, dtype } = (options ?? {}) as { delta?: unknown; dtype?: DType };
  const bounds = [start, limit, delta];
  const isFraction = (x: unknown): boolean => typeof x === "number" && !Number.isInteger(x);
  if (dtype || bounds.some((x) => isFraction(x) || (x instanceof Tensor && !x.isWeak))) return;
  for (const bound of bounds) {
    if (!(bound instanceof Symbolic) || bound.kind !== "number") continue;
    const remedy = 'is not whole. Pass { dtype: "float32" }.';
    ops.assert(isWhole(bound.wrapped), "range: the bound or step", bound.wrapped, remedy);
  }
}

/** `invoke` calls or constructs `fn` with the arguments that it is given. */
export function callLibrary(
  fn: object,
  receiver: unknown,
  given: readonly unknown[],
  invoke: (args: readonly unknown[]) => unknown,
): unknown {
  const isUnknown = receiver instanceof StandIn || receiver instanceof MutableTensor;
  if (isUnknown && state.trace) {
    if (fn === Tensor.prototype.item) return item(receiver);
    const isFew = (receiver.size ?? Infinity) <= MAX_LISTED_ELEMENTS;
    if (fn === Tensor.prototype.toArray && isFew) return itemsOf(ops.identity(receiver));
  }
  for (const object of objectsIn(given)) guardContents(object, { isLenient: !isStructure(object) });
  guardContents(receiver, { isLenient: true });
  const callbacks = given.flat().filter((arg) => typeof arg === "function");
  const caller = callbacks.map(callerFor).find((one) => typeof one === "object") ?? "library";
  return withoutUnions(given, (chosen) => {
    const args = chosen as unknown[];
    if (fn === ops.tensor && hasUndecided(args[0])) return tensorFrom(args[0], args[1] as object);
    checkOptions(fn, args);
    const hasNeighbour =
      callbacks.length === 0 && [receiver, ...args].some((arg) => arg instanceof Tensor);
    const lowered = replaceSymbolic(args, (part) =>
      fn === spec ? null : asTensor(part as Symbolic, hasNeighbour && args.includes(part)),
    );
    if (fn === ops.range) checkWhole(args);
    try {
      return restore(within("caller", caller, () => invoke(lowered as unknown[])));
    } catch (error) {
      // Eager code would have passed a plain value, and might not have failed.
      const isOfLibrary = error instanceof TraceFnError && !(error instanceof Refusal);
      if (!isOfLibrary || lowered === args || callbacks.length > 0) throw error;
      return refuse(`${nameOf(fn)} was given a value that depends on a tensor: ${error.reason}`);
    }
  });
}
