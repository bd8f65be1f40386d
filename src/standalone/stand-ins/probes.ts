/** A module keeps no metrics. */
export * from "../../metrics/probes.js";

export function countHit(): void {}

export function during<T>(_kind: string, _name: string, action: () => T): T {
  return action();
}

export { countHit as callTimer, countHit as noteSpill, during as compiling };
