/** With one device there is no policy to apply, and nothing to report. */
export * from "../../runtime/placement.js";

export function checkInputsAreOn(): void {}

export function notePlacement(): void {}

export function takeDetour<T>(_detour: unknown, _first: unknown, action: () => T): T {
  return action();
}
