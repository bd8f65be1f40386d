/** `tracefn/runtime`: what converted code calls. It is no interface for people, and may change. */
import "../../index.js";
import { interceptTraces } from "../../tracing/conversion.js";
import type { Site } from "../code-frame.js";
import { handOver, runConverted, runTraced } from "./boundary.js";
import { branch, overDefined, satisfies } from "./branch.js";
import { call, construct, constructSuper, Method, method } from "./calls.js";
import { attempt, choose, forget, land, Returned, select, sequence } from "./completions.js";
import { guardContents, guardInherited, iterable } from "./contents.js";
import { checkCatchable, isOfTracing, raise } from "./failures.js";
import { each, loop, withCopies } from "./loops.js";
import { binary, isNullish, logical, sampleOf, stepped, stringOf, unary } from "./operators.js";
import { Cell, outerVariable, type Place } from "./places.js";
import { get, PrivateKey, property, remove, toKey } from "./properties.js";
import { fresh, Refusal, refuse, state } from "./state.js";
import { describe, isUndecided, narrowed, refuseUnion, Union } from "./symbolic.js";

interceptTraces(runTraced);

/** `operation` with a first parameter for the place in the source that its errors show. */
function sited<Args extends unknown[], Result>(
  operation: (...args: Args) => Result,
): (site: Site, ...args: Args) => Result {
  return (site, ...args) => {
    const outer = state.site;
    state.site = site;
    try {
      return operation(...args);
    } catch (error) {
      if (state.trace && isOfTracing(error) && !(error instanceof Refusal)) refuse(error.reason);
      throw error;
    } finally {
      state.site = outer;
    }
  };
}

/** The target of a compound assignment, with the value that it had before the right side ran. */
type Loaded = readonly [place: Place, old: unknown, isUsed: boolean];

function store([place, , isUsed]: Loaded, value: unknown): unknown {
  return isUsed ? place.write(value) : place.writeUpdate(value);
}

function step(loaded: Loaded, operator: string, givesOld: boolean): unknown {
  const [old, next] = stepped(operator, loaded[1]);
  store(loaded, next);
  return givesOld ? old : next;
}

/** A value of one form, which is about to be taken apart. */
function definite(given: unknown): unknown {
  const value = narrowed(given);
  return value instanceof Union ? refuseUnion(value) : sampleOf(value);
}

/** The first `count` items, and after them an array of the rest if that is wanted. */
function take(source: unknown, count: number, hasRest: boolean): unknown[] {
  const taken = overDefined(source, (given) => {
    const all = iterable(sampleOf(given)) as Iterable<unknown>;
    const items: unknown[] = [];
    if (count > 0 || hasRest) {
      for (const item of all) if (items.push(item) === count && !hasRest) break;
    }
    const first = Array.from({ length: count }, (_, i) => items[i]);
    return fresh([...first, fresh(items.slice(count))]);
  });
  // Arrays that hold functions do not merge into one, but their items do.
  return Array.from({ length: count + 1 }, (_, i) =>
    overDefined(taken, (items) => (items as unknown[])[i]),
  );
}

function fieldsOf(source: unknown): object {
  const object = definite(source) as object;
  guardContents(object);
  return object;
}

function keysOf(source: unknown): string[] {
  const keys: string[] = [];
  const object = fieldsOf(source);
  guardInherited(object);
  for (const key in object) keys.push(key);
  return fresh(keys);
}

function restOf(source: unknown, taken: readonly unknown[]): object {
  const rest: Record<PropertyKey, unknown> = { ...fieldsOf(source) };
  for (const key of taken) delete rest[toKey(key)];
  return fresh(rest);
}

/** A condition in a generator or an async function, whose statements stay JavaScript's own. */
function decided(given: unknown): unknown {
  const value = narrowed(given);
  if (!isUndecided(value)) return value;
  return refuse(
    `${describe(value)} cannot steer a generator or an async function. ` +
      "Move this choice into an ordinary function.",
  );
}

/** `?.` */
function optional(value: unknown, rest: (value: unknown) => unknown): unknown {
  return branch(
    isNullish(value instanceof Method ? value.fn : value),
    () => undefined,
    () => rest(value),
  );
}

function orDefault(value: unknown, initial: () => unknown): unknown {
  const isMissing = satisfies(value, (option) => option === undefined);
  return branch(isMissing, initial, () => narrowed(value));
}

/** It is a property of `globalThis`, unless a classic script declared it with `let`. */
const globalVariable: typeof outerVariable = (declaration, name, ...accessors) =>
  name in globalThis ? property(globalThis, name) : outerVariable(declaration, name, ...accessors);

/** The sites of a file, each a line and a column, with the text of those lines. */
function sitesOf(file: string, lines: Record<number, string>, places: number[][]): Site[] {
  return places.map(([line, column]) => ({ file, line, column, text: lines[line] }));
}

export default {
  /** Whether a function is to run its converted copy. */
  isStaging: (): boolean => state.trace !== undefined,
  runConverted: sited(runConverted),
  handOver: sited((value: unknown) => handOver(value)),
  sitesOf,
  fresh,

  cell: (name: string) => new Cell(name),
  outer: outerVariable,
  global: globalVariable,
  guardGlobal: sited((name: string) => get(globalThis, name)),
  property: sited(property),
  privateKey: (...parts: ConstructorParameters<typeof PrivateKey>) => new PrivateKey(...parts),
  key: sited(toKey),
  get: sited(get),
  remove: sited(remove),
  assign: sited((place: Place, value: unknown) => place.write(value)),
  load: (place: Place, isUsed: boolean): Loaded => [
    place,
    isUsed ? place.read() : place.readToUpdate(),
    isUsed,
  ],
  update: sited((loaded: Loaded, operator: string, operand: unknown) =>
    store(loaded, binary(operator, loaded[1], operand)),
  ),
  updateLazily: sited(([place, old]: Loaded, operator: string, operand: () => unknown) =>
    logical(operator, old, () => place.write(operand())),
  ),
  step: sited(step),

  binary: sited(binary),
  unary: sited(unary),
  logical: sited(logical),
  optional: sited(optional),
  stringOf: sited(stringOf),
  decided: sited(decided),

  method: sited(method),
  bound: (receiver: unknown, fn: unknown) => new Method(receiver, fn),
  call: sited(call),
  construct: sited(construct),
  constructSuper: sited(constructSuper),

  orDefault: sited(orDefault),
  take: sited(take),
  restOf: sited(restOf),
  definite: sited(definite),
  itemsOf: sited((source: unknown) => iterable(definite(source))),
  fieldsOf: sited(fieldsOf),
  keysOf: sited(keysOf),

  choose: sited(choose),
  select: sited(select),
  loop: sited(loop),
  each: sited(each),
  attempt: sited(attempt),
  raise: sited(raise),
  sequence: sited(sequence),
  land: sited(land),
  returned(site: Site, value: unknown): Returned {
    if (state.trace) state.trace.returnedAt = site;
    return new Returned(narrowed(value));
  },
  withCopies,
  forget,
  checkCatchable,
};
