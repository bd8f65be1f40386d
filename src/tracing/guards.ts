/** Guards: the mutable JavaScript state that a trace read, and that must still be the same. */
import { describeValue } from "../abstract/errors.js";

export interface Guard {
  holds(): boolean;
  /** What has changed, for the warning about repeated tracing. */
  explain(): string;
}

/** The guards of each trace in progress. What an inner one read, the outer ones depend on too. */
const collectors: Set<Guard>[] = [];

export function dependOn(guards: readonly Guard[]): void {
  for (const collector of collectors) for (const guard of guards) collector.add(guard);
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
  collectors.push(guards);
  dependOn(objects.filter(ArrayBuffer.isView).map(contentsGuard));
  const stopWatching = receiver && watchFields(receiver);
  try {
    const result = action();
    if (receiver) dependOn([newFieldsGuard(receiver)]);
    return [result, [...guards]];
  } finally {
    stopWatching?.();
    collectors.pop();
  }
}

type Fields = Record<PropertyKey, unknown>;

/**
 * Turns each field into an accessor until the returned function is called. A Proxy would be
 * simpler, but `#private` fields refuse one.
 */
function watchFields(object: object): () => void {
  const restorers = Reflect.ownKeys(object).map((key) => {
    const descriptor = Object.getOwnPropertyDescriptor(object, key)!;
    if (!descriptor.writable) return undefined;
    if (descriptor.configurable) return watchField(object, key, descriptor);
    // A sealed object's reads cannot be seen, so each of its fields counts as read.
    dependOn([fieldGuard(object, key, descriptor.value)]);
    return undefined;
  });
  return () => restorers.forEach((restore) => restore?.());
}

function watchField(object: object, key: PropertyKey, descriptor: PropertyDescriptor): () => void {
  let value: unknown = descriptor.value;
  // What the trace itself wrote before reading is no input of it.
  let guard: Guard | undefined = fieldGuard(object, key, value);
  const get = (): unknown => {
    if (guard) dependOn([guard]);
    return value;
  };
  const set = (next: unknown): void => {
    [value, guard] = [next, undefined];
  };
  Object.defineProperty(object, key, { get, set });
  return () => {
    const current = Object.getOwnPropertyDescriptor(object, key);
    if (current?.get === get && current.configurable) {
      Object.defineProperty(object, key, { ...descriptor, value });
    }
  };
}

function fieldGuard(object: object, key: PropertyKey, value: unknown): Guard {
  const now = (): unknown => (object as Fields)[key];
  return {
    holds: () => Object.is(now(), value),
    explain: () =>
      `this.${String(key)} went from ${describeValue(value)} to ${describeValue(now())}`,
  };
}

/** Reading a field that does not exist cannot be seen, so any new one may have been read. */
function newFieldsGuard(object: object): Guard {
  const count = Object.keys(object).length;
  return {
    holds: () => Object.keys(object).length === count,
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
