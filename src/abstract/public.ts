/**
 * What stands between a user and each public function. JavaScript ignores an argument or an option
 * too many, so `sum(x, 1)` would sum everything: here it is refused, and every error gets a name.
 *
 * A function lists its parameters as its documentation would, `"x, indices, { axis, batchDims }"`,
 * and the compiler checks their number and the options' keys against the function's type.
 */
import { isDType } from "./dtype.js";
import {
  blame,
  describeValue,
  EarlierCallError,
  invalid,
  renamed,
  TraceFnError,
} from "./errors.js";
import { isPlainObject } from "./nest.js";
import { userCallWatcher } from "./user-calls.js";

type Names<S> = S extends `${infer First}, ${infer Rest}`
  ? [First, ...Names<Rest>]
  : S extends ""
    ? []
    : [S];

/** The number of positional parameters and the keys of the options, by the list. */
type Listed<S> = S extends `${infer Positional}{ ${infer Keys} }`
  ? { positional: Names<Positional>["length"]; options: Names<Keys>[number] }
  : { positional: S extends `${string}...${string}` ? number : Names<S>["length"] };

/** The same by the types. */
type Declared<S, Args extends readonly unknown[]> = S extends `${string}}`
  ? Args extends readonly [...infer Positional, infer Options]
    ? { positional: Positional["length"]; options: keyof Options }
    : never
  : { positional: Args["length"] };

type Same<A, B> = [A, B] extends [B, A] ? unknown : { mustList: B };

/** Asks nothing of a value if the list fits the arguments, and else what none has. */
type Fits<S, Args extends readonly unknown[]> = Same<Listed<S>, Declared<S, Required<Args>>>;

/** `F` is no function yet on the compiler's first look at one with a parameter like `axis = -1`. */
type FitsFunction<S, F> = F extends (...args: infer Args) => unknown ? Fits<S, Args> : unknown;

class Usage {
  readonly #positional: readonly string[];
  /** Empty if there are no options. They follow the positional parameters. */
  readonly #keys: readonly string[];
  readonly #most: number;

  constructor(
    readonly name: string,
    readonly parameters: string,
  ) {
    const [positional, keys = []] = parameters.split("{").map((part) => part.match(/\w+/g) ?? []);
    this.#positional = positional;
    this.#keys = keys;
    this.#most = parameters.includes("...") ? Infinity : positional.length + Math.sign(keys.length);
  }

  /** Checks the arguments of a call, and gives those that are meant for the function. */
  accept(args: readonly unknown[]): readonly unknown[] {
    if (args.length <= this.#positional.length) return args;
    if (args.length > this.#most && isFromArrayMethod(args)) return this.accept(args.slice(0, -2));
    if (this.#keys.length > 0) this.#checkOptions(args);
    if (args.length > this.#most) this.#checkSurplus(args);
    return args;
  }

  #checkOptions(args: readonly unknown[]): void {
    const options = args[this.#positional.length];
    if (options === undefined) return;
    if (!isPlainObject(options)) {
      const named = nameOptions(args.slice(this.#positional.length), this.#keys);
      throw invalid(
        `the options must be a plain object, but are ${show(options) ?? describeValue(options)}. ` +
          `Name them, as in ${this.#example(named)}. ${this.#listOptions()}`,
      );
    }
    for (const key in options) {
      if (this.#keys.includes(key)) continue;
      const meant = this.#keys.find((known) => isAlike(known, key));
      const example = meant && this.#example([`${meant}: ${show(options[key]) ?? "…"}`]);
      const remedy = example ? `Did you mean ${example}? ` : "";
      throw invalid(`there is no option "${key}". ${remedy}${this.#listOptions()}`);
    }
  }

  #checkSurplus(args: readonly unknown[]): void {
    const surplus = args.slice(this.#most).filter((value) => value !== undefined);
    if (surplus.length === 0) return;
    const shown = surplus.map((value) => show(value) ?? describeValue(value));
    const remedy =
      this.#keys.length > 0
        ? "Name each option, in the one object."
        : "Pass several sizes, axes or tensors as one array.";
    throw invalid(
      `it takes (${this.parameters}), but was also given ${shown.join(" and ")}. ${remedy}`,
    );
  }

  #example(options: readonly string[]): string {
    return `${this.name}(${[...this.#positional, `{ ${options.join(", ")} }`].join(", ")})`;
  }

  #listOptions(): string {
    return `The options are: ${this.#keys.join(", ")}.`;
  }
}

const WORDS = /^(mode|padding|method|align|distribution|reduction|name|help|prefix|device)$/;
const FLAGS =
  /^(keepDims|exclusive|reverse|transpose[AB]|alignCorners|causal|approximate|staircase|trainable)$/;

/** Whether the option plainly takes this kind of value. In doubt it does not, as a hint must be right. */
function takes(key: string, value: unknown): boolean {
  if (value === undefined || value === null) return true;
  if (key === "dtype" || isDType(value)) return key === "dtype" && isDType(value);
  if (typeof value === "string") return WORDS.test(key);
  if (typeof value === "boolean") return FLAGS.test(key);
  if (key === "mask") return typeof value === "object";
  // A tensor could be the value of almost any option, but one of integers is likely the axis.
  const { dtype } = value as { dtype?: unknown };
  if (show(value) === undefined) return key === "axis" && /^int/.test(String(dtype));
  if (key === "axis") return typeof value !== "number" || Number.isInteger(value);
  return !WORDS.test(key) && !FLAGS.test(key);
}

/** Gives each value the first free key that takes its kind, unless one of them finds none. */
function nameOptions(values: readonly unknown[], keys: readonly string[]): string[] {
  const free = [...keys];
  const named: string[] = [];
  for (const value of values.slice(0, keys.length)) {
    const index = free.findIndex((key) => takes(key, value));
    if (index < 0) return ["…"];
    named.push(`${free.splice(index, 1)[0]}: ${show(value) ?? "…"}`);
  }
  return named;
}

const MAX_SHOWN_ITEMS = 8;

/** A primitive or a short list of them, as it is written in code. */
function show(value: unknown): string | undefined {
  const isPrimitive = (item: unknown): boolean => item !== Object(item);
  if (isPrimitive(value)) return describeValue(value);
  const isShort = Array.isArray(value) && value.length <= MAX_SHOWN_ITEMS;
  return isShort && value.every(isPrimitive) ? `[${value.map(show).join(", ")}]` : undefined;
}

/** Python's spelling, or a plural, of the same name. */
function isAlike(a: string, b: string): boolean {
  const stem = (key: string): string => key.toLowerCase().replace(/_|s$/g, "");
  return stem(a) === stem(b);
}

/** `xs.map(relu)` and `xs.reduce(add)` pass an item, and after it its index and the array. */
function isFromArrayMethod(args: readonly unknown[]): boolean {
  const [item, index, array] = args.slice(-3);
  const isArray = Array.isArray(array) || ArrayBuffer.isView(array);
  return isArray && typeof index === "number" && Object.is((array as unknown[])[index], item);
}

/**
 * An error takes the name of the function that the user called, not of those it is made of. An
 * op's name, which has a capital, stays. So does any name that may come from the user's callback.
 */
function named(error: unknown, name: string, args: readonly unknown[]): unknown {
  if (error instanceof EarlierCallError) return error;
  const isInner = error instanceof TraceFnError && /^[a-z]/.test(error.op ?? "");
  const hasCallback = args.flat().some((arg) => typeof arg === "function");
  return isInner && !hasCallback ? renamed(error, name) : blame(error, name);
}

function guarded<F extends CallableFunction>(
  name: string,
  parameters: string,
  fn: F,
  rejects = false,
): F {
  // Made on first use, since every process that starts makes hundreds of these functions.
  let usage: Usage | undefined;
  function guard(this: unknown, ...args: unknown[]): unknown {
    try {
      const accepted = (usage ??= new Usage(name, parameters)).accept(args);
      const watcher = userCallWatcher();
      return watcher ? watcher.apply(fn, this, accepted) : Reflect.apply(fn, this, accepted);
    } catch (error) {
      if (rejects) return Promise.reject(named(error, name, args));
      throw named(error, name, args);
    }
  }
  return Object.defineProperties(guard, {
    name: { value: name },
    length: { value: fn.length },
  }) as CallableFunction as F;
}

/** `fn`, refusing what `parameters` does not list, and with `name` in errors that name no op. */
export function api<S extends string, F extends CallableFunction>(
  name: string,
  parameters: S & FitsFunction<S, NoInfer<F>>,
  fn: F,
): F {
  return guarded(name, parameters, fn);
}

/** `api` for a function that gives a promise. It rejects instead of throwing, so `catch()` sees all. */
export function asyncApi<S extends string, F extends CallableFunction>(
  name: string,
  parameters: S & FitsFunction<S, NoInfer<F>>,
  fn: F,
): F {
  return guarded(name, parameters, fn, true);
}

/** `api` as a decorator. */
export function apiMethod<S extends string>(parameters: S) {
  return <F extends CallableFunction>(
    method: F,
    { name }: { readonly name: string | symbol } & FitsFunction<S, NoInfer<F>>,
  ): F => guarded(String(name), parameters, method);
}

/** The checks of `api` for a constructor, which cannot be wrapped. */
export function checkArguments<S extends string, const Args extends readonly unknown[]>(
  name: string,
  parameters: S & Fits<S, NoInfer<Args>>,
  args: Args,
): void {
  try {
    new Usage(name, parameters).accept(args);
  } catch (error) {
    throw blame(error, name);
  }
}
