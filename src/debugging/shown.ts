import { INSPECT } from "../abstract/format.js";

/** Makes `String()` and `console.log` give the text of a report, which stays plain data. */
export function shownAs<T extends object>(report: T, format: (report: T) => string): T {
  const text = { value: () => format(report) };
  return Object.defineProperties(report, { toString: text, [INSPECT]: text });
}
