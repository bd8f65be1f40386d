/** The device that the user asked for around the running code. */
import { AsyncLocalStorage } from "node:async_hooks";

export const CPU = "cpu";

/** One call of `withDevice`. A trace tells those made inside it by their identity. */
export interface DeviceScope {
  readonly device: string;
}

/** Made on first use: it slows every promise of the process a little. */
let scopes: AsyncLocalStorage<DeviceScope> | undefined;

export function currentScope(): DeviceScope | undefined {
  return scopes?.getStore();
}

/** Runs `action`, and all that it awaits, on `device`. Without one, nothing changes. */
export function onDevice<T>(device: string | undefined, action: () => T): T {
  if (device === undefined) return action();
  return (scopes ??= new AsyncLocalStorage()).run({ device }, action);
}

/** For making a value that outlives its maker's `withDevice`, and must draw no later op there. */
export function onCpu<T>(action: () => T): T {
  return onDevice(currentScope() && CPU, action);
}
