/** Structures: values nested in arrays and plain objects. */
import { invalid } from "./errors.js";

const MAX_DEPTH = 200;

/** An object that stands in a structure for the one value inside it, as a list does for its handle. */
export abstract class Wrapper<T = unknown> {
  /** @internal */
  abstract readonly wrapped: T;

  /** @internal The same kind of object around another value. */
  abstract rewrap(value: T): Wrapper<T>;
}

/** Also true for the objects of another realm, such as a test runner's. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // `Math` and modules have a tag. They are no data, and a copy would lack what they hide.
  const isBare = prototype === null || Object.getPrototypeOf(prototype) === null;
  return isBare && !(Symbol.toStringTag in value);
}

export function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) {
    throw invalid(
      `arrays and objects nest more than ${MAX_DEPTH} deep. Does one contain itself? ` +
        "Pass such data in a class instance.",
    );
  }
}

/** The keys that lead to a leaf. It is reused, so format or copy it at once. */
export type Path = readonly (string | number)[];

export function formatPath(path: Path): string {
  return path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
}

/** A copy of `structure` with each leaf replaced, in order. */
export function mapLeaves(
  structure: unknown,
  replace: (leaf: unknown, path: Path) => unknown,
): unknown {
  const path: (string | number)[] = [];
  const visitChild = (child: unknown, key: string | number): unknown => {
    checkDepth(path.push(key));
    const result = visit(child);
    path.pop();
    return result;
  };
  const visit = (value: unknown): unknown => {
    if (value instanceof Wrapper) return value.rewrap(visit(value.wrapped));
    if (Array.isArray(value)) return Array.from(value, visitChild);
    if (!isPlainObject(value)) return replace(value, path);
    return Object.fromEntries(Object.keys(value).map((key) => [key, visitChild(value[key], key)]));
  };
  return visit(structure);
}

export function leavesOf(structure: unknown): unknown[] {
  const leaves: unknown[] = [];
  mapLeaves(structure, (leaf) => leaves.push(leaf));
  return leaves;
}

/**
 * A copy of `model` with each leaf replaced, given what stands at the same place in `value`.
 * Objects are matched by key, in any order. `name` is what messages call `value`.
 */
export function zipLeaves(
  model: unknown,
  value: unknown,
  name: string,
  replace: (modelLeaf: unknown, leaf: unknown, name: string) => unknown,
): unknown {
  if (model instanceof Wrapper) {
    if (!(value instanceof Wrapper) || value.constructor !== model.constructor) {
      throw invalid(`${name} must be a ${model.constructor.name}.`);
    }
    return model.rewrap(zipLeaves(model.wrapped, value.wrapped, name, replace));
  }
  if (Array.isArray(model)) {
    if (!Array.isArray(value) || value.length !== model.length) {
      throw invalid(`${name} must be an array of length ${model.length}.`);
    }
    return model.map((child, i) => zipLeaves(child, value[i], `${name}[${i}]`, replace));
  }
  if (!isPlainObject(model)) return replace(model, value, name);
  const keys = Object.keys(model);
  const matches =
    isPlainObject(value) &&
    Object.keys(value).length === keys.length &&
    keys.every((key) => Object.hasOwn(value, key));
  if (!matches) throw invalid(`${name} must be an object with the keys {${keys.join(", ")}}.`);
  return Object.fromEntries(
    keys.map((key) => [key, zipLeaves(model[key], value[key], `${name}.${key}`, replace)]),
  );
}
