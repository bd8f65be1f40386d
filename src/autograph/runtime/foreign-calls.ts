/** Calls of code that is not converted: JavaScript's own functions, and those of other packages. */
import { describeValue } from "../../abstract/errors.js";
import { dependOn } from "../../tracing/guards.js";
import { callerFor, nameOf } from "./callees.js";
import * as contents from "./contents.js";
import { checkIdentityIsKnown, checkKeys } from "./identity.js";
import { birthOf, fresh, isIterator, isObject, isOuter, state, within } from "./state.js";
import { forEachIn, isSymbolic, narrowed, optionsOf, refuseForeign } from "./symbolic.js";
import { refuseUnion, Union } from "./symbolic.js";

/** Calls or constructs the callee with these arguments. */
export type Invoke = (args: readonly unknown[]) => unknown;

export function checkNotSymbolic(values: readonly unknown[], callee: string): void {
  const value = contents.symbolicIn(values);
  if (value !== undefined) refuseForeign(value, callee);
}

/** All that can be known of unconverted code is what it was given, and what it did to that. */
export function callForeign(
  fn: object,
  receiver: unknown,
  args: readonly unknown[],
  invoke: Invoke,
): unknown {
  const given = receiver === console ? args : [receiver, ...args];
  checkNotSymbolic(given, nameOf(fn));
  const isDeep = fn === JSON.stringify || (fn as CallableFunction).name === "structuredClone";
  const objects = receiver === console ? [] : contents.objectsIn(given, { isDeep });
  for (const object of objects) contents.guardContents(object, { isLenient: true });
  const { region, sealed } = state.trace!;
  const fixed = objects.filter((object) => region || sealed.has(object));
  const snapshots = fixed.map(contents.snapshot);
  const result = within("caller", callerFor(fn), () => invoke(args));
  fixed.filter((_, i) => !snapshots[i].holds()).forEach(contents.checkChangeable);
  return result;
}

const names = (list: string): Set<string> => new Set(list.split(" "));

/** The built-in functions by name: those that change `this`, and their first argument. */
const CHANGE_RECEIVER = names(
  "push pop shift unshift splice sort reverse fill copyWithin set add delete clear",
);
const CHANGE_ARGUMENT = names("assign defineProperty defineProperties set deleteProperty");
/** Those among them whose result depends on what the object held. */
const TAKE = names("pop shift splice sort reverse copyWithin");
/** Those that ask for one property. */
const ASK = names("get has hasOwn hasOwnProperty");
/** Those that give a new object. */
const MAKE = names(
  "map filter slice splice concat flat flatMap with toReversed toSorted toSpliced from of keys " +
    "values entries fromEntries split matchAll Array create parse structuredClone",
);
/** Those that only move values. An index or a count that is symbolic refuses by itself. */
const MOVE = names(
  "map forEach reduce reduceRight flatMap slice splice concat flat with toReversed toSpliced at " +
    "push pop shift unshift reverse fill from of keys values entries fromEntries assign freeze " +
    "next valueOf hasOwn join Map",
);
/** Those among them that look into the items of their list. */
const UNPACK = names("flat join fromEntries Map");
/** Those that compare their first argument with each item. */
const SEEK = names("includes indexOf lastIndexOf");

function noteChange(object: unknown, args: readonly unknown[], isRead: boolean): void {
  contents.checkChangeable(object);
  if (!isObject(object) || !isOuter(birthOf(object))) return;
  contents.checkStorable(args, describeValue(object));
  const { changed } = state.trace!;
  if (isRead) contents.guardContents(object);
  else if (!changed.has(object)) changed.set(object, contents.snapshot(object));
}

/** A look-up depends on its key alone, whatever else a shared map comes to hold. */
function guardLookUp(collection: object, lookUp: () => unknown): void {
  const value = lookUp();
  const guard = {
    holds: () => Object.is(lookUp(), value),
    explain: () => `an entry of ${describeValue(collection)} changed`,
    writtenAt: () => birthOf(collection),
  };
  dependOn([state.trace!.changed.get(collection) ?? guard]);
}

/** For a value that is flattened if it is an array, which a union would hide. */
export function checkFlattenable(value: unknown): void {
  const known = narrowed(value);
  if (known instanceof Union && optionsOf(known).some(Array.isArray)) refuseUnion(known);
}

function takesEntries({ name }: CallableFunction): boolean {
  return name === "fromEntries" || name === "Map";
}

/** Of the values that a function in MOVE is given, some are taken apart instead. */
function checkTakenApart(fn: CallableFunction, receiver: unknown, args: readonly unknown[]): void {
  const { name } = fn;
  if (name === "concat") args.forEach(checkFlattenable);
  if (name === "flat") forEachIn(receiver, checkFlattenable, Array.isArray);
  const entries: unknown[] = takesEntries(fn) && Array.isArray(args[0]) ? args[0] : [];
  checkNotSymbolic((name === "assign" ? args : entries).filter(isSymbolic), nameOf(fn));
}

export function callNative(
  fn: CallableFunction,
  receiver: unknown,
  args: readonly unknown[],
  invoke: Invoke,
): unknown {
  const { name } = fn;
  // The entries are checked before the call, so an iterator must give them up first.
  if (takesEntries(fn) && isIterator(args[0])) {
    const entries = fresh([...contents.iterable(args[0])]);
    return callNative(fn, receiver, [entries], invoke);
  }
  const isStatic = receiver === Object || receiver === Reflect;
  const isMap = receiver instanceof Map || receiver instanceof WeakMap;
  const isCollection = isMap || receiver instanceof Set || receiver instanceof WeakSet;
  const changes = (isStatic ? CHANGE_ARGUMENT : CHANGE_RECEIVER).has(name);
  const isLookUp = isCollection && (name === "get" || name === "has");
  const moves = MOVE.has(name) || isLookUp || (isMap && name === "set");
  // Neither `globalThis` nor a function has a guard for its contents.
  const asked = isStatic ? args[0] : receiver;
  const isUnguarded = asked === globalThis || typeof asked === "function";
  if (ASK.has(name) && isUnguarded) guardLookUp(asked as object, () => invoke(args));
  else if (ASK.has(name) && receiver === Reflect) contents.guardInherited(asked);
  if (isCollection && (isLookUp || changes)) checkKeys([args[0]]);
  // A new weak collection does not list its keys.
  if (name === "WeakSet" && Array.isArray(args[0])) checkKeys(args[0]);
  if (name === "WeakMap" && Array.isArray(args[0])) checkKeys(args[0].map((entry) => entry?.[0]));
  if (SEEK.has(name) && Array.isArray(receiver)) {
    for (const item of receiver) checkIdentityIsKnown(item, args[0]);
  }
  if (!changes && !moves) {
    const result = callForeign(fn, receiver, args, invoke);
    if (name === "Set" && result instanceof Set) checkKeys(result);
    return MAKE.has(name) ? fresh(result) : result;
  }

  if (!moves) checkNotSymbolic([receiver, ...args], nameOf(fn));
  checkTakenApart(fn, receiver, args);
  // A key is compared, and a list of keys or of items is looked into.
  const looksAtFirst = isCollection || isStatic || name === "from" || name === "Map";
  if (looksAtFirst && isSymbolic(args[0])) checkNotSymbolic(args, nameOf(fn));
  const [object, ...others] = isStatic ? args : [receiver, ...args];
  if (changes) noteChange(object, others, TAKE.has(name));
  else if (isLookUp) guardLookUp(receiver, () => invoke(args));
  else contents.iterable(object);
  if (!changes || isStatic || ArrayBuffer.isView(object)) {
    const nested = UNPACK.has(name) ? contents.objectsIn([object, ...others]) : [];
    for (const other of [...others, ...nested]) contents.guardContents(other, { isLenient: true });
  }
  const result = within("caller", moves ? "converted" : callerFor(fn), () => invoke(args));
  if (name === "Map" && result instanceof Map) {
    checkKeys(result.keys());
    checkNotSymbolic([...result.keys()], nameOf(fn));
  }
  return MAKE.has(name) ? fresh(result) : result;
}
