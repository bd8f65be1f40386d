/** A module has one device. */
export * from "../../abstract/device-scope.js";

export function currentScope(): undefined {}

export function onDevice<T>(_device: string | undefined, action: () => T): T {
  return action();
}

export function onCpu<T>(action: () => T): T {
  return action();
}
