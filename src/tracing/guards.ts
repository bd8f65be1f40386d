/** Guards: the mutable JavaScript state that a trace read, and that must still be the same. */
import { MutableTensor } from "../abstract/context.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { describeValue } from "../abstract/errors.js";
import { idOf } from "../abstract/identity.js";
import { isPlainObject } from "../abstract/nest.js";
import { formatType } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";

/** A longer array or object is data rather than settings, and watching it would slow it down. */
const MAX_WATCHED_ITEMS = 256;

export interface Guard {
  holds(): boolean;
  /** What has changed. */
  explain(): string;
  /** When a trace last wrote what this guards. */
  writtenAt?(): number;
  /** Set if a trace that changes this has merely had a side effect. */
  readonly isLenient?: boolean;
}

/** A value that a trace depends on. An object counts by its identity, so it gets a number. */
export function describeState(value: unknown): string {
  if (Object(value) !== value) return describeValue(value);
  const kind = value instanceof MutableTensor ? "variable" : "tensor";
  const what =
    value instanceof Tensor ? `a ${formatType(value.type)} ${kind}` : describeValue(value);
  return `${what} (#${idOf(value as object)})`;
}

export function describeChange(name: string, from: unknown, to: unknown): string {
  return `${name} went from ${describeState(from)} to ${describeState(to)}`;
}

interface Collector {
  readonly guards: Set<Guard>;
  readonly startedAt: number;
  /** How to stop watching each object. */
  readonly restorers: Map<object, (() => void)[]>;
}

/** The traces in progress. What an inner one read, the outer ones depend on too. */
const collectors: Collector[] = [];
/** Orders the starts of traces and their writes to fields. */
let clock = 0;

/** A time after all that came before. */
export function tick(): number {
  return ++clock;
}

export function dependOn(guards: readonly Guard[]): void {
  for (const collector of collectors) {
    for (const guard of guards) {
      // What a trace itself wrote is no input of it, though it is one of the traces that it calls.
      if ((guard.writtenAt?.() ?? 0) < collector.startedAt) collector.guards.add(guard);
    }
  }
}

/**
 * Runs `action`, and gives the guards for the fields of `receiver` that it read, for the contents
 * of the typed arrays among `objects`, and for whatever the traced functions it called depend on.
 */
export function collectGuards<T>(
  receiver: object | undefined,
  objects: readonly object[],
  action: () => T,
): [result: T, guards: Guard[]] {
  const collector: Collector = { guards: new Set(), startedAt: tick(), restorers: new Map() };
  let result: T;
  collectors.push(collector);
  try {
    dependOn(objects.filter(ArrayBuffer.isView).map(contentsGuard));
    if (receiver) watch({ object: receiver, name: "this", isInner: false });
    result = action();
  } finally {
    for (const restore of [...collector.restorers.values()].flat()) restore();
    collectors.pop();
  }
  return [result, withoutOwnChanges([...collector.guards])];
}

/**
 * A trace that changed a field it read is never reused: its graph would not make that change. One
 * that changed what a field holds, as in `this.log.push(…)`, had a side effect like any other.
 */
function withoutOwnChanges(guards: readonly Guard[]): Guard[] {
  const change = guards.find((guard) => !guard.isLenient && !guard.holds())?.explain();
  if (change === undefined) return guards.filter((guard) => guard.holds());
  return [{ holds: () => false, explain: () => change }];
}

type Fields = Record<PropertyKey, unknown>;

/** `this`, or an array or a plain object that was reached from it. */
interface Holder {
  readonly object: object;
  readonly name: string;
  readonly isInner: boolean;
}

const watchingGetters = new WeakSet<object>();
const writeTimes = new WeakMap<object, Map<PropertyKey, number>>();

/**
 * Turns each field into an accessor until the innermost trace ends. A Proxy would be simpler, but
 * `#private` fields refuse one.
 */
function watch(holder: Holder): void {
  const { object } = holder;
  const restorers = collectors.at(-1)?.restorers;
  if (restorers === undefined || restorers.has(object)) return;
  if (!Array.isArray(object)) dependOn([newFieldsGuard(holder)]);
  const watched = [...propertiesOf(object)].flatMap(([key, descriptor]) => {
    const { get, set, writable, configurable, value } = descriptor;
    const isOwn = Object.hasOwn(object, key);
    if (get && set) {
      const canWatch = isOwn ? configurable : Object.isExtensible(object);
      return canWatch && !watchingGetters.has(get) ? watchField(holder, key, descriptor) : [];
    }
    if (writable && isOwn && configurable) return watchField(holder, key, descriptor);
    // Reads of a sealed or an inherited field cannot be seen, so it counts as read.
    if (writable && (isOwn || typeof value !== "function")) {
      dependOn([fieldGuard(holder, key, value)]);
    }
    return [];
  });
  restorers.set(object, watched);
}

/** Its own and those that it inherits, but for what all objects or all functions have. */
function propertiesOf(object: object): Map<PropertyKey, PropertyDescriptor> {
  const parent = Object.getPrototypeOf(object) as object | null;
  const isBuiltIn = !parent || !Object.getPrototypeOf(parent) || parent === Function.prototype;
  const properties = new Map(isBuiltIn ? [] : propertiesOf(parent));
  for (const key of Reflect.ownKeys(object)) {
    properties.set(key, Object.getOwnPropertyDescriptor(object, key)!);
  }
  return properties;
}

/** `descriptor` is a value of the object's own, or a getter and a setter that act as a field. */
function watchField(holder: Holder, key: PropertyKey, descriptor: PropertyDescriptor): () => void {
  const { object } = holder;
  const isOwn = Object.hasOwn(object, key);
  const original = { ...descriptor };
  let latest: { value: unknown; guard: Guard } | undefined;
  const get = (): unknown => {
    const value: unknown = original.get ? original.get.call(object) : original.value;
    if (original.get && !isStable(value)) return value;
    if (!latest || !Object.is(latest.value, value)) {
      latest = { value, guard: fieldGuard(holder, key, value) };
    }
    dependOn([latest.guard]);
    if (isSmallStructure(value)) watch({ object: value, name: nameOf(holder, key), isInner: true });
    return value;
  };
  const set = (value: unknown): void => {
    if (original.set) original.set.call(object, value);
    else original.value = value;
    writeTimes.set(object, (writeTimes.get(object) ?? new Map()).set(key, tick()));
  };
  watchingGetters.add(get);
  Object.defineProperty(object, key, { get, set, configurable: true });
  return () => {
    const current = Object.getOwnPropertyDescriptor(object, key);
    if (current?.get !== get || !current.configurable) return;
    if (isOwn) Object.defineProperty(object, key, original);
    else delete (object as Fields)[key];
  };
}

/** Whether a getter can be expected to give this very value again. Others may be new each time. */
export function isStable(value: unknown): boolean {
  return Object(value) !== value || value instanceof EagerTensor || value instanceof MutableTensor;
}

function isSmallStructure(value: unknown): value is object {
  if (Array.isArray(value)) return value.length <= MAX_WATCHED_ITEMS;
  return isPlainObject(value) && Object.keys(value).length <= MAX_WATCHED_ITEMS;
}

function nameOf({ name }: Holder, key: PropertyKey): string {
  return /^\d+$/.test(String(key)) ? `${name}[${String(key)}]` : `${name}.${String(key)}`;
}

function fieldGuard(holder: Holder, key: PropertyKey, value: unknown): Guard {
  const { object, isInner } = holder;
  const now = (): unknown => (object as Fields)[key];
  return {
    // State that is kept in a tensor would silently start from its first value on every call.
    isLenient: isInner && !(value instanceof EagerTensor),
    holds: () => Object.is(now(), value),
    explain: () => describeChange(nameOf(holder, key), value, now()),
    writtenAt: () => writeTimes.get(object)?.get(key) ?? 0,
  };
}

/** Reading a field that does not exist cannot be seen, so any new one may have been read. */
function newFieldsGuard({ object, name, isInner }: Holder): Guard {
  const before = Object.keys(object);
  return {
    isLenient: isInner,
    holds() {
      const now = Object.keys(object);
      return now.length === before.length && now.every((key, i) => key === before[i]);
    },
    explain: () => `a field was added to ${name} or deleted from it`,
  };
}

export function contentsGuard(array: ArrayBufferView): Guard {
  const bytes = (): Uint8Array => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  const before = bytes().slice();
  return {
    holds: () =>
      array.byteLength === before.length && bytes().every((byte, i) => byte === before[i]),
    explain: () => "the contents of a typed array changed",
  };
}
