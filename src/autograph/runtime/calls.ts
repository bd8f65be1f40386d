/** Every call that converted code makes. */
import { overDefined, overOptions } from "./branch.js";
import { callScalar, isScalarFunction, SEARCHES } from "./built-ins.js";
import { asConverted, hasConvertedConstructor, originOf } from "./callees.js";
import * as contents from "./contents.js";
import { callForeign, callNative, checkFlattenable, type Invoke } from "./foreign-calls.js";
import { callLibrary } from "./library-calls.js";
import { sampleOf } from "./operators.js";
import { get } from "./properties.js";
import { aliasOf, fresh, isObject, state } from "./state.js";
import { describe, freshStructure, narrowed, Union } from "./symbolic.js";

type Callable = (...args: unknown[]) => unknown;

/** A function with its `this`. That of a union is looked up for each option, when it is called. */
export class Method {
  constructor(
    readonly receiver: unknown,
    readonly fn: unknown,
    readonly key?: unknown,
  ) {}
}

export function method(target: unknown, key: unknown): Method {
  const receiver = narrowed(target);
  return new Method(receiver, receiver instanceof Union ? receiver : get(receiver, key), key);
}

export function call(callee: unknown, args: readonly unknown[]): unknown {
  const { receiver, fn, key } = callee instanceof Method ? callee : new Method(undefined, callee);
  if (receiver instanceof Union) {
    // With `call` and `apply`, the function does not come from its receiver.
    if (fn !== receiver) return overOptions(receiver, (self) => call(new Method(self, fn), args));
    return overDefined(receiver, (option) => call(method(option, key), args));
  }
  return overDefined(fn, (option) => {
    if (typeof option === "function")
      return apply(option as Callable, receiver, args.map(narrowed));
    const name = typeof key === "string" ? key : describe(option);
    throw new TypeError(`${name} is not a function`);
  });
}

export function construct(callee: unknown, args: readonly unknown[]): unknown {
  return overDefined(callee, (fn) => {
    const invoke: Invoke = (given) => made(Reflect.construct(fn as Callable, given), fn, given[0]);
    // Making a view reads nothing, however large its buffer is.
    if (!isObject(fn) || (isViewClass(fn) && contents.isBuffer(args[0]))) return invoke(args);
    return dispatch(fn, undefined, args.map(narrowed), invoke);
  });
}

function isViewClass(fn: object): boolean {
  return originOf(fn) === "native" && ("BYTES_PER_ELEMENT" in fn || fn === DataView);
}

/** A proxy or a view reaches an object that may be older, and a constructor may return one. */
function made(object: object, maker: unknown, source: unknown): object {
  if (maker === Proxy || hasConvertedConstructor(maker as object)) return object;
  if (!ArrayBuffer.isView(object)) return fresh(object);
  const { buffer } = object;
  return aliasOf(buffer === source ? buffer : fresh(buffer), object);
}

/** `super(…)`, which only the constructor itself can call. */
export function constructSuper(target: object, args: readonly unknown[], invoke: Invoke): unknown {
  let base = target;
  while (originOf(base) === "converted" && isObject(Object.getPrototypeOf(base)?.prototype)) {
    base = Object.getPrototypeOf(base) as object;
  }
  return fresh(dispatch(base, undefined, args, invoke));
}

const ITERATING = [
  [].map,
  [].flatMap,
  [].forEach,
  [].reduce,
  [].reduceRight,
  Map.prototype.forEach,
];
const CALLBACK_PLACES = new Map<unknown, number>(ITERATING.map((fn) => [fn, 0])).set(Array.from, 1);

/** What a bound function hides, where that is unconverted code whose calls must be seen. */
const bindings = new WeakMap<object, { method: Method; args: readonly unknown[] }>();

function bind(fn: Callable, args: readonly unknown[]): object {
  const invoke: Invoke = (given) => Reflect.apply(Function.prototype.bind, fn, given);
  if (originOf(fn) === "converted") return asConverted(invoke(args) as object);
  const bound = dispatch(Function.prototype.bind, fn, args, invoke) as object;
  bindings.set(bound, { method: new Method(args[0], fn), args: args.slice(1) });
  return bound;
}

/** What a callback of `flatMap` gave, which is about to be read. */
function flattened(result: unknown): unknown {
  checkFlattenable(result);
  if (Array.isArray(result)) contents.guardContents(result);
  return narrowed(result);
}

function apply(fn: Callable, receiver: unknown, args: readonly unknown[]): unknown {
  const redirect = (target: unknown, self: unknown, list: unknown): unknown =>
    overOptions(list, (option) => {
      contents.guardContents(option);
      const items: unknown[] = Reflect.apply(
        Array.of,
        Array,
        (sampleOf(option) ?? []) as unknown[],
      );
      return call(new Method(self, target), items);
    });
  if (fn === Function.prototype.call) return redirect(receiver, args[0], fresh(args.slice(1)));
  if (fn === Function.prototype.apply) return redirect(receiver, args[0], args[1]);
  if (fn === (Reflect.apply as unknown)) return redirect(args[0], args[1], args[2]);
  if (fn === Function.prototype.bind) return bind(receiver as Callable, args);
  const binding = bindings.get(fn);
  if (binding) return call(binding.method, [...binding.args, ...args]);
  if (isScalarFunction(fn)) return callScalar(fn, args);
  const search = SEARCHES.get(fn);
  if (search && Array.isArray(receiver) && args.length === 1) {
    contents.guardContents(receiver);
    return search(receiver, (i) => call(args[0], [receiver[i], i, receiver]), args[0]);
  }
  const at = CALLBACK_PLACES.get(fn) ?? args.length;
  // In `xs.map(Math.abs)` it is this code that calls `Math.abs`.
  const adapt = (arg: unknown, i: number): unknown =>
    i === at && typeof arg === "function"
      ? function (this: unknown, ...items: unknown[]) {
          const result = call(new Method(this, arg), items);
          return fn === [].flatMap ? flattened(result) : result;
        }
      : arg;
  return dispatch(fn, receiver, args, (given) => Reflect.apply(fn, receiver, given.map(adapt)));
}

function dispatch(
  fn: object,
  receiver: unknown,
  args: readonly unknown[],
  invoke: Invoke,
): unknown {
  if (!state.trace) return invoke(args);
  switch (originOf(fn)) {
    case "converted": {
      const result = invoke(args);
      return Object.prototype.toString.call(fn).includes("Generator") ? fresh(result) : result;
    }
    case "traced":
      args.forEach(contents.guardStructures);
      return freshStructure(invoke(args));
    case "library": {
      const result = callLibrary(fn, receiver, args, invoke);
      // What an unconverted callback returned may be of any age.
      const isUnseen = (arg: unknown): boolean =>
        typeof arg === "function" && originOf(arg) !== "converted";
      return args.some(isUnseen) ? result : freshStructure(result);
    }
    case "native":
      return callNative(fn as Callable, receiver, args, invoke);
    case "foreign":
      return callForeign(fn, receiver, args, invoke);
  }
}
