/** Takes a call's arguments apart: the tensors that a graph gets, and the key that finds the graph. */
import { MutableTensor } from "../abstract/context.js";
import { blame, describeValue, invalid } from "../abstract/errors.js";
import { idOf } from "../abstract/identity.js";
import {
  checkDepth,
  formatPath,
  isPlainObject,
  mapLeaves,
  Wrapper,
  zipLeaves,
} from "../abstract/nest.js";
import {
  formatType,
  sameType,
  TensorSpec,
  type TensorType,
  typeKey,
  typesAgree,
} from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { type TensorLike, toTensor } from "../ops/core/call.js";
import { DeferredElement } from "./conversion.js";
import { describeState } from "./guards.js";

/** A spec, or specs nested in arrays and plain objects. */
export type SpecStructure =
  TensorSpec | readonly SpecStructure[] | { readonly [key: string]: SpecStructure };

/** An argument that becomes a parameter of the graph. Variables do not: they count by identity. */
export type Slot = Tensor | TensorSpec;

export function isSlot(leaf: unknown): leaf is Slot {
  return leaf instanceof Tensor ? !(leaf instanceof MutableTensor) : leaf instanceof TensorSpec;
}

export function typeOfSlot(slot: Slot): TensorType {
  return slot instanceof Tensor ? slot.type : slot;
}

export function refuseSpecs(leaves: readonly unknown[], name: string): void {
  if (!leaves.some((leaf) => leaf instanceof TensorSpec)) return;
  throw invalid(`${name} was called with a spec. Pass tensors, or use concrete().`);
}

export class CallKey {
  /** Equal for two calls exactly when one graph serves both. Types are not yet spelled out. */
  readonly parts: (string | TensorType)[] = [];
  readonly slots: Slot[] = [];
  /** The objects that `parts` names by identity. */
  readonly objects: object[] = [];

  constructor(args: readonly unknown[]) {
    this.#add(args, 0);
  }

  get text(): string {
    const spell = (part: string | TensorType): string =>
      typeof part === "string" ? `${part.length}:${part}` : typeKey(part);
    return this.parts.map(spell).join();
  }

  /** Whether these are its parts. It is much quicker than comparing texts. */
  has(parts: readonly (string | TensorType)[]): boolean {
    return (
      parts.length === this.parts.length &&
      this.parts.every((own, i) => {
        const part = parts[i];
        return typeof own === "string" || typeof part === "string"
          ? own === part
          : sameType(own, part);
      })
    );
  }

  #add(value: unknown, depth: number): void {
    const { parts } = this;
    if (isSlot(value)) {
      this.slots.push(value);
      if ((value as Tensor).isWeak) parts.push("weak");
      parts.push(typeOfSlot(value));
    } else if (value instanceof Wrapper) {
      parts.push("wrapper", value.constructor.name);
      this.#add(value.wrapped, depth);
    } else if (Array.isArray(value)) {
      checkDepth(depth);
      parts.push("[");
      for (const item of value) this.#add(item, depth + 1);
      parts.push("]");
    } else if (isPlainObject(value)) {
      checkDepth(depth);
      refuseSymbolKeys(value);
      parts.push("{");
      for (const key of Object.keys(value)) {
        parts.push("key", key);
        this.#add(value[key], depth + 1);
      }
      parts.push("}");
    } else if (Object(value) === value) {
      this.objects.push(value as object);
      parts.push(`#${idOf(value as object)};`);
    } else {
      parts.push(primitiveKey(value));
    }
  }
}

/** The function gets a copy of each plain object, which would silently lack them. */
function refuseSymbolKeys(object: object): void {
  for (const key of Object.getOwnPropertySymbols(object)) {
    if (!Object.prototype.propertyIsEnumerable.call(object, key)) continue;
    throw invalid(
      `an argument has the key ${String(key)}, which a trace cannot see. Use a string.`,
    );
  }
}

const symbolIds = new Map<symbol, number>();

function primitiveKey(value: unknown): string {
  if (typeof value === "string") return `${value.length}"${value}`;
  if (typeof value !== "symbol") return `${describeValue(value)};`;
  if (!symbolIds.has(value)) symbolIds.set(value, symbolIds.size);
  return `@${symbolIds.get(value)};`;
}

/** What stands at each place of the arguments, in words: for saying why a call was traced anew. */
export function describeArguments(args: readonly unknown[]): Map<string, string> {
  const places = new Map<string, string>();
  mapLeaves(args, (leaf, [index, ...rest]) => {
    const weak = leaf instanceof Tensor && leaf.isWeak ? " (from a JavaScript number)" : "";
    const words = isSlot(leaf) ? formatType(typeOfSlot(leaf)) + weak : describeState(leaf);
    places.set(`argument ${index}${formatPath(rest)}`, words);
  });
  return places;
}

/**
 * Matches arguments with the specs in `model`, and gives the slots that they fill, in the order of
 * `model`. JavaScript values become tensors; any other leaf of `model` must be met exactly.
 */
export function conform(model: readonly unknown[], args: readonly unknown[], name: string): Slot[] {
  const slots: Slot[] = [];
  const fill = (expected: unknown, given: unknown, place: string): void => {
    if (expected instanceof TensorSpec) {
      slots.push(toSlot(expected, given, place));
    } else if (!Object.is(expected, given)) {
      throw invalid(
        `${place} was fixed as ${describeValue(expected)} by this trace, but is ` +
          `${describeValue(given)}. Call the traced function itself.`,
      );
    }
  };
  try {
    model.forEach((expected, i) => zipLeaves(expected, args[i], `argument ${i}`, fill));
  } catch (error) {
    throw blame(error, name);
  }
  return slots;
}

function toSlot(expected: TensorSpec, given: unknown, place: string): Slot {
  if (given == null) throw invalid(`${place} must be ${expected}, but is ${given}.`);
  if (given instanceof DeferredElement)
    return toSlot(expected, given.toTensor(expected.dtype), place);
  const slot = given instanceof TensorSpec ? given : toTensor(given as TensorLike, expected.dtype);
  if (typesAgree(expected, typeOfSlot(slot))) return slot;
  throw invalid(
    `${place} must be ${expected}, but is ${formatType(typeOfSlot(slot))}. ` +
      "Cast or reshape it, or put null for that size in the signature.",
  );
}
