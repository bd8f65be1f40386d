/** Who wrote a function, which decides whether it can be given a symbolic value. */
import * as library from "../../index.js";
import { type Caller, isObject } from "./state.js";

export type Origin = "converted" | "traced" | "library" | "native" | "foreign";

/** The call that every converted function starts with. Minifiers leave a property's name alone. */
const MARK = ".runConverted(";

const CONSTRUCTOR = /(?<![.\w$#])constructor\s*\(/;

function sourceOf(fn: unknown): string {
  return Function.prototype.toString.call(fn);
}

function functionsOf(holder: unknown): unknown[] {
  if (!isObject(holder)) return [];
  const descriptors = Object.values(Object.getOwnPropertyDescriptors(holder));
  return descriptors
    .flatMap(({ value, get }) => [value, get])
    .filter((x) => typeof x === "function");
}

/** Few functions differ in their text: `api` makes most, and each transform makes one kind. */
function librarySources(): Set<string> {
  const { customGradient, grad, hessian, recompute, valueAndGrad, vmap } = library;
  const transforms = [customGradient, grad, hessian, recompute, valueAndGrad, vmap];
  const exported = Object.values(library).filter((value) => typeof value === "function");
  const members = exported.flatMap((fn) => [fn, fn.prototype].flatMap(functionsOf));
  const transformed = transforms.map((transform) =>
    (transform as (fn: unknown) => unknown)(sourceOf),
  );
  return new Set([...exported, ...members, ...transformed].map(sourceOf));
}

let known: { readonly library: Set<string>; readonly traced: string } | undefined;
const origins = new WeakMap<object, Origin>();

function findOrigin(fn: object): Origin {
  known ??= { library: librarySources(), traced: sourceOf(library.trace(sourceOf)) };
  const source = sourceOf(fn);
  if (source === known.traced) return "traced";
  if (known.library.has(source)) return "library";
  if (/\{\s*\[native code\]\s*\}$/.test(source)) return "native";
  if (/^class\b/.test(source) && !CONSTRUCTOR.test(source)) {
    const parent = Object.getPrototypeOf(fn) as object;
    return parent === Function.prototype ? "converted" : originOf(parent);
  }
  const isAsync = Object.prototype.toString.call(fn).includes("Async");
  return source.includes(MARK) && !isAsync ? "converted" : "foreign";
}

export function originOf(fn: object): Origin {
  if (!origins.has(fn)) origins.set(fn, findOrigin(fn));
  return origins.get(fn)!;
}

/** Such a constructor notes the birth of `this` by itself. */
export function hasConvertedConstructor(fn: object): boolean {
  const source = sourceOf(fn);
  return originOf(fn) === "converted" && /^class\b/.test(source) && CONSTRUCTOR.test(source);
}

/** Lets a function of this runtime be given symbolic values. */
export function asConverted<F extends object>(fn: F): F {
  origins.set(fn, "converted");
  return fn;
}

export function nameOf(fn: object): string {
  const { name } = fn as { name?: unknown };
  return typeof name === "string" && name ? `${name}()` : "a function";
}

/** What `fn` is to the converted functions that it calls. A bound one just passes results on. */
export function callerFor(fn: object): Caller {
  const origin = originOf(fn);
  if (origin === "library") return origin;
  const isBound = origin === "native" && nameOf(fn).startsWith("bound ");
  return origin === "converted" || origin === "traced" || isBound
    ? "converted"
    : { foreign: nameOf(fn) };
}
