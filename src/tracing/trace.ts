/** `trace`, as a function and as a decorator. */
import { describeValue, invalid } from "../abstract/errors.js";
import { isPlainObject } from "../abstract/nest.js";
import { api, checkArguments } from "../abstract/public.js";
import type { TensorSpec } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import type { ConcreteFunction } from "./concrete-function.js";
import { explainerOf, type ExplainOptions, type TraceReport } from "./report.js";
import { type AnyFunction, type TraceOptions, Tracer } from "./tracer.js";

/** `T`, with a spec allowed wherever it has a tensor. */
export type WithSpecs<T> = T extends Tensor
  ? Tensor | TensorSpec
  : T extends AnyFunction
    ? T
    : T extends object
      ? { [Key in keyof T]: WithSpecs<T[Key]> }
      : T;

export interface AsyncOptions {
  /** Aborting it rejects the call with `CANCELLED`, and undoes what it did to variables. */
  signal?: AbortSignal | undefined;
}

type OrPromises<Args> = { [Index in keyof Args]: Args[Index] | Promise<Args[Index]> };

export type Traced<F extends AnyFunction> = F & {
  /** How often the function has been traced. On a `@trace` method, for that instance. */
  readonly traceCount: number;
  /** The trace for these specs or tensors, made without running it. A signature needs none. */
  concrete(...args: WithSpecs<Parameters<F>> | []): ConcreteFunction<Parameters<F>, ReturnType<F>>;
  /**
   * Tells why it was traced each time, and of its latest call the kernels, the placement and the
   * memory. It runs nothing of the function.
   */
  explain(options?: ExplainOptions): TraceReport;
  /**
   * Calls it without blocking the event loop. Calls run in the order in which they were made. An
   * argument may be the promise of an earlier call.
   */
  async(
    ...args: OrPromises<Parameters<F>> | [...OrPromises<Required<Parameters<F>>>, AsyncOptions]
  ): Promise<ReturnType<F>>;
};

/** Decorates a method, or a field that holds a function. */
export interface TraceDecorator {
  <F extends AnyFunction>(method: F, context: ClassMethodDecoratorContext): F;
  <F extends AnyFunction>(
    field: undefined,
    context: ClassFieldDecoratorContext<unknown, F>,
  ): (fn: F) => F;
  /** With TypeScript's `experimentalDecorators`. */
  (prototype: object, key: string | symbol, descriptor: PropertyDescriptor): void;
}

interface TraceFunction extends TraceDecorator {
  /**
   * Compiles `fn` on its first call for each kind of arguments, and reuses that graph from then on.
   * Given a function that is traced already, such as a `@trace` method, it returns that one.
   */
  <F extends AnyFunction>(fn: F, options?: TraceOptions): Traced<F>;
  (options?: TraceOptions): TraceDecorator;
}

const tracedFunctions = new WeakSet<object>();

/** Whether `receiver` has the methods of `instance`: it inherits from it, or from its class. */
function isKin(receiver: unknown, instance: object): boolean {
  const { isPrototypeOf } = Object.prototype;
  const home = typeof instance === "function" ? instance : Object.getPrototypeOf(instance);
  return isPrototypeOf.call(home, receiver as object);
}

/** The callable face of a tracer. `instance` stands in for a `this` that it does not `accept`. */
function expose(tracer: Tracer, instance?: object, accept = isKin): AnyFunction {
  function traced(this: unknown, ...args: unknown[]): unknown {
    const isOwn = instance === undefined || this === instance || accept(this, instance);
    return tracer.call(isOwn ? this : instance, args);
  }
  tracedFunctions.add(traced);
  return Object.defineProperties(traced, {
    name: { value: tracer.name },
    traceCount: { get: () => tracer.historyOf(instance).traceCount },
    explain: { value: explainerOf(() => tracer.historyOf(instance).subject(tracer.name)) },
    concrete: { value: (...args: unknown[]) => tracer.concrete(instance, args) },
    async: { value: (...args: unknown[]) => tracer.callAsync(instance, args) },
  });
}

/** Gives an instance its own copy of a method, so that `model.predict.concrete` knows the model. */
function bindMethod(instance: object, key: string | symbol, tracer: Tracer): void {
  const value = expose(tracer, instance);
  Reflect.defineProperty(instance, key, { value, writable: true, configurable: true });
}

function decorate(target: unknown, context: DecoratorContext, options: TraceOptions): unknown {
  const named = { name: String(context.name).replace(/^#/, ""), ...options };
  if (context.kind === "field") {
    return function (this: object, fn: AnyFunction) {
      // An arrow function keeps this instance whoever calls it, so its guards must too.
      return expose(new Tracer(checkFunction(fn), named, true), this, () => false);
    };
  }
  if (context.kind !== "method") throw invalid(`@trace is for methods, not for a ${context.kind}.`);
  const tracer = new Tracer(target as AnyFunction, named, true);
  const shared = expose(tracer);
  if (!context.private) {
    context.addInitializer(function (this: unknown) {
      // An override, or another decorator's wrapper, must stay in front.
      const instance = this as object;
      if (Reflect.get(instance, context.name) === shared)
        bindMethod(instance, context.name, tracer);
    });
  }
  return shared;
}

function decorateLegacy(
  home: object,
  key: string | symbol,
  descriptor: PropertyDescriptor | undefined,
  options: TraceOptions,
): PropertyDescriptor {
  const tracer = new Tracer(
    checkFunction(descriptor?.value),
    { name: String(key), ...options },
    true,
  );
  const shared = expose(tracer);
  const bound = new WeakMap<object, AnyFunction>();
  return {
    configurable: true,
    get(this: object) {
      if (this === home && typeof home !== "function") return shared;
      if (!bound.has(this)) bound.set(this, expose(tracer, this));
      return bound.get(this);
    },
    set(this: object, value: unknown) {
      Object.defineProperty(this, key, { value, writable: true, configurable: true });
    },
  };
}

function checkFunction(fn: unknown): AnyFunction {
  if (typeof fn === "function") return fn as AnyFunction;
  throw invalid(`it takes a function, or decorates a method, but got ${describeValue(fn)}.`);
}

/** `args` are those of a decorator of either kind, or else a function and its options. */
function apply(args: unknown[], options: TraceOptions): unknown {
  const [target, second, third] = args;
  const isKey = typeof second === "string" || typeof second === "symbol";
  if (isKey && (typeof target !== "function" || isPlainObject(third))) {
    return decorateLegacy(target as object, second, third as PropertyDescriptor, options);
  }
  if (isPlainObject(second) && "addInitializer" in second) {
    return decorate(target, second as unknown as DecoratorContext, options);
  }
  const fn = checkFunction(target);
  const given = second as TraceOptions | undefined;
  checkArguments(
    "trace",
    "fn, { signature, name, jitCompile }",
    args as [AnyFunction, TraceOptions?],
  );
  if (tracedFunctions.has(fn) && given === undefined) return fn;
  return expose(new Tracer(fn, given ?? options, false));
}

export const trace = api("trace", "...args", (...args: unknown[]) => {
  const isFactory = args.length === 0 || (args.length === 1 && isPlainObject(args[0]));
  if (!isFactory) return apply(args, {});
  const options = (args[0] ?? {}) as TraceOptions;
  checkArguments("trace", "{ signature, name, jitCompile }", [options]);
  return api("trace", "...args", (...decorated: unknown[]) => apply(decorated, options));
}) as TraceFunction;
