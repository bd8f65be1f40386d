/** Reading and writing the members of objects. */
import { Wrapper } from "../../abstract/nest.js";
import { StandIn } from "../../abstract/stand-in.js";
import { Tensor } from "../../abstract/tensor.js";
import { shape, size } from "../../ops/functions.js";
import { dependOn, isStable } from "../../tracing/guards.js";
import { trace } from "../../tracing/trace.js";
import { overDefined } from "./branch.js";
import { asConverted, callerFor, originOf } from "./callees.js";
import { checkChangeable, checkStorable, checkUnsealed, guardPrimitive } from "./contents.js";
import { intern, Place } from "./places.js";
import { birthOf, fresh, isObject, isOuter, refuse, state, within } from "./state.js";
import { describe, isSize, narrowed, refuseUnion, Symbolic, Union } from "./symbolic.js";

type Fields = Record<PropertyKey, unknown>;

/** A `#private` name, which only code inside its class can use. */
export class PrivateKey {
  constructor(
    readonly name: string,
    /** Tells it from the same name in another class. */
    readonly id: object,
    readonly isField: boolean,
    readonly get: (object: unknown) => unknown,
    readonly set: (object: unknown, value: unknown) => void,
  ) {}
}

function descriptorOf(object: object | null, key: PropertyKey): PropertyDescriptor | undefined {
  if (object === null) return undefined;
  const own = Object.getOwnPropertyDescriptor(object, key);
  return own ?? descriptorOf(Object.getPrototypeOf(object) as object | null, key);
}

/** Whether `fn` is a method of JavaScript's or of the library's, or a function of their namespaces. */
function isBuiltIn(object: object, key: PropertyKey, fn: object): boolean {
  if (!Object.hasOwn(object, key)) return ["native", "library"].includes(originOf(fn));
  const isLibrary = Object.getOwnPropertyDescriptor(object, "trace")?.value === trace;
  return object === Math || (isLibrary && Symbol.toStringTag in object);
}

/** An object can be read as a whole, so no change of a member is safe to take for a mere count. */
abstract class Member extends Place {
  override writeUpdate(value: unknown): unknown {
    return this.write(value);
  }
}

class Property extends Member {
  constructor(
    readonly object: object,
    readonly key: PropertyKey,
  ) {
    super(`the property ${String(key)}`, birthOf(object));
  }

  peek(): unknown {
    return (this.object as Fields)[this.key];
  }

  poke(value: unknown): void {
    (this.object as Fields)[this.key] = value;
  }

  override read(): unknown {
    const { object, key } = this;
    const getter = descriptorOf(object, key)?.get;
    const value = getter ? within("caller", callerFor(getter), () => this.peek()) : this.peek();
    // A converted getter guards what it reads. The library's functions do not change.
    const isSettled = getter
      ? originOf(getter) === "converted" || !isStable(value)
      : typeof value === "function" && isBuiltIn(object, key, value);
    const isFrozen = !getter && Object.hasOwn(object, key) && Object.isFrozen(object);
    if (isSettled || isFrozen) return value;
    this.guard(value);
    const owed = state.trace?.changed.get(object);
    if (owed) dependOn([owed]);
    return value;
  }

  override write(value: unknown): unknown {
    const descriptor = descriptorOf(this.object, this.key);
    if (descriptor?.set && originOf(descriptor.set) === "converted") {
      this.poke(value);
      return value;
    }
    if (descriptor?.set) checkStorable([value], this.name);
    // A branch can choose a field's value, but not whether the field exists.
    const isField = descriptor?.writable && descriptor.enumerable;
    const isMergeable = isField && !ArrayBuffer.isView(this.object);
    checkWritable(this.object, Boolean(isMergeable) && Object.hasOwn(this.object, this.key));
    return super.write(value);
  }
}

class PrivateProperty extends Member {
  constructor(
    readonly object: object,
    readonly key: PrivateKey,
  ) {
    super(key.name, birthOf(object));
  }

  peek(): unknown {
    return this.key.get(this.object);
  }

  poke(value: unknown): void {
    this.key.set(this.object, value);
  }

  override read(): unknown {
    return this.key.isField ? super.read() : this.peek();
  }

  override write(value: unknown): unknown {
    if (!this.key.isField) return (this.poke(value), value);
    checkWritable(this.object, true);
    return super.write(value);
  }
}

function checkWritable(object: object, isMergeable: boolean): void {
  checkUnsealed(object);
  const bornAt = birthOf(object);
  const isCarried = bornAt < (state.trace?.region?.loopBornAt ?? 0);
  if (!isOuter(bornAt) && (isCarried || !isMergeable)) checkChangeable(object);
}

/** `key` as a property key, which no tensor may decide. */
export function toKey(given: unknown): PropertyKey {
  const key = narrowed(given);
  if (key instanceof Union) refuseUnion(key);
  if (key instanceof Symbolic || isSize(key)) {
    refuse(
      `${describe(key)} cannot be an array index or a property key: it has no value while tracing. ` +
        "Index a tensor with at() or gather(), use a TensorList, or loop over the array with for…of.",
    );
  }
  guardPrimitive(key);
  return typeof key === "symbol" ? key : String(key);
}

export function property(given: unknown, key: unknown): Place {
  const object = narrowed(given);
  if (object instanceof Union) refuseUnion(object);
  if (object instanceof Symbolic) throw new TypeError(`Cannot set properties of a ${object.kind}`);
  if (!isObject(object)) throw new TypeError(`Cannot set properties of ${String(object)}`);
  if (key instanceof PrivateKey)
    return intern(object, key.id, () => new PrivateProperty(object, key));
  const name = toKey(key);
  return intern(object, name, () => new Property(object, name));
}

/** Eager code knows every size, so one that the trace does not know is a symbolic number. */
function memberOfTensor(x: Tensor, key: PropertyKey): unknown {
  const value = (x as unknown as Fields)[key];
  if (!(x instanceof StandIn) || !x.context.isOpen) return value;
  const numberOf = (count: unknown): Symbolic => new Symbolic((count as Tensor).cast("float64"));
  if (key === "size" && value === null) return numberOf(size(x));
  if (key === "rank" && value === null) return numberOf(size(shape(x)));
  if (key !== "shape" || !x.shape.includes(null)) return value;
  return fresh(x.shape.map((known, axis) => known ?? numberOf(x.dim(axis))));
}

function memberOfSymbolic(value: Symbolic, key: PropertyKey): unknown {
  const sample = { number: 0, boolean: false, bigint: 0n }[value.kind];
  if (!(key in Object(sample))) return undefined;
  if (key === "valueOf") return Object.prototype.valueOf;
  // This refuses but in the message of a staged `throw`, where `toFixed` and kin give plain digits.
  const text = `${value as unknown as string}`;
  return asConverted(() => text);
}

export function get(target: unknown, key: unknown): unknown {
  return overDefined(target, (object) => {
    if (key instanceof PrivateKey) return property(object, key).read();
    if (narrowed(key) instanceof Union) return overDefined(key, (option) => get(object, option));
    if (object instanceof Symbolic) return memberOfSymbolic(object, toKey(key));
    if (object instanceof Tensor) return memberOfTensor(object, toKey(key));
    if (!isObject(object) || object instanceof Wrapper) return (object as Fields)[toKey(key)];
    return property(object, key).read();
  });
}

export function remove(given: unknown, key: unknown): boolean {
  const object = narrowed(given);
  if (object instanceof Union) refuseUnion(object);
  checkChangeable(object);
  return delete (object as Fields)[toKey(key)];
}
