/** Guards and checks for code that reads or changes an object as a whole. */
import { describeValue } from "../../abstract/errors.js";
import { Wrapper } from "../../abstract/nest.js";
import { Tensor } from "../../abstract/tensor.js";
import { contentsGuard, dependOn, type Guard } from "../../tracing/guards.js";
import { originOf } from "./callees.js";
import { birthOf, fixBirth, isIterator, isObject, isOuter, refuse, state } from "./state.js";
import {
  describe,
  findIn,
  forEachIn,
  isStructure,
  isSymbolic,
  membersOf,
  optionsOf,
  Union,
} from "./symbolic.js";

function entriesOf(object: object): unknown[] {
  if (Array.isArray(object)) return object;
  if (object instanceof Date) return [object.getTime()];
  if (object instanceof Map) return [...object.keys(), ...object.values()];
  if (object instanceof URL || object instanceof URLSearchParams) return [String(object)];
  // While a method is traced, the fields of the plain objects in `this` are accessors.
  const readsValues = isStructure(object) || typeof object === "function";
  const symbols = isStructure(object) ? Object.getOwnPropertySymbols(object) : [];
  return [
    ...Object.keys(object),
    ...(readsValues ? Object.values(object) : membersOf(object)),
    ...symbols.flatMap((key) => [key, Reflect.get(object, key)]),
  ];
}

export function isBuffer(value: unknown): value is ArrayBufferLike {
  return /ArrayBuffer\]$/.test(Object.prototype.toString.call(value));
}

/** Holds for as long as `object` has the keys and values that it has now. */
export function snapshot(object: object): Guard {
  const writtenAt = (): number => birthOf(object);
  if (ArrayBuffer.isView(object)) return { ...contentsGuard(object), writtenAt };
  if (isBuffer(object)) return { ...contentsGuard(new Uint8Array(object)), writtenAt };
  const before = Array.from(entriesOf(object));
  return {
    holds() {
      const now = entriesOf(object);
      return now.length === before.length && before.every((item, i) => Object.is(item, now[i]));
    },
    explain: () => `the contents of ${describeValue(object)} changed`,
    writtenAt,
  };
}

const NAMESPACE_TAG = /^\[object (Module|Math|JSON|Reflect|process)\]$/;

function isMutable(value: unknown): value is object {
  if (typeof value !== "object" || value === null || value === globalThis) return false;
  if (value instanceof Tensor || value instanceof Wrapper) return false;
  return !NAMESPACE_TAG.test(Object.prototype.toString.call(value));
}

/** `values`, and the objects in them. The instances that they hold are searched only if `isDeep`. */
export function objectsIn(values: readonly unknown[], { isDeep = false } = {}): object[] {
  const objects: object[] = [];
  const enters = (object: object): boolean =>
    isStructure(object) || values.includes(object) || (isDeep && isMutable(object));
  forEachIn(values, (item) => isMutable(item) && objects.push(item), enters);
  return objects.slice(1);
}

/** A function of the user's counts only if it has fields, as a class may. */
function hasContents(value: unknown): value is object {
  if (typeof value !== "function") return isMutable(value);
  return originOf(value) === "converted" && Object.keys(value).length > 0;
}

/** Makes the trace depend on what `value` holds, if it is an object that outlives the trace. */
export function guardContents(value: unknown, { isLenient = false } = {}): void {
  const { trace } = state;
  if (!trace || !hasContents(value) || !isOuter(birthOf(value)) || trace.guarded.has(value)) return;
  if (!isLenient) trace.guarded.add(value);
  dependOn([{ ...(trace.changed.get(value) ?? snapshot(value)), isLenient }]);
}

/** The same for all that it inherits, but from the class that made it. */
export function guardInherited(value: unknown): void {
  guardContents(value);
  const parent: unknown = isObject(value) && Object.getPrototypeOf(value);
  if (isObject(parent) && !Object.hasOwn(parent, "constructor")) guardInherited(parent);
}

/** For `value` as the library takes it apart: through its arrays and plain objects. */
export function guardStructures(value: unknown): void {
  const guard = (part: unknown): void => {
    if (part instanceof Union) optionsOf(part).forEach(guardStructures);
    else if (isStructure(part)) guardContents(fixBirth(part));
    else if (ArrayBuffer.isView(part)) guardContents(part);
  };
  forEachIn(value, guard, isStructure);
}

/** For `value` as it turns into a primitive. An array's text holds that of its items. */
export function guardPrimitive(value: unknown, options?: { isLenient: boolean }): void {
  forEachIn(value, (part) => guardContents(part, options), Array.isArray);
}

/** `key in object`. */
export function hasKey(object: object, key: PropertyKey): boolean {
  const has = key in object;
  guardContents(object);
  // That leaves out prototypes, `globalThis`, namespaces and most functions.
  const isCovered = isMutable(object) && Object.hasOwn(object, key);
  if (!state.trace || isCovered || !isOuter(birthOf(object))) return has;
  const explain = (): string => `the property ${String(key)} ${has ? "went" : "appeared"}`;
  dependOn([{ holds: () => key in object === has, explain, writtenAt: () => birthOf(object) }]);
  return has;
}

export function refuseChange(what: string, region = state.trace?.region): never {
  const isLoop = region?.isLoop;
  return refuse(
    `${what} is changed ${isLoop ? "in a loop" : "under a condition"} that depends on a tensor, ` +
      "but was made outside. A trace would change it once, whatever the tensor. Assign a new value " +
      "to a local variable instead, collect tensors in a TensorList, or keep state in a Variable.",
  );
}

export function checkUnsealed(object: object): void {
  if (!state.trace?.sealed.has(object)) return;
  refuse(
    `${describeValue(object)} cannot be changed in place, since a tensor decides which variables ` +
      "refer to it. Assign a changed copy instead, as in state = { ...state, x }.",
  );
}

/** Refuses to change `object` here unless eager code would do the same on every call. */
export function checkChangeable(object: unknown): void {
  if (!isObject(object)) return;
  checkUnsealed(object);
  if (birthOf(object) < (state.trace?.region?.bornAt ?? 0)) refuseChange(describeValue(object));
}

/** Outer objects hold no symbolic values, since `checkStorable` keeps them out. */
export function symbolicIn(values: readonly unknown[]): unknown {
  return findIn(values, isSymbolic, (item) => isStructure(item) || !isOuter(birthOf(item)));
}

/** Refuses to keep a symbolic value in something that outlives the trace. */
export function checkStorable(values: readonly unknown[], where: string): void {
  const value = symbolicIn(values);
  if (value === undefined) return;
  refuse(
    `${describe(value)} cannot be kept in ${where}, which outlives the trace. ` +
      "Return it, or assign it to a Variable.",
  );
}

export function refuseOverrun(): never {
  return refuse(
    "a tensor decides when the loop over this iterator ends, so it would run further than in " +
      "eager code. Loop over an array of its items, or count with for (let i = 0; …).",
  );
}

/** `items`, which are about to be iterated. That uses an iterator up. */
export function iterable<T>(items: T): T {
  if (!isIterator(items)) return (guardContents(items), items);
  if (state.trace?.overrun.has(items)) refuseOverrun();
  checkChangeable(items);
  const explain = (): string => "it took items from an iterator that was made outside";
  dependOn([{ holds: () => false, explain, writtenAt: () => birthOf(items) }]);
  return items;
}
