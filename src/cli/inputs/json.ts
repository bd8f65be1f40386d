/** Nested arrays of numbers, from JSON as Python and people write it. */
import JSON5 from "json5";
import { isPlainObject, mapLeaves } from "../../abstract/nest.js";
import { quoteAll } from "../../proto/names.js";
import { Failure } from "../failure.js";
import { valueOf } from "./numbers.js";

/** Those of a request to TensorFlow Serving. */
const ENVELOPES = ["instances", "inputs"];
/** A double would round these, so they are read as the strings that may stand for numbers. */
const STRING_OR_LONG_INTEGER = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|(?<![\w.+-])-?\d{16,}(?![\w.])/g;

export function parseJson(given: string): unknown {
  const text = given.replace(STRING_OR_LONG_INTEGER, (x) => (x.startsWith('"') ? x : `"${x}"`));
  const attempts = [
    () => JSON.parse(text),
    // It has NaN, Infinity, comments and trailing commas.
    () => JSON5.parse(text),
    () =>
      text
        .trim()
        .split(/[\r\n]\s*/)
        .map((line) => JSON5.parse(line)),
  ];
  const errors: Error[] = [];
  for (const attempt of attempts) {
    try {
      return attempt();
    } catch (error) {
      errors.push(error as Error);
    }
  }
  throw new Failure(`this is no JSON: ${errors[1].message.replace("JSON5: ", "")}.`);
}

/** The values for the input `key`: all there are, or in objects those under that key. */
export function valuesFor(key: string, json: unknown): unknown {
  const select = (value: unknown): unknown => {
    if (Array.isArray(value) && value.length > 0 && value.every(isPlainObject))
      return value.map(select);
    if (!isPlainObject(value)) return value;
    const found = [key, ...ENVELOPES].find((name) => Object.hasOwn(value, name));
    if (found !== undefined) return select(value[found]);
    const keys = quoteAll(Object.keys(value));
    throw new Failure(`it has the keys ${keys}. Use ${quoteAll([key])}, or only the array.`);
  };
  // This also refuses values that nest too deep to select from.
  const numeric = mapLeaves(json, (leaf) => {
    const isPlainNumber = typeof leaf === "string" && !leaf.includes(",");
    return (isPlainNumber ? valueOf(leaf.trim().toLowerCase(), ".") : undefined) ?? leaf;
  });
  return select(numeric);
}
