/** Checks of hyperparameters, where a slip would otherwise show only as a model that learns badly. */
import { blame, describeValue, invalid } from "../abstract/errors.js";

const RANGES = {
  "a positive number": (x: number) => x > 0,
  "a number of at least 0": (x: number) => x >= 0,
  "at least 0 and below 1": (x: number) => x >= 0 && x < 1,
};

/** Refuses any of `values` that is not a finite number in `range`. */
export function checkRange(
  owner: string,
  range: keyof typeof RANGES,
  values: Record<string, unknown>,
): void {
  for (const [name, value] of Object.entries(values)) {
    if (Number.isFinite(value) && RANGES[range](value as number)) continue;
    throw blame(invalid(`${name} must be ${range}, but is ${describeValue(value)}.`), owner);
  }
}

/** `defaults`, with the options that are given in their place. */
export function withDefaults<Given extends object, Defaults extends Given>(
  given: Given,
  defaults: Defaults,
): Given & Defaults {
  const defined = Object.entries(given).filter(([, value]) => value !== undefined);
  return { ...defaults, ...Object.fromEntries(defined) };
}
