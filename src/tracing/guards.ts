/** Guards: the mutable JavaScript state that a trace read, and that must still be the same. */
import { MutableTensor } from "../abstract/context.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { describeValue } from "../abstract/errors.js";

export interface Guard {
  holds(): boolean;
  /** What has changed, for the warning about repeated tracing. */
  explain(): string;
  /** When a trace last wrote what this guards. */
  writtenAt?(): number;
}

/** The traces in progress. What an inner one read, the outer ones depend on too. */
const collectors: { readonly guards: Set<Guard>; readonly startedAt: number }[] = [];
/** Orders the starts of traces and their writes to fields. */
let clock = 0;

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
  const guards = new Set<Guard>();
  let restorers: (() => void)[] = [];
  let result: T;
  collectors.push({ guards, startedAt: ++clock });
  try {
    dependOn(objects.filter(ArrayBuffer.isView).map(contentsGuard));
    if (receiver) restorers = watchFields(receiver);
    result = action();
  } finally {
    for (const restore of restorers) restore();
    collectors.pop();
  }
  // A trace that changed what it read is never reused: its graph would not make that change.
  const change = [...guards].find((guard) => !guard.holds())?.explain();
  return [result, change ? [{ holds: () => false, explain: () => change }] : [...guards]];
}

type Fields = Record<PropertyKey, unknown>;

const watchingGetters = new WeakSet<object>();
const writeTimes = new WeakMap<object, Map<PropertyKey, number>>();

/**
 * Turns each field into an accessor until the returned functions are called. A Proxy would be
 * simpler, but `#private` fields refuse one.
 */
function watchFields(object: object): (() => void)[] {
  dependOn([newFieldsGuard(object)]);
  return [...propertiesOf(object)].flatMap(([key, descriptor]) => {
    const { get, set, writable, configurable, value } = descriptor;
    const isOwn = Object.hasOwn(object, key);
    if (get && set) {
      const canWatch = isOwn ? configurable : Object.isExtensible(object);
      return canWatch && !watchingGetters.has(get) ? watchField(object, key, descriptor) : [];
    }
    if (writable && isOwn && configurable) return watchField(object, key, descriptor);
    // Reads of a sealed or an inherited field cannot be seen, so it counts as read.
    if (writable && (isOwn || typeof value !== "function")) {
      dependOn([fieldGuard(object, key, value)]);
    }
    return [];
  });
}

/** Its own and those that it inherits, but for what all objects or all functions have. */
function propertiesOf(object: object): Map<PropertyKey, PropertyDescriptor> {
  const parent = Object.getPrototypeOf(object) as object | null;
  const isBuiltIn = parent === null || Object.getPrototypeOf(parent) === null;
  const properties = new Map(
    isBuiltIn || parent === Function.prototype ? [] : propertiesOf(parent),
  );
  for (const key of Reflect.ownKeys(object)) {
    properties.set(key, Object.getOwnPropertyDescriptor(object, key)!);
  }
  return properties;
}

/** `descriptor` is a value of the object's own, or a getter and a setter that act as a field. */
function watchField(object: object, key: PropertyKey, descriptor: PropertyDescriptor): () => void {
  const isOwn = Object.hasOwn(object, key);
  const original = { ...descriptor };
  let latest: { value: unknown; guard: Guard } | undefined;
  const get = (): unknown => {
    const value: unknown = original.get ? original.get.call(object) : original.value;
    if (original.get && !isStable(value)) return value;
    if (!latest || !Object.is(latest.value, value)) {
      latest = { value, guard: fieldGuard(object, key, value) };
    }
    dependOn([latest.guard]);
    return value;
  };
  const set = (value: unknown): void => {
    if (original.set) original.set.call(object, value);
    else original.value = value;
    writeTimes.set(object, (writeTimes.get(object) ?? new Map()).set(key, ++clock));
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
function isStable(value: unknown): boolean {
  return Object(value) !== value || value instanceof EagerTensor || value instanceof MutableTensor;
}

function fieldGuard(object: object, key: PropertyKey, value: unknown): Guard {
  const now = (): unknown => (object as Fields)[key];
  return {
    holds: () => Object.is(now(), value),
    explain: () =>
      `this.${String(key)} went from ${describeValue(value)} to ${describeValue(now())}`,
    writtenAt: () => writeTimes.get(object)?.get(key) ?? 0,
  };
}

/** Reading a field that does not exist cannot be seen, so any new one may have been read. */
function newFieldsGuard(object: object): Guard {
  const before = Object.keys(object);
  return {
    holds() {
      const now = Object.keys(object);
      return now.length === before.length && now.every((key, i) => key === before[i]);
    },
    explain: () => "a field was added to this or deleted from it",
  };
}

function contentsGuard(array: ArrayBufferView): Guard {
  const bytes = (): Uint8Array => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  const before = bytes().slice();
  return {
    holds: () =>
      array.byteLength === before.length && bytes().every((byte, i) => byte === before[i]),
    explain: () => "the contents of a typed array changed",
  };
}
